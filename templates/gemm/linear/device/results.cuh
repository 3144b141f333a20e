// The epilogue for a warp's strip of sums: scales that do not vary along K, alpha, bias, beta, activation and gate.
#pragma once

#include "gemm/device/unroll.cuh"
#include "gemm/linear/device/jobs.cuh"

/// A strip has 16 lines of sums, as the tensor cores leave them: columns of C if `swapped`, and otherwise tokens. Of
/// every 8 along a line, a lane holds an adjacent pair in line lane / 4, and then the same pair 8 lines on.
template <bool swapped>
class StripResults {
 public:
  /// The strip's first sum is that of this token and column.
  DEVICE StripResults(const Product& product, const Job& job, int token, int column)
      : product_(product), job_(job), common_(product.epilogue.alpha) {
    const Epilogue& epilogue = product.epilogue;
    token_ = token + (swapped ? lane_index() % 4 * 2 : lane_index() / 4);
    column_ = column + (swapped ? lane_index() / 4 : lane_index() % 4 * 2);
    c_ = epilogue.at(
        Place<i64>{grouping == Grouping::k ? job.group : 0, swapped ? column_ : token_, swapped ? token_ : column_});
    group_ = grouping == Grouping::m ? min(job.group, static_cast<int>(product.shape.batch) - 1) : 0;
    if (token_sharing == Sharing::tensor && epilogue.scale_a != nullptr) common_ *= *epilogue.scale_a;
    if (weight_sharing == Sharing::tensor && epilogue.scale_b != nullptr)
      common_ *= *product.weight_scale(group_, 0, 0);
  }

  /// The results of this lane's four sums from `first` on. `seconds` are those of B's second half, if there is a gate.
  template <int count>
  DEVICE Vector<float, 4> four(int first, const float (&sums)[count], const float (&seconds)[count]) const {
    Vector<float, 4> results;
#pragma unroll
    for (int i = first; i < first + 4; ++i) {
      float value = scaled(i, sums[i], 0);
      if (c_is_read && is_inside(i)) value = fmaf(product_.epilogue.beta, widen(*place(i)), value);
      results.at[i - first] = is_gated ? activate(value) * scaled(i, seconds[i], 1) : activate(value);
    }
    return results;
  }

  template <int count>
  DEVICE void store(const float (&sums)[count], const float (&seconds)[count]) const {
    unrolled<count, 4>([&](auto first) {
      const Vector<float, 4> results = four(first, sums, seconds);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (is_inside(first + i)) write(place(first + i), results.at[i]);
      }
    });
  }

  /// Any `threads` threads call this before a tile's main loop, so that its epilogue does not wait for memory.
  static DEVICE void prefetch(const Product& product, const Job& job, int columns, int thread, int threads) {
    if (job.depth == 0) return;
#pragma unroll 1
    for (int i = thread; (has_token_factor || bias_kind == Bias::row) && i < job.tokens; i += threads) {
      if (has_token_factor && product.epilogue.scale_a != nullptr)
        prefetch_to_l1(product.token_scale(job.first_token + i, 0));
      if (bias_kind == Bias::row) prefetch_to_l1(product.epilogue.bias + job.first_token + i);
    }
#pragma unroll 1
    for (int i = thread; (has_weight_factor || bias_kind == Bias::column) && i < columns * halves; i += threads) {
      const int column = weight_column(product, job.first_column + i % columns, i / columns);
      if (has_weight_factor && product.epilogue.scale_b != nullptr)
        prefetch_to_l1(product.weight_scale(job.group, column, 0));
      if (bias_kind == Bias::column) prefetch_to_l1(product.epilogue.bias + job.group * product.shape.n + column);
    }
  }

 private:
  static constexpr bool has_token_factor = token_sharing == Sharing::tensor || token_sharing == Sharing::row;
  static constexpr bool has_weight_factor = weight_sharing == Sharing::tensor || weight_sharing == Sharing::row;

  static DEVICE int weight_column(const Product& product, int column, int half) {
    return min(column, product.c_columns() - 1) + half * product.c_columns();
  }

  static DEVICE constexpr int tokens_on(int i) { return swapped ? i / 4 * 8 + i % 2 : i / 2 % 2 * 8; }
  static DEVICE constexpr int columns_on(int i) { return swapped ? i / 2 % 2 * 8 : i / 4 * 8 + i % 2; }

  DEVICE bool is_inside(int i) const {
    return tokens_on(i) < job_.first_token + job_.tokens - token_ && columns_on(i) < product_.c_columns() - column_;
  }

  DEVICE Out* place(int i) const { return c_ + tokens_on(i) * product_.epilogue.leading + columns_on(i); }

  static DEVICE void write(f32* place, float value) { *place = value; }
  template <class T>
  static DEVICE void write(T* place, float value) {
    place->bits = static_cast<u16>(narrow_pair<T>(value, 0));  // One instruction, where `narrow` takes six for bf16.
  }

  /// Indices beyond C are clamped. The rows past the last group have no scales and no bias.
  DEVICE float scaled(int i, float sum, int half) const {
    const int token = min(token_ + tokens_on(i), job_.first_token + job_.tokens - 1);
    const int weight = weight_column(product_, column_ + columns_on(i), half);
    const float of_token = token_sharing == Sharing::row ? *product_.token_scale(token, 0) : 1.0F;
    const float of_weight = weight_sharing == Sharing::row ? *product_.weight_scale(group_, weight, 0) : 1.0F;
    const float factor = swapped ? common_ * of_weight * of_token : common_ * of_token * of_weight;
    const Out* bias = product_.epilogue.bias + (bias_kind == Bias::row ? token : group_ * product_.shape.n + weight);
    const float value = bias_kind == Bias::none ? sum * factor : fmaf(sum, factor, widen(*bias));
    constexpr bool may_differ = grouping == Grouping::m && (bias_kind != Bias::none || sizeof(InA) == 1);
    return may_differ && job_.depth == 0 ? 0.0F : value;
  }

  const Product& product_;
  const Job& job_;
  float common_;  // Alpha, and the scales of whole operands.
  int group_;
  // The token, column and address in C of the lane's first sum.
  int token_;
  int column_;
  Out* c_;
};
