// Libraries that stand in for libcublas and libcublasLt, with their names and symbol versions. They refuse some of what
// those would, keep count, and can compute in f32, bf16 and e4m3 on host memory.
#pragma once

#include <bit>
#include <cstring>

#include "cublas/abi.hpp"

namespace autotune::stand_in {

inline constexpr int invalid_value = 7;
inline constexpr int not_supported = 15;

struct CublasState {
  bool computes = false;
  int products = 0;  // That were asked for, valid or not.
  cublas::Algorithm last_algorithm{};
};

/// cublasLtMatmul refuses an algorithm that starts with this word, and takes the second word as its need of workspace.
inline constexpr uint64_t bad_algorithm = 666;

inline float load_element(const void* data, int type, int64_t index) {
  if (type == cublas::R32F) return static_cast<const float*>(data)[index];
  if (type == cublas::R8FE4M3) {
    const uint32_t bits = static_cast<const uint8_t*>(data)[index];
    return std::bit_cast<float>((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120F;
  }
  return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
}

inline void store_element(void* data, int type, int64_t index, float value) {
  if (type == cublas::R32F) static_cast<float*>(data)[index] = value;
  if (type != cublas::R32F)
    static_cast<uint16_t*>(data)[index] = static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16);
}

}  // namespace autotune::stand_in

/// In libcublasLt.
extern "C" autotune::stand_in::CublasState* stand_in_state();
