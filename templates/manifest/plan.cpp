#include "manifest/plan.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <map>

#include "manifest/read/program.hpp"
#include "manifest/read/signature.hpp"

namespace autotune::manifest {
namespace {

/// Rounds to the nearest f16 or bf16, with ties to even. Returns nothing if a finite value overflows.
std::optional<uint64_t> narrow_bits(double value, int fraction_bits) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const uint64_t infinity = uint64_t{0x7fff} >> fraction_bits << fraction_bits;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7fff : infinity);
  const int least_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = std::max(std::ilogb(value), least_exponent);
  // The significand's leading one carries into the exponent field.
  const auto significand = static_cast<uint64_t>(std::llrint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  const uint64_t bits = (static_cast<uint64_t>(exponent - least_exponent) << fraction_bits) + significand;
  return bits < infinity ? std::optional(sign | bits) : std::nullopt;
}

class Planner {
 public:
  Planner(const Manifest& manifest, Scope scope) : manifest_(manifest), scope_(std::move(scope)) {}

  Plan make(const Routine& routine, const DeviceFacts& device) {
    plan_.conditions = manifest_.conditions;
    const Kernel kernel = kernel_of(routine, device);
    for (const LaunchSpec& spec : routine.launches) {
      Launch launch{.kernel = kernel,
                    .grid = extent_of(spec.grid, scope_),
                    .name = plan_.launches.size(),
                    .has_given_geometry = true,
                    .cooperative = spec.is_cooperative};
      if (launch.grid.count() > 0) complete(launch, spec);
      plan_.launches.push_back(std::move(launch));
    }
    for (const size_t index : routine.symbols) {
      const ArgumentSpec& argument = manifest_.arguments[index];
      plan_.symbols.push_back({routine.launches.size() + plan_.symbols.size(), argument.slot,
                               count_of(argument, scope_) * size_of(argument.type)});
    }
    return std::move(plan_);
  }

 private:
  Kernel kernel_of(const Routine& routine, const DeviceFacts& device) {
    // The `a` suffix enables all of the GPU's instructions, and a cubin runs only on that architecture anyway.
    Kernel kernel{
        routine.program, manifest_.name, {}, architecture_name(device) + (device.architecture >= 90 ? "a" : "")};
    const Vocabulary& vocabulary = manifest_.vocabulary;
    for (const size_t index : routine.macros) {
      const std::string macro = std::string(macro_prefix) + vocabulary.name(index);
      const Value value = to_value(scope_.value_of(index));
      kernel.macros.push_back({macro, value});
      for (const std::string& word : vocabulary.identifiers_of(index))
        kernel.macros.push_back({fmt::format("{}_is_{}", macro, word), int64_t{value == Value(word)}});
    }
    for (const LaunchSpec& launch : routine.launches) kernel.names.push_back(function_of(launch));
    for (const size_t index : routine.symbols) kernel.names.push_back("&" + manifest_.arguments[index].name);
    for (const Pattern& option : manifest_.options) {
      if (std::string flag = scope_.text(option); !flag.empty()) kernel.flags.push_back(std::move(flag));
    }
    return kernel;
  }

  void complete(Launch& launch, const LaunchSpec& spec) {
    launch.block = extent_of(spec.block, scope_);
    const Extent cluster = extent_of(spec.cluster, scope_);
    launch.cluster = cluster.x;
    launch.cluster_y = cluster.y;
    launch.cluster_z = cluster.z;
    if (spec.shared_bytes) launch.shared_bytes = scope_.integer(*spec.shared_bytes);
    for (const size_t index : spec.arguments) launch.arguments.push_back(argument_of(manifest_.arguments[index]));
  }

  Argument argument_of(const ArgumentSpec& argument) {
    if (argument.kind == ArgumentSpec::Kind::Struct) {
      Packed packed{std::vector<uint8_t>(argument.layout.bytes.size())};
      pack(argument, 0, packed);
      return packed;
    }
    if (argument.kind != ArgumentSpec::Kind::Map) return Words{word_of(argument)};
    TensorMap map = tensor_map_of(manifest_, argument, scope_);
    map.address = word_of(manifest_.arguments[argument.map.buffer]);
    return map;
  }

  void pack(const ArgumentSpec& argument, int64_t offset, Packed& packed) {
    uint8_t* place = packed.bytes.data() + offset;
    if (argument.kind == ArgumentSpec::Kind::Struct) {
      std::ranges::copy(argument.layout.bytes, place);
      for (const auto& [member, at] : argument.layout.members) pack(manifest_.arguments[member], offset + at, packed);
      return;
    }
    const Word word = word_of(argument);
    const uint64_t bits = word.from == Word::From::Constant ? word.value : 0;
    std::memcpy(place, &bits, static_cast<size_t>(argument.passed_bytes()));
    if (word.from != Word::From::Constant) packed.fields.push_back({offset, word});
  }

