#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// For a valid config. The slots are the caller's arguments.
Plan make_plan(const Manifest& manifest, const Routine& routine, Scope scope, const DeviceFacts& device);

Extent extent_of(const std::vector<Formula>& formulas, Scope& scope);

/// The address is left unset.
TensorMap tensor_map_of(const Manifest& manifest, const ArgumentSpec& argument, Scope& scope);

/// In elements, of which a vector has several. Refuses a count that is negative, or past the limit.
int64_t count_of(const ArgumentSpec& argument, Scope& scope);

/// Returns nothing if the pointer would lie outside its buffer.
std::optional<int64_t> offset_of(const Manifest& manifest, const PointerTarget& pointer, Scope& scope);

/// Returns nothing if the value does not fit the argument's type. Negative integers are extended with ones.
std::optional<uint64_t> scalar_bits(const ArgumentSpec& argument, Scope& scope);

/// For f16, bf16, f32 and f64. Nothing if a finite value overflows a 16-bit type.
std::optional<uint64_t> real_bits(double value, ElementType type);

bool can_hold(ElementType type, int64_t value);

}  // namespace autotune::manifest
