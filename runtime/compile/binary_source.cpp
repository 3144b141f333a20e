#include "compile/binary_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "manifest/read/program.hpp"
#include "operations.hpp"
#include "support/embedded.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::optional<int64_t> major_of(std::string_view compiler) {
  const std::vector<std::string> pieces = split(compiler, "-.");
  return pieces.size() == 3 && pieces[0] == "nvrtc" ? parse_integer(pieces[1]) : std::nullopt;
}

constexpr std::string_view users_kernels = "manifests";

bool can_load(std::optional<Version> driver, std::string_view compiler) {
  return !driver || major_of(compiler).value_or(0) <= driver->major;
}

std::vector<KernelCache> loadable_caches(const std::filesystem::path& root) {
  std::vector<KernelCache> caches;
  std::error_code unknown;
  for (const auto& folder : std::filesystem::directory_iterator(root, unknown)) {
    const std::string compiler = folder.path().filename();
    if (major_of(compiler) && can_load(driver_version(), compiler)) caches.emplace_back(root, compiler);
  }
  return caches;
}

std::vector<Kernel> sample_kernels() {
  std::vector<Kernel> kernels;
  for (const Operation* operation : built_in_operations())
    std::ranges::move(operation->sample_kernels(), std::back_inserter(kernels));
  return kernels;
}

}  // namespace

db::PackedKernel to_packed(const Kernel& kernel, std::string cubin) {
  const std::string checksum = hash_text(kernel.id() + cubin);
  return {kernel.id(), kernel.architecture, kernel.entry, checksum, std::move(cubin)};
}

bool is_whole(const db::PackedKernel& kernel) { return hash_text(kernel.id + kernel.cubin) == kernel.checksum; }

std::string describe_sources(std::span<const Kernel> kernels) {
  std::set<std::string> words;
  for (const Kernel& kernel : kernels) {
    const bool is_embedded = std::ranges::count(embedded_files(), kernel.program->hash(), &EmbeddedFile::code_hash) > 0;
    words.insert(is_embedded ? kernel.entry + "=" + kernel.program->hash()
                             : fmt::format("{}={}", users_kernels, manifest::assembly_signature()));
  }
  for (const Kernel& sample : sample_kernels()) {
    if (words.contains(sample.entry + "=" + sample.program->hash())) words.insert(sample.entry + "=" + sample.id());
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::optional<std::string> why_outdated(const db::PackLabel& label, std::optional<Version> driver) {
  if (!can_load(driver, label.compiler)) {
    return fmt::format(
        "its kernels are from {}, and this driver runs CUDA {}; upgrade the driver, or pack them again with NVRTC {}",
        label.compiler, driver->text(), driver->major);
  }
  std::set<std::string> hashes{manifest::assembly_signature()};
  for (const EmbeddedFile& file : embedded_files()) hashes.emplace(file.code_hash);
  for (const std::string& word : split(label.sources, " ")) {
    const std::string name = word.substr(0, word.find('='));
    const std::string hash = word.substr(word.find('=') + 1);
    // Planning the samples takes time, which a pack of users' kernels need not spend.
    if (!hashes.contains(hash)) {
      for (const Kernel& sample : sample_kernels()) hashes.insert(sample.id());
    }
    if (hashes.contains(hash)) continue;
    return fmt::format("{} has changed since it was packed; make it again with `autotune db pack`",
                       name == users_kernels ? "the way in which users' kernels are compiled" : name);
  }
  return std::nullopt;
}

BinarySource::BinarySource(const CompilerSettings& settings, bool never_compiles, std::vector<Pack> packs, Log warn)
    : cache_folder_(settings.cache_folder),
      never_compiles_(never_compiles),
      warn_(std::move(warn)),
      compiler_(settings) {
  const std::optional<Version> driver = packs.empty() ? std::nullopt : driver_version();
  std::vector<std::string> complaints;
  for (Pack& pack : packs) {
    if (const auto cause = why_outdated(pack.label, driver))
      complaints.push_back(fmt::format("{}: {}", pack.database->path().string(), *cause));
    if (can_load(driver, pack.label.compiler)) packs_.push_back(std::move(pack));
  }
  if (!packs.empty() && complaints.size() == packs.size() && why_not_compiling()) throw db::Error(complaints[0]);
  for (const std::string& complaint : complaints) warn_(complaint);
}

std::optional<std::string> BinarySource::why_not_compiling() const {
  const std::lock_guard lock(mutex_);
  if (has_sought_compiler_) return why_not_compiling_;
  try {
    if (never_compiles_) throw Failure(Cause::Compiler, "compiling is turned off");
    static_cast<void>(compiler_.name());
    why_not_compiling_.reset();
  } catch (const Failure& failure) {
    if (!why_not_compiling_) caches_ = loadable_caches(cache_folder_);
    why_not_compiling_ = failure.what();
  }
  has_sought_compiler_ = true;
  return why_not_compiling_;
}

void BinarySource::seek_compiler_again() {
  const std::lock_guard lock(mutex_);
  has_sought_compiler_ = false;
}

bool BinarySource::has(const Kernel& kernel) const {
  // With a compiler and no packs, there is no need for the id.
  if (packs_.empty() && !why_not_compiling()) return true;
  const std::string id = kernel.id();
  return is_packed(id) || !why_not_compiling() ||
         std::ranges::any_of(caches_, [&](const KernelCache& cache) { return cache.has(id); });
}

bool BinarySource::is_packed(const std::string& kernel_id) const {
  return std::ranges::any_of(packs_,
                             [&](const Pack& pack) { return std::ranges::binary_search(pack.kernel_ids, kernel_id); });
}

std::string BinarySource::cubin(const Kernel& kernel) const {
  if (auto cubin = packed(kernel.id())) return std::move(*cubin);
  const std::optional<std::string> cause = why_not_compiling();
  if (!cause) return compiler_.cubin(kernel);
  for (const KernelCache& cache : caches_) {
    if (auto build = cache.find(kernel)) return std::move(build->cubin);
  }
  throw Failure(Cause::Compiler, fmt::format("there is no intact binary of {}, and {}", kernel.entry, *cause));
}

std::optional<std::string> BinarySource::packed(const std::string& id) const {
  for (const Pack& pack : packs_) {
    if (!std::ranges::binary_search(pack.kernel_ids, id)) continue;
    try {
      const std::lock_guard lock(*pack.mutex);
      std::optional<db::PackedKernel> kernel = pack.database->kernel(id);
      if (kernel && is_whole(*kernel)) return std::move(kernel->cubin);
      throw db::Error(pack.database->path().string() +
                      ": a kernel in it is damaged; make it again with `autotune db pack`");
    } catch (const db::Error& error) {
      warn_(error.what());
    }
  }
  return std::nullopt;
}

}  // namespace autotune
