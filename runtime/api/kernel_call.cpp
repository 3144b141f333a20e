#include "api/kernel_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {

static_assert(manifest::most_sizes < std::tuple_size_v<Request::Fingerprint>);
static_assert(static_cast<int>(ElementType::Bool) == AUTOTUNE_BOOL);

manifest::Files packed_manifest(const db::Database& pack, const std::string& name) {
  manifest::Bundle bundle;
  for (db::PackedSource& file : pack.sources(name))
    bundle.files.push_back({std::move(file.name), std::move(file.text)});
  bundle.path = bundle.files.at(0).name;
  return manifest::Files(std::move(bundle));
}

manifest::Files find_manifest(const std::string& path_or_name, std::span<const Pack> packs) {
  if (!is_packed_name(path_or_name)) return manifest::Files(path_or_name);
  std::vector<std::string> known;
  for (const Pack& pack : packs) {
    const std::lock_guard lock(*pack.mutex);
    std::ranges::copy(pack.database->packed_operations(), std::back_inserter(known));
    if (std::ranges::count(known, path_or_name) > 0) return packed_manifest(*pack.database, path_or_name);
  }
  refuse_input(fmt::format("{} (a manifest is named by its path, as in {}.toml)",
                           known.empty() ? fmt::format("no open pack holds a kernel '{}'", path_or_name)
                                         : unknown_name("packed kernel", path_or_name, known),
                           path_or_name));
}

KernelRequest::KernelRequest(const autotune_user_kernel& kernel, const int64_t* sizes, size_t count) : kernel_(kernel) {
  const manifest::KernelOperation& operation = *kernel.operation;
  const std::vector<std::string>& names = operation.manifest().vocabulary.sizes();
  if (count != names.size()) {
    refuse_input(fmt::format("size_count is {}, but {} has {} sizes: {}", count, operation.name(), names.size(),
                             fmt::join(names, ", ")));
  }
  if (sizes == nullptr && count > 0) refuse_input("sizes is NULL");
  for (size_t i = 0; i < count; ++i) {
    if (sizes[i] < 0) refuse_input(fmt::format("{} is {}; it must not be negative", names[i], sizes[i]));
    sizes_[i] = sizes[i];
    has_empty_size_ |= sizes[i] == 0;
  }
  sizes_.back() = kernel.binding;
}

Problem KernelRequest::problem() const {
  Problem made = kernel_.operation->problem(sizes_);
  made.details = kernel_.interface;
  return made;
}

Signature::Signature(const manifest::Manifest& manifest) : name_(manifest.name.c_str()) {
  for (const std::string& name : manifest.vocabulary.sizes()) size_names_.push_back(name.c_str());
  for (const manifest::ArgumentSpec& argument : manifest.arguments) {
    if (!argument.is_callers()) continue;
    const bool is_texture = argument.kind == manifest::ArgumentSpec::Kind::Texture;
    const bool is_pointer = !argument.is_scalar() && !is_texture;
    names_.push_back(argument.name.c_str());
    types_.push_back(is_texture            ? AUTOTUNE_U64
                     : argument.is_untyped ? AUTOTUNE_BYTES
                                           : static_cast<int32_t>(argument.type));
    accesses_.push_back(is_pointer ? AUTOTUNE_ACCESS_READ + static_cast<int32_t>(argument.access)
                                   : AUTOTUNE_ACCESS_VALUE);
    passings_.push_back({static_cast<size_t>(argument.passed_bytes()),
                         is_pointer ? static_cast<uint64_t>(argument.alignment - 1) : 0, is_pointer});
  }
}

void Signature::require_count(size_t count) const {
  if (count != names_.size()) {
    refuse_input(fmt::format("arg_count is {}, but {} takes {} arguments from its caller: {}", count, name_,
                             names_.size(), fmt::join(names_, ", ")));
  }
}

