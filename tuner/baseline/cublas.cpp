#include "baseline/cublas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/gemm_args.hpp"
#include "baseline/cublas_api.hpp"
#include "cublas/lt_product.hpp"
#include "cublas/stored_algorithm.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

using cublas::Handle;
using cublas::OwnedHandle;

constexpr size_t workspace_bytes = size_t{32} << 20;

void require_success(int status) {
  if (status != 0) throw Failure(Cause::Cuda, fmt::format("cuBLAS failed with status {}", status));
}

OwnedHandle create_handle(int (*create)(Handle*), int (*destroy)(Handle)) {
  Handle handle = nullptr;
  require_success(create(&handle));
  return {handle, destroy};
}

int32_t scale_mode(gemm::Scaling scaling) { return cublas::scale_modes.at(static_cast<size_t>(scaling_code(scaling))); }

/// cuBLASLt takes no strides, so with any other layout it would read the wrong scales, or beyond them.
bool has_cublas_scale_layout(const gemm::Gemm& problem, Slots slots) {
  const auto matches = [&](gemm::Scaling scaling, int64_t extent, gemm::Slot across, gemm::Slot along) {
    const cublas::ScaleStrides strides{static_cast<int64_t>(slots[across]), static_cast<int64_t>(slots[along])};
    return strides == cublas::scale_strides(scale_mode(scaling), extent, problem.shape.k);
  };
  return matches(problem.a.scaling, problem.shape.m, gemm::ScaleAStrideM, gemm::ScaleAStrideK) &&
         matches(problem.b.scaling, problem.shape.n, gemm::ScaleBStrideN, gemm::ScaleBStrideK);
}

std::optional<SharedLibrary> find_cublas() {
  for (int major = driver_version().value_or(Version{}).major; major >= 12; --major) {
    if (auto library = SharedLibrary::open_from_toolkit(fmt::format("libcublas.so.{}", major))) return library;
  }
  return std::nullopt;
}

class Session {
 public:
  Session(const SharedLibrary& library, const gemm::Gemm& problem, CUstream stream) : api_(library), problem_(problem) {
    // In this order, because setting the stream resets the workspace.
    require_success(api_.set_stream(handle_.get(), stream));
    require_success(api_.set_workspace(handle_.get(), as_pointer(workspace_.get()), workspace_bytes));
  }

  /// cuBLAS is column-major, so it computes the transpose of C: its first operand is B and its second is A.
  void gemm_ex(Slots slots) const {
    const GemmArgs made(problem_, slots);
    const autotune_gemm_args& args = made.args;
    const auto size = [](int64_t value) { return static_cast<int>(value); };
    const int in = cublas::data_type_of(args.dtype);
    const int out = cublas::data_type_of(args.out_dtype);
    const void* beta = cublas::beta_of(args);
    const auto call = [&](auto function, auto... rest) {
      require_success(function(handle_.get(), args.trans_b, args.trans_a, size(args.n), size(args.m), size(args.k),
                               cublas::alpha_of(args), args.b, in, size(args.ldb), rest...,
                               cublas::compute_type_of(args), cublas::GemmDefault));
    };
    if (problem_.has_pointer_arrays) {
      call(api_.gemm_pointer_arrays, args.a, in, size(args.lda), beta, args.c, out, size(args.ldc), size(args.batch));
    } else if (args.batch == 1) {
      call(api_.gemm, args.a, in, size(args.lda), beta, args.c, out, size(args.ldc));
    } else {
      call(api_.gemm_strided, args.stride_b, args.a, in, size(args.lda), args.stride_a, beta, args.c, out,
           size(args.ldc), args.stride_c, size(args.batch));
    }
  }

