#include "cublas/lt_call.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "cublas/kind_map.hpp"
#include "cublas/lt_descriptors.hpp"
#include "cublas/serve.hpp"

namespace autotune::cublas {
namespace {

/// The host time that a stored algorithm adds to cublasLtMatmul, for reading every attribute and building new
/// descriptors. In cublasGemmEx and the like, skipping cuBLAS's heuristics makes up for that time.
constexpr double redescribing_seconds = 2.5e-6;

struct Descriptions {
  MatmulDescription matmul;
  MatrixLayout a, b, c, d;

  bool read(const DescriptorReader& reader, const MatmulArguments& given) {
    if (!reader.read_matmul(given.matmul, matmul) || !reader.read_layout(given.a_layout, a) ||
        !reader.read_layout(given.b_layout, b) || !reader.read_layout(given.d_layout, d))
      return false;
    if (given.c_layout != given.d_layout) return reader.read_layout(given.c_layout, c);
    c = d;
    return true;
  }
};

/// The rows and columns of op(X).
std::pair<int64_t, int64_t> extents(const MatrixLayout& layout, int32_t operation) {
  return operation == OpN ? std::pair(layout.rows, layout.columns) : std::pair(layout.columns, layout.rows);
}

bool is_consistent(const Descriptions& all) {
  const auto& [matmul, a, b, c, d] = all;
  const auto [m, k] = extents(a, matmul.trans_a);
  return std::min(matmul.trans_a, matmul.trans_b) >= OpN && std::max(matmul.trans_a, matmul.trans_b) <= OpC &&
         m == d.rows && extents(b, matmul.trans_b) == std::pair(k, d.columns) && a.batch == d.batch &&
         b.batch == d.batch && std::min({m, d.columns, k, int64_t{d.batch}}) > 0;
}

bool has_known_epilogue(const Descriptions& all) {
  const MatmulDescription& matmul = all.matmul;
  const int32_t activation = matmul.epilogue & ~EpilogueBias;
  const bool has_bias = activation != matmul.epilogue;
  // cublasLtMatmul may refuse a bias that the epilogue does not use, although its heuristics accept one.
  if (has_bias != (matmul.bias != nullptr)) return false;
  if (matmul.epilogue == EpilogueNone) return true;
  if (all.d.order != ColumnOrder || is_complex(all.d.type)) return false;  // cuBLASLt has no such epilogue.
  if (activation != EpilogueRelu && activation != EpilogueGelu && matmul.epilogue != EpilogueBias) return false;
  // By default the bias of an FP8 product is bf16, even if D is f32.
  const int32_t usual_type = all.a.type == R8FE4M3 ? R16BF : all.d.type;
  return !has_bias ||
         (matmul.bias_stride == 0 && (matmul.bias_type == -1 ? usual_type : matmul.bias_type) == all.d.type);
}

/// The scale modes that cuBLASLt has on Hopper, and only where it documents their layouts.
bool has_known_scale_modes(const Descriptions& all) {
  const auto& [matmul, a, b, c, d] = all;
  if (!matmul.has_scale_modes()) return true;
  const auto is_usable = [](const float* scales) {
    return scales != nullptr && std::bit_cast<uintptr_t>(scales) % 16 == 0;
  };
  const bool is_tn = matmul.trans_a != OpN && matmul.trans_b == OpN && a.order == ColumnOrder &&
                     b.order == ColumnOrder && d.order == ColumnOrder;
  if (!is_tn || d.batch != 1 || !is_usable(matmul.scale_a) || !is_usable(matmul.scale_b)) return false;
  const auto [low, high] = std::minmax(matmul.scale_a_mode, matmul.scale_b_mode);
  if (low == OuterVectorScale) return high == low;
  return low == Vector128Scale && high <= Block128Scale && d.rows % 4 == 0 && d.columns % 4 == 0;
}

std::optional<Fate> find_obstacle(const Descriptions& all, const MatmulArguments& given) {
  const auto& [matmul, a, b, c, d] = all;
  if (given.handle == nullptr || !is_consistent(all)) return Fate::EmptyOrInvalid;
  if (matmul.pointer_mode != HostPointers) return Fate::DeviceScalars;
  if (matmul.scale_type != scale_type_of(a.type)) return Fate::OtherMath;
  const bool has_scales = matmul.scale_a != nullptr || matmul.scale_b != nullptr;
  const auto has_known_order = [](const MatrixLayout& each) {
    return each.order == ColumnOrder || each.order == RowOrder;
  };
  const bool is_known = has_known_order(a) && has_known_order(b) && has_known_order(d) && c == d &&
                        has_known_epilogue(all) && (!has_scales || (a.type == R8FE4M3 && has_known_scale_modes(all)));
  return is_known ? std::nullopt : std::optional(Fate::OtherOptions);
}

/// A row-major matrix is the column-major transpose of itself, and a row-major D is D^T = op(B)^T op(A)^T.
Product product_of(const Descriptions& all, const MatmulArguments& given) {
  const auto& [matmul, a, b, c, d] = all;
  const auto operation = [&all](int32_t asked, const MatrixLayout& layout) {
    const bool is_transposed = (asked != OpN) != (layout.order != all.d.order);
    if (asked == OpC) return is_transposed ? OpC : OpConjugate;
    return is_transposed ? OpT : OpN;
  };
  Product product{operation(matmul.trans_a, a),
                  operation(matmul.trans_b, b),
                  d.rows,
                  d.columns,
                  extents(a, matmul.trans_a).second,
                  given.alpha,
                  {given.a, a.type, a.leading, a.stride},
                  {given.b, b.type, b.leading, b.stride},
                  given.beta,
                  {given.d, d.type, d.leading, d.stride},
                  matmul.compute_type,
                  d.batch};
  if (d.order == RowOrder) {
    std::swap(product.trans_a, product.trans_b);
    std::swap(product.m, product.n);
    std::swap(product.a, product.b);
  }
  return product;
}

void add_epilogue(const Descriptions& all, autotune_gemm_args& args) {
  const MatmulDescription& matmul = all.matmul;
  args.bias = matmul.bias;
  if ((matmul.epilogue & EpilogueRelu) != 0) args.activation = AUTOTUNE_ACT_RELU;
  if ((matmul.epilogue & EpilogueGelu) != 0) args.activation = AUTOTUNE_ACT_GELU;
  args.scale_a = matmul.scale_b, args.scale_b = matmul.scale_a;
  if (all.d.order == RowOrder) std::swap(args.scale_a, args.scale_b);
}

/// Requires `has_known_scale_modes`, so the call's A is the C API's B.
void add_scale_modes(const MatmulDescription& matmul, autotune_gemm_args& args) {
  const auto scaling = [](int32_t mode) {
    return static_cast<int32_t>(std::ranges::find(scale_modes, mode) - scale_modes.begin());
  };
  const ScaleStrides a = scale_strides(matmul.scale_b_mode, args.m, args.k);
  const ScaleStrides b = scale_strides(matmul.scale_a_mode, args.n, args.k);
  args.scaling_a = scaling(matmul.scale_b_mode), args.scale_a_stride_m = a.across, args.scale_a_stride_k = a.k;
  args.scaling_b = scaling(matmul.scale_a_mode), args.scale_b_stride_n = b.across, args.scale_b_stride_k = b.k;
}

bool ask_if_supported(const RealLt& lt, const MatmulArguments& given) {
  Heuristic found{};
  if (given.algorithm != nullptr) {
    return lt.check_algorithm(given.handle, given.matmul, given.a_layout, given.b_layout, given.c_layout,
                              given.d_layout, given.algorithm, &found) == Success &&
           found.workspace_bytes <= given.workspace_bytes;
  }
  Handle preference = nullptr;
  if (lt.preference_create(&preference) != Success) return false;
  int count = 0;
  const bool is_answered =
      lt.preference_set(preference, MaxWorkspace, &given.workspace_bytes, sizeof given.workspace_bytes) == Success &&
      lt.heuristics(given.handle, given.matmul, given.a_layout, given.b_layout, given.c_layout, given.d_layout,
                    preference, 1, &found, &count) == Success;
  lt.preference_destroy(preference);
  return is_answered && count > 0;
}

bool has_plain_descriptors(const DescriptorReader& reader, const MatmulArguments& given,
                           const MatmulDescription& matmul) {
  return reader.is_plain_matmul(given.matmul, matmul) && reader.is_plain_layout(given.a_layout) &&
         reader.is_plain_layout(given.b_layout) && reader.is_plain_layout(given.d_layout) &&
         (given.c_layout == given.d_layout || reader.is_plain_layout(given.c_layout));
}

/// All that cuBLASLt's and autotune's answers about a call depend on. A handle belongs to one GPU.
struct MatmulKind {
  autotune_gemm_args args;
  Handle handle;
  Algorithm algorithm;
  std::array<int32_t, 8> details;
};

struct Answer {
  bool is_supported = false;
  /// autotune's refusal, if it was final, and what it was given under.
  Attempt refusal;
  const Settings* settings = nullptr;
  int32_t permitted_math = no_math;
};

MatmulKind kind_of(const MatmulArguments& given, const Descriptions& all, const Call& call) {
  MatmulKind kind{call.kind(),
                  given.handle,
                  given.algorithm != nullptr ? *given.algorithm : Algorithm(),
                  {all.a.order, all.b.order, all.d.order, all.matmul.trans_a, all.matmul.trans_b,
                   int32_t{given.algorithm != nullptr}, int32_t{all.matmul.scale_a != nullptr},
                   int32_t{all.matmul.scale_b != nullptr}}};
  kind.args.workspace_bytes = given.workspace_bytes;
  return kind;
}

/// Caches two answers for each kind of call. One is whether cuBLASLt supports it, since an unsupported call must get
/// cuBLASLt's error. The other is autotune's final refusal, which lets later calls skip reading every attribute.
Attempt try_matmul(Abi abi, const MatmulArguments& given, const Descriptions& all, Call& call,
                   const Settings& settings) {
  constexpr size_t most_answers = 16384;
  static std::mutex mutex;
  static KindMap<MatmulKind, Answer> answers;

  const MatmulKind kind = kind_of(given, all, call);
  std::unique_lock lock(mutex);
  const auto known = answers.find(kind);
  const bool is_known = known != answers.end();
  const Answer answer = is_known ? known->second : Answer();
  lock.unlock();
  if (answer.settings == &settings && answer.permitted_math == settings.permitted_math()) return answer.refusal;
  if (!has_plain_descriptors(for_abi<DescriptorReader>(abi), given, all.matmul))
    return {.fate = Fate::OtherOptions, .math = call.args.math};

  const auto& lt = for_abi<RealLt>(abi);
  const bool is_supported = is_known ? answer.is_supported : ask_if_supported(lt, given);
  if (!is_supported) call.obstacle = Fate::EmptyOrInvalid;
  const Attempt attempt = try_to_serve(call, settings, lt);
  if (is_known && !attempt.is_final) return attempt;
  lock.lock();
  if (answers.size() == most_answers) answers.clear();
  answers[kind] = {is_supported, attempt, attempt.is_final ? &settings : nullptr, settings.permitted_math()};
  return attempt;
}

}  // namespace

std::optional<int> offer_matmul(Abi abi, const MatmulArguments& arguments) {
  const Settings* settings = current_settings();
  if (settings == nullptr) return std::nullopt;
  const auto& lt = for_abi<RealLt>(abi);
  if (!lt.is_whole) return std::nullopt;
  Descriptions all;
  if (!all.read(for_abi<DescriptorReader>(abi), arguments)) return std::nullopt;

  Call call(product_of(all, arguments), find_obstacle(all, arguments));
  if (!call.obstacle) {
    add_epilogue(all, call.args);
    if (all.matmul.has_scale_modes()) add_scale_modes(all.matmul, call.args);
    call.handle = arguments.handle;
    call.stream = arguments.stream;
    call.workspace = {arguments.workspace, arguments.workspace_bytes};
    call.algorithm_overhead_seconds = redescribing_seconds;
    if (call.args.beta != 0 && arguments.c != arguments.d) {
      call.obstacle = Fate::OtherOptions;
    } else if (call.args.alpha == 0) {
      // When alpha is 0, some of cuBLASLt's kernels leave out the epilogue.
      call.obstacle = Fate::EmptyOrInvalid;
    }
  }
  return conclude(call,
                  call.obstacle ? try_to_serve(call, *settings, lt) : try_matmul(abi, arguments, all, call, *settings));
}

}  // namespace autotune::cublas