  Word word_of(const ArgumentSpec& argument) {
    if (argument.is_callers() || argument.kind == ArgumentSpec::Kind::ForCheck) return Word::slot(argument.slot);
    if (argument.kind == ArgumentSpec::Kind::Pointer) {
      Word word = argument.pointer.buffer ? word_of(manifest_.arguments[*argument.pointer.buffer]) : Word();
      word.offset.constant = offset_of(manifest_, argument.pointer, scope_).value();
      return word;
    }
    if (argument.kind == ArgumentSpec::Kind::Computed)
      return {Word::From::Constant, scalar_bits(argument, scope_).value()};
    const auto [place, is_new] = scratch_.try_emplace(argument.name);
    if (!is_new) return place->second;
    const int64_t bytes = count_of(argument, scope_) * size_of(argument.type);
    if (argument.is_cleared && bytes > 0) plan_.clearings.push_back({plan_.scratch_bytes, bytes});
    return place->second = plan_.reserve_scratch(bytes);
  }

  const Manifest& manifest_;
  Scope scope_;
  Plan plan_;
  std::map<std::string, Word> scratch_;
};

}  // namespace

Plan make_plan(const Manifest& manifest, const Routine& routine, Scope scope, const DeviceFacts& device) {
  return Planner(manifest, std::move(scope)).make(routine, device);
}

Extent extent_of(const std::vector<Formula>& formulas, Scope& scope) {
  const auto at = [&](size_t axis) { return axis < formulas.size() ? scope.integer(formulas[axis]) : 1; };
  return {at(0), at(1), at(2)};
}

TensorMap tensor_map_of(const Manifest& manifest, const ArgumentSpec& argument, Scope& scope) {
  const MapLayout& layout = argument.map;
  TensorMap map{.type = manifest.arguments[layout.buffer].type,
                .rank = layout.extents.size(),
                .swizzle_bytes = layout.swizzle ? scope.integer(*layout.swizzle) : 0};
  int64_t contiguous = 1;
  for (size_t i = 0; i < map.rank; ++i) {
    map.extents[i] = scope.integer(layout.extents[i]);
    map.box[i] = scope.integer(layout.box[i]);
    if (i > 0)
      map.strides[i - 1] = Word::constant(layout.strides.empty() ? contiguous : scope.integer(layout.strides[i - 1]));
    if (__builtin_mul_overflow(contiguous, map.extents[i], &contiguous)) contiguous = INT64_MAX;
  }
  return map;
}

int64_t count_of(const ArgumentSpec& argument, Scope& scope) {
  int64_t count = argument.lanes;
  const auto multiply_by = [&](const Formula& formula) {
    const int64_t factor = scope.integer(formula);
    if (factor < 0 || __builtin_mul_overflow(count, factor, &count) ||
        count >= most_buffer_bytes / size_of(argument.type))
      scope.refuse(formula, fmt::format("'{}' would have {} elements; a buffer takes from 0 bytes to under 1 TiB",
                                        argument.name, factor));
  };
  const TextureLayout& texture = argument.texture;
  if (argument.count) multiply_by(*argument.count);
  for (size_t i = 0; i < texture.extents.size(); ++i)
    multiply_by(i == 0 && texture.pitch ? *texture.pitch : texture.extents[i]);
  return count;
}

std::optional<int64_t> offset_of(const Manifest& manifest, const PointerTarget& pointer, Scope& scope) {
  if (!pointer.offset) return 0;
  const ArgumentSpec& buffer = manifest.arguments[pointer.buffer.value()];
  const int64_t offset = scope.integer(*pointer.offset);
  return offset >= 0 && offset <= count_of(buffer, scope) * size_of(buffer.type) ? std::optional(offset) : std::nullopt;
}

std::optional<uint64_t> real_bits(double value, ElementType type) {
  if (type == ElementType::F64) return std::bit_cast<uint64_t>(value);
  if (type == ElementType::F32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return narrow_bits(value, type == ElementType::F16 ? 10 : 7);
}

std::optional<uint64_t> scalar_bits(const ArgumentSpec& argument, Scope& scope) {
  if (!is_integer(argument.type)) return real_bits(scope.real(*argument.value), argument.type);
  const int64_t value = scope.integer(*argument.value);
  return can_hold(argument.type, value) ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

bool can_hold(ElementType type, int64_t value) {
  if (type == ElementType::Bool) return value == 0 || value == 1;
  const int64_t bits = 8 * size_of(type);
  if (is_unsigned(type)) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

}  // namespace autotune::manifest