  std::vector<cublas::Heuristic> heuristics(Slots slots) const {
    const OwnedHandle preference = create_handle(api_.preference_create, api_.preference_destroy);
    const auto prefer = [&](int attribute, auto value) {
      require_success(api_.preference_set(preference.get(), attribute, &value, sizeof value));
    };
    prefer(cublas::MaxWorkspace, uint64_t{workspace_bytes});
    for (const auto& [attribute, slot] : {std::pair{cublas::AlignmentA, gemm::AddressB},
                                          {cublas::AlignmentB, gemm::AddressA},
                                          {cublas::AlignmentC, gemm::AddressC},
                                          {cublas::AlignmentD, gemm::AddressC}}) {
      prefer(attribute, uint32_t{1} << std::countr_zero(slots[slot] | 256U));
    }
    std::vector<cublas::Heuristic> found(32);
    int count = 0;
    const int status =
        cublas::LtProduct(api_, GemmArgs(problem_, slots).args)
            .heuristics(lt_.get(), preference.get(), static_cast<int>(found.size()), found.data(), &count);
    found.resize(status == cublas::Success ? static_cast<size_t>(count) : 0);
    return found;
  }

  /// Empty if the algorithm rounds partial sums to C's type, which a caller may not have permitted.
  std::string text_to_store(const cublas::Heuristic& heuristic) const {
    int32_t reduction = -1;
    size_t written = 0;
    api_.algorithm_get(&heuristic.algorithm, cublas::ReductionScheme, &reduction, sizeof reduction, &written);
    if (reduction != cublas::NoReduction && reduction != cublas::ReductionInComputeType) return "";
    return cublas::StoredAlgorithm{api_.lt_version(), heuristic.workspace_bytes, heuristic.algorithm}.text();
  }

  /// Calls are timed in a graph, so building the descriptors anew for each set of operands does not count.
  void matmul(const cublas::Algorithm& algorithm, Slots slots, CUstream stream) const {
    require_success(cublas::LtProduct(api_, GemmArgs(problem_, slots).args)
                        .run(lt_.get(), algorithm, as_pointer(workspace_.get()), workspace_bytes, stream));
  }

 private:
  cublas::Api api_;
  gemm::Gemm problem_;
  DeviceMemory workspace_ = allocate(workspace_bytes);
  OwnedHandle handle_ = create_handle(api_.create, api_.destroy);
  OwnedHandle lt_ = create_handle(api_.lt_create, api_.lt_destroy);
};

}  // namespace

void preload_cublas() { find_cublas(); }

CublasRunners cublas_runners(const gemm::Gemm& problem, const TestBench& bench) {
  if (problem.epilogue.activation == gemm::Activation::Silu || problem.epilogue.bias == gemm::Bias::Row) {
    return {.why_none = "cuBLAS has no such epilogue"};
  }
  const auto& [m, n, k, batch] = problem.shape;
  if (std::max({m, n, k, batch}) > std::numeric_limits<int32_t>::max() - gemm::best_alignment) {
    return {.why_none = "a size is too large for cublasGemmEx"};
  }
  const auto library = find_cublas();
  if (!library) return {.why_none = "no cuBLAS that this driver can run is installed"};
  if (!problem.is_plain()) {
    if (cublas::Api(*library).lt_version() < cublas::first_version_with_scale_modes)
      return {.why_none = "row and block scales need cuBLAS 12.9"};
    if (!has_cublas_scale_layout(problem, bench.sets()[0]))
      return {.why_none = "cuBLAS takes block scales only if M and N are multiples of 4"};
  }

  const auto session = std::make_shared<const Session>(*library, problem, bench.stream());
  CublasRunners runners;
  // cublasGemmEx takes neither an epilogue nor scales.
  const bool is_scaled = problem.a.scaling != gemm::Scaling::None || problem.b.scaling != gemm::Scaling::None;
  if (problem.epilogue.bias == gemm::Bias::None && problem.epilogue.activation == gemm::Activation::None &&
      !is_scaled) {
    runners.list.push_back(
        {{[session](Slots slots, CUdeviceptr /*scratch*/, CUstream /*stream*/) { session->gemm_ex(slots); }},
         problem.has_pointer_arrays ? "cublasGemmBatchedEx" : "cublasGemmEx"});
  }
  if (problem.has_pointer_arrays) return runners;
  for (const cublas::Heuristic& heuristic : session->heuristics(bench.sets()[0])) {
    const auto run = [session, heuristic](Slots slots, CUdeviceptr /*scratch*/, CUstream stream) {
      session->matmul(heuristic.algorithm, slots, stream);
    };
    runners.list.push_back({{run}, "cublasLtMatmul", session->text_to_store(heuristic)});
  }
  return runners;
}

}  // namespace autotune
