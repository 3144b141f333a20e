#include "cublas/gemm_call.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "cublas/serve.hpp"

namespace autotune::cublas {
namespace {

struct Workspaces {
  std::mutex mutex;
  std::unordered_map<Handle, std::optional<Workspace>> by_handle;
};

Workspaces& workspaces() {
  static Workspaces only;
  return only;
}

std::optional<Workspace> workspace_of(Handle handle) {
  const std::lock_guard lock(workspaces().mutex);
  const auto known = workspaces().by_handle.find(handle);
  return known != workspaces().by_handle.end() ? known->second : std::nullopt;
}

struct HandleState {
  autotune_stream stream = nullptr;
  int pointer_mode = HostPointers;
  int math_mode = DefaultMath;
  int sm_count_target = 0;
};

std::optional<HandleState> read_handle(const RealBlas& blas, Handle handle) {
  HandleState state;
  const bool is_read = handle != nullptr && blas.get_stream(handle, &state.stream) == Success &&
                       blas.get_pointer_mode(handle, &state.pointer_mode) == Success &&
                       blas.get_math_mode(handle, &state.math_mode) == Success &&
                       blas.get_sm_count_target(handle, &state.sm_count_target) == Success;
  state.math_mode &= ~DisallowReducedPrecisionReduction;  // Partial sums are never narrowed.
  return is_read ? std::optional(state) : std::nullopt;
}

/// Applies the handle's math mode to the product. Returns false if it is then unclear which arithmetic cuBLAS would
/// use, so that autotune's could be less exact or slower.
bool apply_math_mode(int mode, std::optional<int> algorithm, Product& product) {
  if (!is_single(product.a.type)) return mode == DefaultMath || mode == TensorOpMath || mode == Tf32Math;
  if (product.compute_type == Compute32FFastTf32) return mode == DefaultMath || mode == Tf32Math;
  if (mode == Tf32Math && !algorithm) product.compute_type = Compute32FFastTf32;
  return mode == Tf32Math ? !algorithm || !allows_tf32() : mode == DefaultMath;
}

std::optional<Fate> find_obstacle(const HandleState& state, std::optional<int> algorithm, Product& product) {
  if (product.a.type == R8FE4M3) return Fate::OtherTypes;  // Only cuBLASLt takes it.
  if (std::min(product.trans_a, product.trans_b) < OpN || std::max(product.trans_a, product.trans_b) > OpC)
    return Fate::EmptyOrInvalid;
  if (state.pointer_mode != HostPointers) return Fate::DeviceScalars;
  if (!apply_math_mode(state.math_mode, algorithm, product)) return Fate::OtherMath;
  // From sm_80 on, the two defaults are the same. CuPy passes the second for f32 too.
  const bool is_left_to_cublas = !algorithm || algorithm == GemmDefault || algorithm == GemmDefaultTensorOp;
  return state.sm_count_target == 0 && is_left_to_cublas ? std::nullopt : std::optional(Fate::OtherOptions);
}

}  // namespace

std::optional<int> offer_gemm(Abi abi, Handle handle, Product product, std::optional<int> algorithm) {
  const Settings* settings = current_settings();
  if (settings == nullptr) return std::nullopt;
  const auto& blas = for_abi<RealBlas>(abi);
  const auto& lt = for_abi<RealLt>(abi);
  if (!blas.is_whole || !lt.is_whole) return std::nullopt;

  const std::optional<HandleState> state = read_handle(blas, handle);
  const std::optional<Fate> obstacle = state ? find_obstacle(*state, algorithm, product) : Fate::EmptyOrInvalid;
  Call call(product, obstacle);
  if (!call.obstacle) {
    call.handle = handle;
    call.stream = state->stream;
    call.workspace = workspace_of(handle);
  }
  return conclude(call, try_to_serve(call, *settings, lt));
}

void note_workspace(Handle handle, std::optional<Workspace> workspace) {
  const std::lock_guard lock(workspaces().mutex);
  workspaces().by_handle[handle] = workspace;
}

void forget_handle(Handle handle) {
  const std::lock_guard lock(workspaces().mutex);
  workspaces().by_handle.erase(handle);
}

}  // namespace autotune::cublas
