#include <gtest/gtest.h>

#include "cublas/abi.hpp"

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#endif

namespace autotune::test {
namespace {

TEST(CublasApi, AgreesWithNvidiasHeaders) {
#if __has_include(<cublasLt.h>)
  using namespace cublas;
  for (const auto& [ours, theirs] : std::initializer_list<std::pair<int, int>>{
           {R32F, CUDA_R_32F},
           {R16F, CUDA_R_16F},
           {R16BF, CUDA_R_16BF},
           {R8FE4M3, CUDA_R_8F_E4M3},
           {Compute32F, CUBLAS_COMPUTE_32F},
           {Compute32FFastTf32, CUBLAS_COMPUTE_32F_FAST_TF32},
           {GemmDefault, CUBLAS_GEMM_DEFAULT},
           {Success, CUBLAS_STATUS_SUCCESS},
           {NotInitialized, CUBLAS_STATUS_NOT_INITIALIZED},
           {ExecutionFailed, CUBLAS_STATUS_EXECUTION_FAILED},
           {OpN, CUBLAS_OP_N},
           {OpT, CUBLAS_OP_T},
           {OpC, CUBLAS_OP_C},
           {OpConjugate, CUBLAS_OP_CONJG},
           {R64F, CUDA_R_64F},
           {R8I, CUDA_R_8I},
           {C32F, CUDA_C_32F},
           {C64F, CUDA_C_64F},
           {R8FE5M2, CUDA_R_8F_E5M2},
           {Compute16F, CUBLAS_COMPUTE_16F},
           {Compute64F, CUBLAS_COMPUTE_64F},
           {GemmDefaultTensorOp, CUBLAS_GEMM_DEFAULT_TENSOR_OP},
           {DefaultMath, CUBLAS_DEFAULT_MATH},
           {TensorOpMath, CUBLAS_TENSOR_OP_MATH},
           {Tf32Math, CUBLAS_TF32_TENSOR_OP_MATH},
           {DisallowReducedPrecisionReduction, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION},
           {HostPointers, CUBLAS_POINTER_MODE_HOST},
           {MatmulComputeType, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE},
           {MatmulScaleType, CUBLASLT_MATMUL_DESC_SCALE_TYPE},
           {MatmulPointerMode, CUBLASLT_MATMUL_DESC_POINTER_MODE},
           {BiasBatchStride, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE},
           {AuxPointer, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER},
           {AuxLeading, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD},
           {AuxBatchStride, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE},
           {AlphaBatchStride, CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE},
           {AuxType, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE},
           {AuxScalePointer, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER},
           {AuxAmaxPointer, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER},
           {BiasType, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE},
           {LayoutType, CUBLASLT_MATRIX_LAYOUT_TYPE},
           {LayoutOrder, CUBLASLT_MATRIX_LAYOUT_ORDER},
           {LayoutRows, CUBLASLT_MATRIX_LAYOUT_ROWS},
           {LayoutColumns, CUBLASLT_MATRIX_LAYOUT_COLS},
           {LayoutLeading, CUBLASLT_MATRIX_LAYOUT_LD},
           {ColumnOrder, CUBLASLT_ORDER_COL},
           {RowOrder, CUBLASLT_ORDER_ROW},
           {ReductionScheme, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME},
           {NoReduction, CUBLASLT_REDUCTION_SCHEME_NONE},
           {ReductionInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
           {TransA, CUBLASLT_MATMUL_DESC_TRANSA},
           {TransB, CUBLASLT_MATMUL_DESC_TRANSB},
           {Epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE},
           {BiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER},
           {ScaleAPointer, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER},
           {ScaleBPointer, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER},
           {EpilogueNone, CUBLASLT_EPILOGUE_DEFAULT},
           {EpilogueRelu, CUBLASLT_EPILOGUE_RELU},
           {EpilogueBias, CUBLASLT_EPILOGUE_BIAS},
           {EpilogueBias | EpilogueGelu, CUBLASLT_EPILOGUE_GELU_BIAS},
           {BatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT},
           {BatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET},
           {MaxWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES},
           {AlignmentA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES},
           {AlignmentB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES},
           {AlignmentC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES},
           {AlignmentD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}}) {
    EXPECT_EQ(ours, theirs);
  }
#if CUBLAS_VERSION >= 120900
  EXPECT_EQ(int{ScaleAMode}, CUBLASLT_MATMUL_DESC_A_SCALE_MODE);
  EXPECT_EQ(int{ScaleBMode}, CUBLASLT_MATMUL_DESC_B_SCALE_MODE);
  EXPECT_EQ(scale_modes, (std::array<int32_t, 4>{
                             CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
                             CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F}));
#endif
  EXPECT_EQ(sizeof(Heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
  EXPECT_EQ(offsetof(Heuristic, state), offsetof(cublasLtMatmulHeuristicResult_t, state));
#else
  GTEST_SKIP() << "needs cuBLAS's headers";
#endif
}

}  // namespace
}  // namespace autotune::test
