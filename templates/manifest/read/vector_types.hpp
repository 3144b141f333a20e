#pragma once

#include <optional>

#include "core/element.hpp"

namespace autotune::manifest {

struct VectorType {
  ElementType element = ElementType::F32;
  int64_t lanes = 1;

  /// As in CUDA's vector_types.h.
  int64_t alignment() const { return lanes == 3 ? size_of(element) : std::min<int64_t>(lanes * size_of(element), 16); }
};

/// By CUDA's name for it, such as float3, uchar4 or half2, in any letter case.
std::optional<VectorType> find_vector_type(std::string_view name);

}  // namespace autotune::manifest
