// The kernels before and after each call. The reference sums in FP64, or for f64 and c128 in pairs of doubles.
#include "data.cuh"

namespace autotune::proof {

template <class Visit>
void for_each_index(int count, Visit visit) {
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  for (int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count; i += threads) visit(i);
}

/// Visits every buffer's elements, gaps and guard bands, but of scratch only the guard bands.
template <class Visit>
void for_each_place(const Job& job, Visit visit) {
#pragma unroll 1
  for (int slot = 0; slot < SlotCount; ++slot) {
    const Buffer& buffer = job.buffers[slot];
    if (buffer.address == 0) continue;
    const int skipped = buffer.content == Content::Scratch ? buffer.span() : 0;
    for_each_index(buffer.guard_before + buffer.span() - skipped + buffer.guard_after,
                   [&](int i) { visit(slot, i - buffer.guard_before + (i < buffer.guard_before ? 0 : skipped)); });
  }
}

template <class Access>
void access_element(const Buffer& buffer, int index, Access access) {
  const int bytes = bytes_of(buffer.format);
  if (bytes == 1) access(reinterpret_cast<unsigned char*>(buffer.address)[index]);
  if (bytes == 2) access(reinterpret_cast<unsigned short*>(buffer.address)[index]);
  if (bytes == 4) access(reinterpret_cast<unsigned*>(buffer.address)[index]);
  if (bytes == 8) access(reinterpret_cast<Bits*>(buffer.address)[index]);
}

inline Bits load(const Buffer& buffer, int index) {
  Bits bits = 0;
  access_element(buffer, index, [&](auto stored) { bits = stored; });
  return bits;
}

inline void make_dense(const Job& job, int slot, int matrices, int width, double* dense) {
  for_each_index(matrices * job.k * width, [&](int i) {
    const Position at{i / width / job.k, i % width, i / width % job.k};
    for (int part = 0; part < job.parts; ++part) dense[i * job.parts + part] = operand(job, slot, at, part);
  });
}

/// A sum of products as `high + low`, and the sum of their magnitudes.
struct Sum {
  double high = 0;
  double low = 0;
  double magnitude = 0;

  template <bool is_compensated>
  void add(double x, double y) {
    magnitude = fma(fabs(x), fabs(y), magnitude);
    if constexpr (is_compensated) {
      // The intrinsics keep the compiler from fusing these, which would lose the rounding errors that they recover.
      const double product = __dmul_rn(x, y);
      const double total = __dadd_rn(high, product);
      const double taken = total - high;
      low += (high - (total - taken)) + (product - taken) + fma(x, y, -product);
      high = total;
    } else {
      high = fma(x, y, high);
    }
  }

