#include "proof/drop_in.hpp"

#include "support/cublas_calls.hpp"

namespace autotune::proof {
namespace {

using test::CublasCall;

thread_local int64_t served_calls = 0;
thread_local bool has_failed = false;

const std::optional<test::Cublas>& blas() {
  static const std::optional<test::Cublas> only = []() -> std::optional<test::Cublas> {
    const auto library = SharedLibrary::open_from_toolkit(fmt::format("libcublas.so.{}", driver_version()->major));
    return library ? std::optional(test::Cublas{cublas::Api{*library}}) : std::nullopt;
  }();
  return only;
}

autotune_status counted_gemm(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream) {
  const autotune_status status = autotune_gemm(library, args, stream);
  ++served_calls;
  has_failed = status != AUTOTUNE_OK;
  return status;
}

CublasCall::Function function_for(const autotune_gemm_args& args, Way way, bool prefers_typed) {
  const bool is_typed = prefers_typed && bytes_of(args.dtype) >= 4 && args.math != AUTOTUNE_MATH_TF32;
  if (way == Way::BlasLt) return CublasCall::LtMatmul;
  if (way == Way::Blas) return CublasCall::Typed;
  if (args.pointer_arrays != 0) return is_typed ? CublasCall::TypedPointers : CublasCall::GemmPointersEx;
  if (way == Way::BlasBatched) return is_typed ? CublasCall::TypedStrided : CublasCall::GemmStridedEx;
  if (!prefers_typed || is_double(args.dtype) || args.math == AUTOTUNE_MATH_TF32) return CublasCall::GemmEx;
  return args.dtype == AUTOTUNE_C64 ? CublasCall::CgemmEx : CublasCall::SgemmEx;
}

void add_lt_options(const autotune_gemm_args& args, CublasCall& call) {
  using namespace cublas;
  const int32_t activation =
      std::array<int32_t, 3>{0, EpilogueRelu, EpilogueGelu}.at(static_cast<size_t>(args.activation));
  if (const int32_t epilogue = activation | (args.bias != nullptr ? EpilogueBias : 0))
    call.attributes[Epilogue] = epilogue;
  if (args.bias != nullptr) call.pointers[BiasPointer] = args.bias;
  if (args.scale_b != nullptr) call.pointers[ScaleAPointer] = args.scale_b;
  if (args.scale_a != nullptr) call.pointers[ScaleBPointer] = args.scale_a;
  if (args.scaling_a != AUTOTUNE_SCALING_TENSOR) {
    call.attributes[ScaleAMode] = scale_modes.at(static_cast<size_t>(args.scaling_b));
    call.attributes[ScaleBMode] = scale_modes.at(static_cast<size_t>(args.scaling_a));
  }
  call.workspace = args.workspace, call.workspace_bytes = args.workspace_bytes;
}

/// cuBLAS computes the transpose of C, as op(B)^T op(A)^T.
CublasCall to_cublas(const Call& given, Way way, uint64_t choice) {
  const autotune_gemm_args& args = given.args;
  const auto matrix = [&](const void* data, int32_t dtype, int64_t leading, int64_t stride) {
    return CublasCall::Matrix{const_cast<void*>(data), cublas::data_types.at(static_cast<size_t>(dtype)), leading,
                              stride, args.order == AUTOTUNE_ROW_MAJOR ? cublas::ColumnOrder : cublas::RowOrder};
  };
  CublasCall call{.function = function_for(args, way, (choice & 1) != 0),
                  .is_64 = (choice & 2) != 0,
                  .trans_a = args.trans_b,
                  .trans_b = args.trans_a,
                  .m = args.n,
                  .n = args.m,
                  .k = args.k,
                  .batch = args.batch,
                  .alpha = {given.job.alpha[0], given.job.alpha[1]},
                  .beta = {given.job.beta[0], given.job.beta[1]},
                  .a = matrix(args.b, args.dtype, args.ldb, args.stride_b),
                  .b = matrix(args.a, args.dtype, args.lda, args.stride_a),
                  .c = matrix(args.c, args.out_dtype, args.ldc, args.stride_c)};
  call.compute_type =
      args.math == AUTOTUNE_MATH_TF32 ? cublas::Compute32FFastTf32 : cublas::compute_type_of(call.a.type);
  if (way == Way::BlasLt) add_lt_options(args, call);
  return call;
}

}  // namespace

bool attach_drop_in(autotune_handle library) {
  if (!blas()) return false;
  const test::Variable always("AUTOTUNE_SERVE", "always");
  const cublas::Runtime runtime{library, counted_gemm, autotune_gemm_if_faster, autotune_last_error};
  test::attach_drop_in(&runtime, AUTOTUNE_MATH_FMA);
  return true;
}

DropInCaller::DropInCaller(autotune_stream stream) : stream_(stream) {
  const cublas::Api& api = blas()->api;
  if (api.create(&handle_) != cublas::Success || api.set_stream(handle_, stream) != cublas::Success)
    throw std::runtime_error("cuBLAS failed to make a handle");
}

DropInCaller::~DropInCaller() { blas()->api.destroy(handle_); }

bool DropInCaller::run(const Call& call, Way way, uint64_t choice) const {
  static const auto set_math = reinterpret_cast<decltype(&autotune_cublas_set_thread_math)>(
      dlsym(test::drop_in(), "autotune_cublas_set_thread_math"));
  set_math(call.args.math == AUTOTUNE_MATH_SPLIT ? AUTOTUNE_MATH_SPLIT : AUTOTUNE_MATH_FMA);
  if (way == Way::Blas) {
    blas()->call("cublasSetMathMode", handle_,
                 call.args.math == AUTOTUNE_MATH_TF32 ? cublas::Tf32Math : cublas::DefaultMath);
  }
  CublasCall converted = to_cublas(call, way, choice);
  converted.stream = stream_;
  served_calls = 0;
  const int status = converted.run(*blas(), handle_);
  if (way == Way::Blas) blas()->call("cublasSetMathMode", handle_, cublas::DefaultMath);
  if (served_calls > 0 && (has_failed || status != cublas::Success))
    throw std::runtime_error(fmt::format("the drop-in gave the status {}: {}", status, autotune_last_error()));
  return served_calls > 0;
}

}  // namespace autotune::proof
