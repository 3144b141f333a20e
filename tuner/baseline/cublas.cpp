#include "baseline/cublas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/gemm_args.hpp"
#include "baseline/cublas_api.hpp"
#include "cublas/stored_algorithm.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

using cublas::Handle;
using OwnedHandle = std::unique_ptr<void, int (*)(Handle)>;

constexpr size_t workspace_bytes = size_t{32} << 20;

void require_success(int status) {
  if (status != 0) throw Failure(Cause::Cuda, fmt::format("cuBLAS failed with status {}", status));
}

template <class Create, class... Arguments>
OwnedHandle create_handle(Create create, int (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  require_success(create(&handle, arguments...));
  return {handle, destroy};
}

template <class Set, class T>
void set_attribute(Set set, const OwnedHandle& object, int attribute, T value) {
  require_success(set(object.get(), attribute, &value, sizeof value));
}

int data_type(ElementType type) { return cublas::data_types.at(static_cast<size_t>(type)); }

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

/// cuBLAS is column-major, so it computes the transpose of C: its first operand is B and its second is A.
class Session {
 public:
  Session(const SharedLibrary& library, const gemm::Gemm& problem, const TestBench& bench)
      : api_{library},
        problem_(problem),
        workspace_(allocate(workspace_bytes)),
        handle_(create_handle(api_.create, api_.destroy)),
        lt_(create_handle(api_.lt_create, api_.lt_destroy)),
        matmul_(create_handle(api_.matmul_create, api_.matmul_destroy, compute_type(),
                              cublas::scale_type_of(data_type(problem.input_type())))),
        a_(layout(problem.stored_a(), bench.sets()[0], gemm::LeadingA, gemm::StrideA)),
        b_(layout(problem.stored_b(), bench.sets()[0], gemm::LeadingB, gemm::StrideB)),
        c_(layout(problem.stored_c(), bench.sets()[0], gemm::LeadingC, gemm::StrideC)) {
    // In this order, because setting the stream resets the workspace.
    require_success(api_.set_stream(handle_.get(), bench.stream()));
    require_success(api_.set_workspace(handle_.get(), as_pointer(workspace_.get()), workspace_bytes));
    set_attribute(api_.matmul_set, matmul_, cublas::TransA, int32_t{problem.b.k_major});
    set_attribute(api_.matmul_set, matmul_, cublas::TransB, int32_t{!problem.a.k_major});
    set_attribute(api_.matmul_set, matmul_, cublas::Epilogue, epilogue());
    if (!problem.is_plain()) {
      set_attribute(api_.matmul_set, matmul_, cublas::ScaleAMode, scale_mode(problem.b.scaling));
      set_attribute(api_.matmul_set, matmul_, cublas::ScaleBMode, scale_mode(problem.a.scaling));
    }
    set_pointers(bench.sets()[0]);
  }

  int32_t epilogue() const {
    const int32_t bits = (problem_.epilogue.bias == gemm::Bias::Column ? cublas::EpilogueBias : 0) |
                         (problem_.epilogue.activation == gemm::Activation::Relu ? cublas::EpilogueRelu : 0) |
                         (problem_.epilogue.activation == gemm::Activation::Gelu ? cublas::EpilogueGelu : 0);
    return bits == 0 ? cublas::EpilogueNone : bits;
  }

  void gemm_ex(Slots slots) const {
    const auto size = [](auto value) { return static_cast<int>(value); };
    const auto stride = [&](gemm::Slot slot) { return static_cast<int64_t>(slots[slot]); };
    const auto& [m, n, k, batch] = problem_.shape;
    const int in = data_type(problem_.input_type());
    const int out = data_type(problem_.c.type);
    void* a = as_pointer(slots[gemm::AddressA]);
    void* b = as_pointer(slots[gemm::AddressB]);
    void* c = as_pointer(slots[gemm::AddressC]);
    const int lda = size(slots[gemm::LeadingA]);
    const int ldb = size(slots[gemm::LeadingB]);
    const int ldc = size(slots[gemm::LeadingC]);
    const int trans_a = int{!problem_.a.k_major};
    const int trans_b = int{problem_.b.k_major};
    const auto [alpha, beta] = HostScalars(problem_.input_type(), slots);
    if (problem_.has_pointer_arrays) {
      require_success(api_.gemm_listed(handle_.get(), trans_b, trans_a, size(n), size(m), size(k), &alpha, b, in, ldb,
                                       a, in, lda, &beta, c, out, ldc, size(batch), compute_type(),
                                       cublas::GemmDefault));
    } else if (batch == 1) {
      require_success(api_.gemm(handle_.get(), trans_b, trans_a, size(n), size(m), size(k), &alpha, b, in, ldb, a, in,
                                lda, &beta, c, out, ldc, compute_type(), cublas::GemmDefault));
    } else {
      require_success(api_.gemm_batched(handle_.get(), trans_b, trans_a, size(n), size(m), size(k), &alpha, b, in, ldb,
                                        stride(gemm::StrideB), a, in, lda, stride(gemm::StrideA), &beta, c, out, ldc,
                                        stride(gemm::StrideC), size(batch), compute_type(), cublas::GemmDefault));
    }
  }

  std::vector<cublas::Heuristic> heuristics(Slots slots) const {
    const OwnedHandle preference = create_handle(api_.preference_create, api_.preference_destroy);
    set_attribute(api_.preference_set, preference, cublas::MaxWorkspace, uint64_t{workspace_bytes});
    for (const auto& [attribute, slot] : {std::pair{cublas::AlignmentA, gemm::AddressB},
                                          {cublas::AlignmentB, gemm::AddressA},
                                          {cublas::AlignmentC, gemm::AddressC},
                                          {cublas::AlignmentD, gemm::AddressC}}) {
      set_attribute(api_.preference_set, preference, attribute, uint32_t{1} << std::countr_zero(slots[slot] | 256U));
    }
    std::vector<cublas::Heuristic> found(32);
    int count = 0;
    const int status = api_.heuristics(lt_.get(), matmul_.get(), b_.get(), a_.get(), c_.get(), c_.get(),
                                       preference.get(), static_cast<int>(found.size()), found.data(), &count);
    found.resize(status == 0 ? static_cast<size_t>(count) : 0);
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

  void matmul(const cublas::Heuristic& heuristic, Slots slots, CUstream stream) const {
    set_pointers(slots);
    const auto [alpha, beta] = HostScalars(problem_.input_type(), slots);
    void* c = as_pointer(slots[gemm::AddressC]);
    require_success(api_.matmul(lt_.get(), matmul_.get(), &alpha, as_pointer(slots[gemm::AddressB]), b_.get(),
                                as_pointer(slots[gemm::AddressA]), a_.get(), &beta, c, c_.get(), c, c_.get(),
                                &heuristic.algorithm, as_pointer(workspace_.get()), workspace_bytes, stream));
  }

 private:
  int compute_type() const {
    return problem_.math == gemm::Math::Tf32 ? cublas::Compute32FFastTf32
                                             : cublas::compute_type_of(data_type(problem_.input_type()));
  }

  OwnedHandle layout(gemm::Storage storage, Slots slots, gemm::Slot leading, gemm::Slot stride) const {
    OwnedHandle made = create_handle(api_.layout_create, api_.layout_destroy, data_type(storage.type),
                                     static_cast<uint64_t>(storage.length), static_cast<uint64_t>(storage.lines),
                                     static_cast<int64_t>(slots[leading]));
    if (problem_.shape.batch > 1) {
      set_attribute(api_.layout_set, made, cublas::BatchCount, static_cast<int32_t>(problem_.shape.batch));
      set_attribute(api_.layout_set, made, cublas::BatchStride, slots[stride]);
    }
    return made;
  }

  /// Each set of operands has its own bias and scales. The scales are exchanged, as A and B are.
  void set_pointers(Slots slots) const {
    if (problem_.epilogue.bias != gemm::Bias::None)
      set_attribute(api_.matmul_set, matmul_, cublas::BiasPointer, slots[gemm::AddressBias]);
    if (problem_.b.scaling != gemm::Scaling::None)
      set_attribute(api_.matmul_set, matmul_, cublas::ScaleAPointer, slots[gemm::AddressScaleB]);
    if (problem_.a.scaling != gemm::Scaling::None)
      set_attribute(api_.matmul_set, matmul_, cublas::ScaleBPointer, slots[gemm::AddressScaleA]);
  }

  cublas::Api api_;
  gemm::Gemm problem_;
  DeviceMemory workspace_;
  OwnedHandle handle_;
  OwnedHandle lt_;
  OwnedHandle matmul_;
  OwnedHandle a_;
  OwnedHandle b_;
  OwnedHandle c_;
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
    if (cublas::Api{*library}.lt_version() < cublas::first_version_with_scale_modes)
      return {.why_none = "row and block scales need cuBLAS 12.9"};
    if (!has_cublas_scale_layout(problem, bench.sets()[0]))
      return {.why_none = "cuBLAS takes block scales only if M and N are multiples of 4"};
  }

  const auto session = std::make_shared<const Session>(*library, problem, bench);
  CublasRunners runners;
  // cublasGemmEx takes neither an epilogue nor scales.
  const bool is_scaled = problem.a.scaling != gemm::Scaling::None || problem.b.scaling != gemm::Scaling::None;
  if (session->epilogue() == cublas::EpilogueNone && !is_scaled) {
    runners.list.push_back(
        {{[session](Slots slots, CUdeviceptr /*scratch*/, CUstream /*stream*/) { session->gemm_ex(slots); }},
         problem.has_pointer_arrays ? "cublasGemmBatchedEx" : "cublasGemmEx"});
  }
  if (problem.has_pointer_arrays) return runners;
  for (const cublas::Heuristic& heuristic : session->heuristics(bench.sets()[0])) {
    const auto run = [session, heuristic](Slots slots, CUdeviceptr /*scratch*/, CUstream stream) {
      session->matmul(heuristic, slots, stream);
    };
    runners.list.push_back({{run}, "cublasLtMatmul", session->text_to_store(heuristic)});
  }
  return runners;
}

}  // namespace autotune
