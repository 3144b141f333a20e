// What all calls of a series share, and the shapes that they take.
#pragma once

#include <autotune/autotune.h>

#include <array>
#include <random>
#include <string_view>
#include <vector>

#include "proof/job.hpp"

namespace autotune::proof {

/// The standard fixes its engine's numbers, but not those of its distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int below(int count) { return static_cast<int>(engine_() % static_cast<uint64_t>(count)); }
  int up_to(int most) { return 1 + below(most); }
  bool one_in(int count) { return below(count) == 0; }
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  template <class T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[below(static_cast<int>(values.size()))];
  }

 private:
  std::mt19937_64 engine_;
};

/// The ways into autotune. `Config` launches a random config of a template, as the tuner does.
enum class Way : uint8_t { CApi, Wrapper, IfFaster, FewSms, Graph, Pack, Config, Blas, BlasEx, BlasBatched, BlasLt };
inline constexpr std::array<std::string_view, 11> way_names{
    "c",      "c++",    "if-faster", "few-sms",        "graph",    "pack",
    "config", "cublas", "cublas-ex", "cublas-batched", "cublas-lt"};

inline bool is_drop_in(Way way) { return way >= Way::Blas; }

enum class Form : uint8_t {
  Plain,
  TinyBatch,
  PointerArrays,
  RowScales,
  BlockScales,
  MixedScales,
  Int4,
  Mxfp4,
  Fp8Weights,
  Manifest
};

struct Kind {
  std::string_view name;
  std::vector<int32_t> dtypes;
  int32_t math = AUTOTUNE_MATH_FMA;
  Form form = Form::Plain;
  Grouping grouping = Grouping::None;
  bool is_gated = false;

  /// Whether it has row or block scales, quantized weights, a gate or groups.
  bool is_linear() const;
  bool has_weights() const { return form >= Form::Int4 && form <= Form::Fp8Weights; }
  bool is_reached_by(Way way) const;
};

const std::vector<Kind>& kinds();

/// `count` is the batch or the number of groups.
struct Shape {
  int m = 1, n = 1, k = 1, count = 1;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy misreads it
};

struct Variant {
  const Kind* kind = nullptr;
  Way way = Way::CApi;
  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;  // Types, math, order, operations, activation and scalings.
  autotune_checkpoint checkpoint = AUTOTUNE_CHECKPOINT_INIT;
  bool has_zero_points = false;
  bool has_bias = false;
  bool reads_c = false;
  bool has_terms = true;  // Otherwise alpha is 0.
  bool has_scratch = true;
  std::array<bool, 2> is_shared{};
  std::array<int, 3> alignment_bytes{};  // Of A, B and C. It is exact, unless it is 16.

  Shape largest;
  Shape multiple;
  int64_t most_terms = 0;

  /// Whether the shape is within the limits on time and memory.
  bool admits(const Shape& shape) const;
};

int bytes_of(int32_t dtype);
int parts_of(int32_t dtype);
bool is_double(int32_t dtype);
bool is_wide(int32_t dtype);

/// Most variants get an eighth of `most_terms`, the limit on a call's multiplications.
Variant random_variant(const Kind& kind, Way way, int64_t most_terms, Random& random);

/// The variant may not admit these.
Shape random_shape(const Variant& variant, Random& random);
Shape nearby_shape(const Variant& variant, Shape shape, Random& random);

}  // namespace autotune::proof