  void add_times(double factor, const Sum& other) {
    const double before = magnitude;
    add<true>(factor, other.high);
    low += factor * other.low;
    magnitude = before + fabs(factor) * other.magnitude;
  }
};

/// A complex number's parts, or the two factors of a gate.
struct Pair {
  Sum first, second;
};

/// The part of the operands that one result depends on.
struct Terms {
  int matrix_a, matrix_b;
  int begin, end;
  int group;  // Of a row, or -1 past the last end. 0 without groups along M.
};

inline Terms terms_of(const Job& job, int matrix, int row) {
  if (job.grouping == Grouping::None) return {matrix % job.matrices_a, matrix % job.matrices_b, 0, job.k, 0};
  for (int group = 0, begin = 0; group < job.groups; ++group) {
    const int end = min(max(job.ends[group], begin), job.grouping == Grouping::M ? job.m : job.k);
    if (job.grouping == Grouping::K && group == matrix) return {0, 0, begin, end, 0};
    if (job.grouping == Grouping::M && row < end) return {0, group, 0, job.k, group};
    begin = end;
  }
  return {0, 0, 0, 0, -1};
}

template <bool is_compensated>
Pair multiply(const Job& job, const Terms& terms, int row, int column) {
  const int a_step = job.m * job.parts;
  const int b_step = job.n * job.parts;
  const double* a = job.dense_a + terms.matrix_a * job.k * a_step + row * job.parts;
  const double* b = job.dense_b + terms.matrix_b * job.k * b_step + column * job.parts;
  Pair sums;
  if (job.parts == 2) {
#pragma unroll 4
    for (int k = terms.begin; k < terms.end; ++k) {
      sums.first.add<is_compensated>(a[k * a_step], b[k * b_step]);
      sums.first.add<is_compensated>(-a[k * a_step + 1], b[k * b_step + 1]);
      sums.second.add<is_compensated>(a[k * a_step], b[k * b_step + 1]);
      sums.second.add<is_compensated>(a[k * a_step + 1], b[k * b_step]);
    }
    return sums;
  }
  const auto dot = [&](const double* line) {
    Sum sum;
#pragma unroll 8
    for (int k = terms.begin; k < terms.end; ++k) sum.add<is_compensated>(a[k * a_step], line[k * b_step]);
    return sum;
  };
  return {dot(b), job.is_gated() ? dot(b + job.c_columns()) : Sum()};
}

/// alpha * sums + beta * C + bias, for the element of C whose first part has this index.
inline Pair add_epilogue_terms(const Job& job, const Pair& sums, int index, int group, int column) {
  const auto scale_into = [](Pair& total, const double(&factor)[2], const Pair& value) {
    total.first.add_times(factor[0], value.first);
    total.first.add_times(-factor[1], value.second);
    total.second.add_times(factor[0], value.second);
    total.second.add_times(factor[1], value.first);
  };
  const auto stored = [&](int slot, int first, int to_second) {
    const double x = element(job, slot, first);
    const double y = to_second == 0 ? 0 : element(job, slot, first + to_second);
    return Pair{{x, 0, fabs(x)}, {y, 0, fabs(y)}};
  };
  Pair total;
  scale_into(total, job.alpha, sums);
  if (job.reads_c()) scale_into(total, job.beta, stored(C, index, job.parts - 1));
  if (job.buffers[Bias].address != 0 && group >= 0) {
    const int to_second = job.is_gated() ? job.c_columns() : job.parts - 1;
    scale_into(total, {1, 0}, stored(Bias, (group * job.n + column) * job.parts, to_second));
  }
  return total;
}

struct Expected {
  double high, low;
  double allowed;  // Before the rounding to C's type.
};

inline Expected activated(const Job& job, const Sum& sum) {
  const double x = sum.high + sum.low;
  const double allowed = job.bound * sum.magnitude;
  if (job.activation == Activation::None) return {sum.high, sum.low, allowed};
  if (job.activation == Activation::Relu) return x > 0 ? Expected{sum.high, sum.low, allowed} : Expected{0, 0, allowed};
  const bool is_silu = job.activation == Activation::Silu || job.activation == Activation::Swiglu;
  const double root_of_two_over_pi = 0.7978845608028654;
  const double exponent = is_silu ? x : 2 * root_of_two_over_pi * (x + 0.044715 * x * x * x);
  const double steepest_slope = 1.13;
  return {x / (1 + exp(-exponent)), 0, steepest_slope * allowed};
}

inline Expected gated(const Job& job, const Pair& total) {
  const Expected gate = activated(job, total.first);
  const double factor = total.second.high + total.second.low;
  const double allowed = job.bound * total.second.magnitude;
  return {gate.high * factor, 0, gate.allowed * (fabs(factor) + allowed) + fabs(gate.high) * allowed};
}

/// The most that rounding a number of this size to the format changes it. f32 and bf16 may underflow to 0.
inline double rounding_error(Format format, double size) {
  if (format == Format::F64) return size * 0x1p-53;
  if (format == Format::F16) return fmax(size * 0x1p-11, 0x1p-25);
  return fmax(size * (format == Format::Bf16 ? 0x1p-8 : 0x1p-24), 0x1p-126);
}

inline void report(const Job& job, Findings& findings, int slot, int index, Position at, double found,
                   const Expected& expected) {
  if (atomicAdd(&findings.faults, 1ULL) != 0) return;
  findings.number = job.number, findings.slot = slot, findings.index = index;
  findings.matrix = at.matrix, findings.row = at.across, findings.column = at.along;
  findings.found = found, findings.expected = expected.high + expected.low, findings.allowed = expected.allowed;
}

inline void compare(const Job& job, Findings& findings, int index, Position at, const Expected& expected) {
  const Format format = job.buffers[C].format;
  const double found = decode(format, load(job.buffers[C], index));
  const double largest = fabs(expected.high + expected.low) + expected.allowed;
  const bool may_overflow = format == Format::F16 && largest >= 65520;
  if (may_overflow && isinf(found) && (found > 0) == (expected.high > 0)) return;

  const double rounding = rounding_error(format, largest);
  const double excess = fabs(found - expected.high - expected.low) - rounding;
  if (excess <= 0) return;
  // NaN fails this too.
  if (!(excess <= expected.allowed))
    return report(job, findings, C, index, at, found, {expected.high, expected.low, expected.allowed + rounding});
  const unsigned share = __float_as_uint(static_cast<float>(excess / expected.allowed));
  unsigned& worst = findings.worst[static_cast<int>(job.distribution)];
  if (share > worst) atomicMax(&worst, share);
}

inline void check_result(const Job& job, Findings& findings, Position at) {
  const Terms terms = terms_of(job, at.matrix, at.across);
  const Pair sums = job.buffers[C].format == Format::F64 ? multiply<true>(job, terms, at.across, at.along)
                                                         : multiply<false>(job, terms, at.across, at.along);
  const int index = at.index(job.c) * job.parts;
  const Pair total = add_epilogue_terms(job, sums, index, terms.group, at.along);
  compare(job, findings, index, at, job.is_gated() ? gated(job, total) : activated(job, total.first));
  if (job.parts == 2) compare(job, findings, index + 1, at, activated(job, total.second));
}

__global__ void proof_fill(const __grid_constant__ Job job, Findings* /*findings*/) {
  for_each_place(job, [&](int slot, int index) {
    const Bits bits = initial_bits(job, slot, index);
    access_element(job.buffers[slot], index, [&](auto& stored) { stored = bits; });
  });
  make_dense(job, A, job.matrices_a, job.m, job.dense_a);
  make_dense(job, B, job.matrices_b, job.n, job.dense_b);
}

__global__ void proof_check(const __grid_constant__ Job job, Findings* findings) {
  if (blockIdx.x == 0 && threadIdx.x == 0) ++findings->calls;
  for_each_place(job, [&](int slot, int index) {
    if (slot == C && is_element(job.buffers[C], index)) return;
    const Bits found = load(job.buffers[slot], index);
    const Bits expected = initial_bits(job, slot, index);
    if (found != expected)
      report(job, *findings, slot, index, {-1, -1, -1}, static_cast<double>(found), {static_cast<double>(expected)});
  });

  const int down = (job.m - 1) / tile_side + 1;
  const int across = (job.c_columns() - 1) / tile_side + 1;
  for_each_index(job.matrices_c * down * across * tile_side * tile_side, [&](int i) {
    const int tile = i / (tile_side * tile_side);
    const Position at{tile / across / down, tile / across % down * tile_side + i / tile_side % tile_side,
                      tile % across * tile_side + i % tile_side};
    if (at.across < job.m && at.along < job.c_columns()) check_result(job, *findings, at);
  });
}

}  // namespace autotune::proof