void Signature::read(void* const* args, size_t count, bool allows_null, Bound& slots) const {
  require_count(count);
  if (args == nullptr) refuse_input("args is NULL");
  for (size_t i = 0; i < count; ++i) {
    const auto& [bytes, misaligned_bits, is_pointer] = passings_[i];
    if (args[i] == nullptr)
      refuse_input(fmt::format("args[{}] is NULL; it must point at the value of {}", i, names_[i]));
    slots[i] = 0;
    // A constant size lets the compiler emit a single move.
    bytes == sizeof slots[i] ? std::memcpy(&slots[i], args[i], sizeof slots[i])
                             : std::memcpy(&slots[i], args[i], bytes);
    if (is_pointer && slots[i] == 0 && !allows_null) refuse_input(fmt::format("{} is NULL", names_[i]));
    if ((slots[i] & misaligned_bits) != 0)
      refuse_input(fmt::format("{} is not aligned to {} bytes", names_[i], misaligned_bits + 1));
  }
}

autotune_signature Signature::describe() const {
  return {sizeof(autotune_signature),
          name_,
          size_names_.size(),
          size_names_.data(),
          names_.size(),
          names_.data(),
          types_.data(),
          accesses_.data()};
}

}  // namespace autotune

autotune_user_kernel::autotune_user_kernel(autotune::Dispatcher& its_dispatcher, autotune::manifest::Files files)
    : dispatcher(its_dispatcher),
      operation(std::make_shared<const autotune::manifest::KernelOperation>(std::move(files))),
      signature(operation->manifest()),
      is_unbound_(!operation->manifest().vocabulary.interface().empty()),
      loaded_(*this) {}

autotune_user_kernel::autotune_user_kernel(autotune_user_kernel& loaded, autotune::Settings values, int64_t number)
    : dispatcher(loaded.dispatcher),
      operation(loaded.operation),
      signature(loaded.signature),
      interface(std::move(values)),
      binding(number),
      loaded_(loaded) {
  for (const autotune::Setting& setting : interface) value_texts_.push_back(autotune::to_text(setting.value));
}

autotune_user_kernel& autotune_user_kernel::bind(std::string_view config) {
  using namespace autotune;
  const manifest::Vocabulary& vocabulary = operation->manifest().vocabulary;
  const Settings given = parse_settings(config);
  std::vector<std::string> names;
  std::ranges::transform(vocabulary.parameters(), std::back_inserter(names), &Parameter::name);
  for (const Setting& setting : given) {
    if (std::ranges::count(names, setting.name) == 0) refuse_input(unknown_name("parameter", setting.name, names));
  }
  Settings values;
  for (const auto& [name, allowed] : vocabulary.interface()) {
    if (std::ranges::count(given, name, &Setting::name) != 1)
      refuse_input(fmt::format("to bind {}, give {} one value, as in {}={}", operation->name(), name, name,
                               to_text(allowed[0])));
    values.push_back({name, *find_value(given, name)});
    if (std::ranges::count(allowed, values.back().value) == 0)
      refuse_input(fmt::format("{} is not among the values of {}", to_text(values.back().value), name));
  }
  if (values.empty()) return *this;
  const std::lock_guard lock(loaded_.mutex_);
  auto& all = loaded_.bound_;
  if (const auto known = std::ranges::find(all, values, &autotune_user_kernel::interface); known != all.end())
    return **known;
  all.push_back(
      std::unique_ptr<autotune_user_kernel>(new autotune_user_kernel(loaded_, std::move(values), std::ssize(all) + 1)));
  return *all.back();
}

const char* autotune_user_kernel::value_of(const std::string& parameter) const {
  require_bound();
  const auto found = std::ranges::find(interface, parameter, &autotune::Setting::name);
  if (found == interface.end())
    autotune::refuse_input(fmt::format("{} is not an interface parameter of {}", parameter, operation->name()));
  return value_texts_[static_cast<size_t>(found - interface.begin())].c_str();
}

void autotune_user_kernel::refuse_unbound() const {
  std::vector<std::string> names;
  std::ranges::transform(operation->manifest().vocabulary.interface(), std::back_inserter(names),
                         &autotune::Parameter::name);
  autotune::refuse_input(
      fmt::format("the work or the data of {} depends on {}, so the kernel must be bound first: to values of your own, "
                  "or to the config that select gives",
                  operation->name(), fmt::join(names, ", ")));
}
