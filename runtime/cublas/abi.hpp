// The constants and structs of cuBLAS 12 and 13 that the drop-in and the tuner use. They are declared here so that both
// build without cuBLAS; a test compares them with NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace autotune::cublas {

/// A cuBLAS or cuBLASLt handle, or a cuBLASLt descriptor.
using Handle = void*;

enum StatusCode : int { Success = 0, NotInitialized = 1, ExecutionFailed = 13 };
/// cuBLAS names OpConjugate, which does not transpose, but refuses it.
enum Transposition : int { OpN = 0, OpT = 1, OpC = 2, OpConjugate = 3 };
enum DataType : int {
  R32F = 0,
  R64F = 1,
  R16F = 2,
  R8I = 3,
  C32F = 4,
  C64F = 5,
  R16BF = 14,
  R8FE4M3 = 28,
  R8FE5M2 = 29
};
enum ComputeType : int { Compute16F = 64, Compute32F = 68, Compute64F = 70, Compute32FFastTf32 = 77 };
enum GemmAlgorithm : int { GemmDefault = -1, GemmDefaultTensorOp = 99 };
enum MathMode : int { DefaultMath = 0, TensorOpMath = 1, Tf32Math = 3, DisallowReducedPrecisionReduction = 16 };
enum PointerMode : int { HostPointers = 0 };

enum MatmulAttribute : int {
  MatmulComputeType = 0,
  MatmulScaleType = 1,
  MatmulPointerMode = 2,
  TransA = 3,
  TransB = 4,
  Epilogue = 7,
  BiasPointer = 8,
  BiasBatchStride = 10,
  AuxPointer = 11,
  AuxLeading = 12,
  AuxBatchStride = 13,
  AlphaBatchStride = 14,
  ScaleAPointer = 17,
  ScaleBPointer = 18,
  AuxType = 22,
  AuxScalePointer = 23,
  AuxAmaxPointer = 24,
  BiasType = 26,
  ScaleAMode = 31,
  ScaleBMode = 32
};
enum ScaleMode : int { ScalarScale = 0, OuterVectorScale = 3, Vector128Scale = 4, Block128Scale = 5 };
enum EpilogueBit : int { EpilogueNone = 1, EpilogueRelu = 2, EpilogueBias = 4, EpilogueGelu = 32 };
enum LayoutAttribute : int {
  LayoutType = 0,
  LayoutOrder = 1,
  LayoutRows = 2,
  LayoutColumns = 3,
  LayoutLeading = 4,
  BatchCount = 5,
  BatchStride = 6
};
enum MatrixOrder : int { ColumnOrder = 0, RowOrder = 1 };
enum PreferenceAttribute : int { MaxWorkspace = 1, AlignmentA = 5, AlignmentB = 6, AlignmentC = 7, AlignmentD = 8 };
enum AlgorithmAttribute : int { ReductionScheme = 3 };
enum Reduction : int { NoReduction = 0, ReductionInComputeType = 2 };

inline constexpr int no_type = -1;

/// For each of the C API's types. Those that only users' kernels take have none.
inline constexpr std::array<int, 16> data_types{R32F,    R16F,    R16BF,   R8FE4M3, R64F,    no_type, no_type, no_type,
                                                no_type, no_type, no_type, no_type, no_type, no_type, C32F,    C64F};

constexpr bool is_complex(int type) { return type == C32F || type == C64F; }
constexpr bool is_single(int type) { return type == R32F || type == C32F; }
constexpr bool is_double(int type) { return type == R64F || type == C64F; }
constexpr bool transposes(int operation) { return operation == OpT || operation == OpC; }
constexpr bool conjugates(int operation) { return operation == OpC || operation == OpConjugate; }

/// For inputs of this type: the arithmetic that autotune's `fma` matches, and the type of alpha and beta.
constexpr int compute_type_of(int type) { return is_double(type) ? Compute64F : Compute32F; }
constexpr int scale_type_of(int type) { return is_double(type) || is_complex(type) ? type : R32F; }

/// For each of the C API's scalings. All but the first need cuBLAS 12.9.
inline constexpr std::array<int32_t, 4> scale_modes{ScalarScale, OuterVectorScale, Vector128Scale, Block128Scale};
inline constexpr size_t first_version_with_scale_modes = 120900;

/// In elements, from one scale to the next.
struct ScaleStrides {
  int64_t across = 0;  // Along M for A, and along N for B.
  int64_t k = 0;

  bool operator==(const ScaleStrides&) const = default;
};

/// The layout that a mode prescribes, for an operand whose other size, `extent`, is a multiple of 4.
constexpr ScaleStrides scale_strides(int32_t mode, int64_t extent, int64_t k) {
  if (mode == Vector128Scale) return {1, extent};
  if (mode == Block128Scale) return {((k - 1) / 512 + 1) * 4, 1};  // ceil(k / 128), rounded up to a multiple of 4.
  return {mode == OuterVectorScale ? 1 : 0, 0};
}

using Algorithm = std::array<uint64_t, 8>;

struct Heuristic {
  Algorithm algorithm;
  size_t workspace_bytes;
  int state;
  float waves;
  std::array<int, 4> reserved;
};

}  // namespace autotune::cublas
