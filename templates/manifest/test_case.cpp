#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "manifest/data_file.hpp"
#include "manifest/generator.hpp"
#include "manifest/operation.hpp"
#include "manifest/plan.hpp"
#include "manifest/stored_pointers.hpp"
#include "manifest/template.hpp"
#include "support/failure.hpp"

namespace autotune::manifest {
namespace {

constexpr int64_t usual_integers = 100;

bool has_expected_file(const ArgumentSpec& argument) { return argument.contents.expected.has_value(); }

bool is_compared(const ArgumentSpec& argument) {
  return argument.is_output() && argument.contents.expectation.is_compared();
}

bool needs_reference(const Manifest& manifest) {
  return std::ranges::any_of(manifest.arguments, [&](const ArgumentSpec& each) {
    const auto is_its_expected = [&](const CheckInput& input) {
      return input.kind == CheckInput::Kind::Expected && input.slot == each.slot;
    };
    return each.is_output() && !has_expected_file(each) &&
           (is_compared(each) || std::ranges::any_of(manifest.check_inputs, is_its_expected));
  });
}

bool checks_nothing(const Manifest& manifest) {
  return !manifest.check && std::ranges::none_of(manifest.arguments, is_compared);
}

DataFile data_file_of(const Manifest& manifest, const ArgumentSpec& argument, const std::string& name, int64_t count) {
  try {
    return locate_elements(std::filesystem::path(manifest.bundle.path).parent_path() / name, argument.type, count);
  } catch (const Failure& failure) {
    argument.place.refuse(fmt::format("{}, for '{}': {}", name, argument.name, failure.what()));
  }
}

Fill generated_fill(const ArgumentSpec& argument, int64_t count, Scope& scope) {
  const Contents& contents = argument.contents;
  if (contents.range.empty()) {
    const int64_t high = argument.type == ElementType::Bool      ? 2
                         : contents.fill == Fill::Kind::Sequence ? count
                                                                 : usual_integers;
    return {contents.fill, 0, static_cast<double>(high)};
  }
  const bool is_whole = is_integer(argument.type) || contents.fill == Fill::Kind::Sequence;
  const auto end = [&](const Formula& formula) {
    return is_whole ? static_cast<double>(scope.integer(formula)) : scope.real(formula);
  };
  Fill fill{contents.fill, end(contents.range.front()), end(contents.range.back())};
  if (contents.range.size() == 2 && fill.high <= fill.low && count > 0)
    scope.refuse(contents.range[1], fmt::format("the range of '{}' is empty", argument.name));
  const auto is_held = [&](double value) {
    return std::abs(value) <= 0x1p53 &&
           (!is_integer(argument.type) || can_hold(argument.type, static_cast<int64_t>(value)));
  };
  if (is_whole && !(is_held(fill.low) && is_held(std::max(fill.low, fill.high - 1)))) {
    argument.place.refuse(
        fmt::format("the values of '{}' must fit in {}, and within 2^53", argument.name, name_of(argument.type)));
  }
  return fill;
}

TextureView texture_view_of(const TextureLayout& layout, Scope& scope) {
  TextureView view = layout.view;
  for (const Formula& extent : layout.extents) {
    view.extents.push_back(scope.integer(extent));
    if (view.extents.back() < 1) scope.refuse(extent, "a texture's extents must be at least 1");
  }
  if (layout.pitch) view.pitch = scope.integer(*layout.pitch);
  if (layout.pitch && view.pitch < view.extents[0]) scope.refuse(*layout.pitch, "pitch is less than the first extent");
  return view;
}

Buffer buffer_of(const Manifest& manifest, const ArgumentSpec& argument, Scope& scope) {
  const Contents& contents = argument.contents;
  Buffer buffer{argument.name, argument.slot, argument.type, argument.access, count_of(argument, scope)};
  const auto file = [&](const Pattern& name) {
    if (name.generator) return generated_elements(*name.generator, argument.type, buffer.count);
    return data_file_of(manifest, argument, scope.text(name), buffer.count);
  };
  buffer.fill = contents.file ? Fill{.kind = Fill::Kind::File, .file = file(*contents.file)}
                              : generated_fill(argument, buffer.count, scope);
  buffer.pointers = stored_pointers_of(manifest, argument, scope);
  if (argument.kind == ArgumentSpec::Kind::Texture) buffer.texture = texture_view_of(argument.texture, scope);
  if (!argument.is_output()) return buffer;
  buffer.is_restored = contents.is_restored;
  buffer.expectation = contents.expectation;
  if (contents.expected) buffer.expectation->file = file(*contents.expected);
  if (buffer.count % contents.expectation.record != 0)
    scope.refuse(*argument.count, fmt::format("the count of '{}' is not a whole number of records", argument.name));
  return buffer;
}

}  // namespace

TestCase KernelOperation::inputs(const Problem& problem, const DeviceFacts& device) const {
  TestCase test_case{.interface = interface_of(problem, device)};
  Scope scope = KernelTemplate(manifest_, problem.sizes, device, test_case.interface).interface_scope();
  for (const ArgumentSpec& argument : manifest_.arguments) {
    if (!argument.is_callers()) continue;
    uint64_t& slot = test_case.slots.emplace_back();
    if (argument.kind != ArgumentSpec::Kind::Given) {
      test_case.buffers.push_back(buffer_of(manifest_, argument, scope));
      continue;
    }
    const std::optional<uint64_t> bits = scalar_bits(argument, scope);
    if (!bits) scope.refuse(*argument.value, fmt::format("the sample does not fit in {}", name_of(argument.type)));
    slot = *bits & ~uint64_t{0} >> (64 - info_of(argument.type).bits);
  }
  if (!manifest_.time_per) return test_case;
  test_case.work_units = scope.real(*manifest_.time_per);
  if (!std::isnormal(test_case.work_units) || test_case.work_units < 0)
    scope.refuse(*manifest_.time_per, "time_per must be more than 0");
  return test_case;
}

TestCase KernelOperation::test_case(const Problem& problem, const DeviceFacts& device) const {
  TestCase test_case = inputs(problem, device);
  const KernelTemplate source(manifest_, problem.sizes, device, test_case.interface);
  if (needs_reference(manifest_)) test_case.reference = source.reference();
  if (manifest_.check) test_case.check = source.check();
  test_case.check_inputs = manifest_.check_inputs;
  test_case.is_default_the_reference = needs_reference(manifest_) && !manifest_.reference;
  test_case.reference_title = test_case.is_default_the_reference ? "the default config (the reference)"
                              : needs_reference(manifest_)       ? "the reference kernel"
                                                                 : "the expected file";
  if (!test_case.interface.empty()) test_case.reference_title += " for " + to_text(test_case.interface);
  return test_case;
}

// Files tie a kernel to the shapes that they were made for, and so does an empty `verify_shapes`. Nothing can
// be learnt of other shapes if no output is checked.
VerifyShapes KernelOperation::verify_shapes() const {
  const auto reads_file = [](const ArgumentSpec& each) { return !each.contents.files().empty(); };
  const std::optional<std::vector<Settings>>& named = manifest_.verify_shapes;
  return {named.value_or(std::vector<Settings>()), std::ranges::none_of(manifest_.arguments, reads_file) &&
                                                       !(named && named->empty()) && !checks_nothing(manifest_)};
}

std::string KernelOperation::reference_name() const {
  if (checks_nothing(manifest_)) return "nothing";
  std::vector<std::string> names;
  if (std::ranges::any_of(manifest_.arguments, has_expected_file)) names.emplace_back("expected_file");
  if (needs_reference(manifest_)) names.emplace_back(manifest_.reference ? "reference_kernel" : "default_config");
  if (manifest_.check) names.emplace_back("check_kernel");
  return fmt::format("{}", fmt::join(names, "+"));
}

std::vector<std::string> KernelOperation::caveats() const {
  std::vector<std::string> all;
  for (const ArgumentSpec& argument : manifest_.arguments) {
    if (argument.contents.expectation.comparison == Expectation::Comparison::None)
      all.push_back(fmt::format("{} was not checked, and may be wrong", argument.name));
  }
  if (manifest_.time_per)
    all.push_back(fmt::format("times are those of a call divided by {}", manifest_.time_per->text));
  std::vector<std::string> names;
  std::ranges::transform(manifest_.vocabulary.interface(), std::back_inserter(names), &Parameter::name);
  if (names.empty()) return all;
  all.push_back(fmt::format("a caller must bind {}, which may change the work or the data", fmt::join(names, ", ")));
  if (needs_reference(manifest_) && !manifest_.reference)
    all.push_back(fmt::format("only configs with the same {} were compared with each other", fmt::join(names, ", ")));
  return all;
}

}  // namespace autotune::manifest
