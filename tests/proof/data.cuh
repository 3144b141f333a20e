// The contents of a call's buffers, and the operands that they stand for. Nothing here reads memory, so a call that
// damages its inputs cannot change the reference.
#pragma once

#include "job.hpp"

namespace autotune::proof {

using Bits = unsigned long long;

/// SplitMix64.
inline Bits random_bits(const Job& job, int slot, int index) {
  Bits x = job.seed + (static_cast<Bits>(slot) << 32 | static_cast<unsigned>(index)) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

inline int bytes_of(Format format) {
  if (format == Format::F64 || format == Format::Pointer) return 8;
  if (format == Format::F32 || format == Format::Word) return 4;
  return format == Format::F16 || format == Format::Bf16 ? 2 : 1;
}

inline double power_of_two(int exponent) { return __longlong_as_double(static_cast<long long>(1023 + exponent) << 52); }

/// Cuts off the digits that the format lacks. Scaling by the difference of the exponents' biases turns a narrow
/// format's subnormal numbers into those of f32.
inline Bits encode(Format format, double value) {
  if (format == Format::F64) return static_cast<Bits>(__double_as_longlong(value));
  const auto single = static_cast<float>(value);
  const unsigned sign = __float_as_uint(single) >> 31;
  if (format == Format::F16) return sign << 15 | __float_as_uint(fabsf(single) * 0x1p-112F) >> 13;
  if (format == Format::E4m3) return sign << 7 | __float_as_uint(fabsf(single) * 0x1p-120F) >> 20;
  return __float_as_uint(single) >> (format == Format::Bf16 ? 16 : 0);
}

/// No result is e4m3, so its NaN is left out.
inline double decode(Format format, Bits bits) {
  if (format == Format::F64) return __longlong_as_double(static_cast<long long>(bits));
  const auto word = static_cast<unsigned>(bits);
  if (format == Format::E4m3) return __uint_as_float(word >> 7 << 31 | (word & 0x7f) << 20) * 0x1p120F;
  if (format != Format::F16) return __uint_as_float(format == Format::Bf16 ? word << 16 : word);
  const unsigned not_finite = (word & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  return __uint_as_float(word >> 15 << 31 | not_finite | (word & 0x7fff) << 13) * 0x1p112F;
}

/// From 0 up to 1, with all of a double's digits.
inline double fraction_of(Bits random) { return static_cast<double>(random >> 11) * 0x1p-53; }

inline double random_value(Distribution distribution, Format format, Bits random) {
  const int choice = static_cast<int>(random >> 1 & 1023);
  const double positive = fraction_of(random);
  const double value = (random & 1) != 0 ? -positive : positive;
  // 40 binades are more than split's three f16 products, or its int8 products, accept.
  const int binades = format == Format::E4m3 ? 8 : format == Format::F16 ? 16 : 40;
  if (distribution == Distribution::Positive) return positive;
  if (distribution == Distribution::Spread) return value * power_of_two(2 - choice % binades);
  if (distribution == Distribution::Sparse) return choice < 64 ? value : 0;
  return distribution == Distribution::Integers ? choice % 7 - 3 : value;
}

/// The bits of an element that is no gap and no guard band.
inline Bits element_bits(const Job& job, int slot, int index) {
  const Buffer& buffer = job.buffers[slot];
  const Bits random = random_bits(job, slot, index);
  if (buffer.content == Content::Ends) return static_cast<unsigned>(job.ends[index]);
  if (buffer.content == Content::Exponents) return 122 + (random & 3);
  if (buffer.content == Content::Bits) return random >> (64 - 8 * bytes_of(buffer.format));
  if (buffer.content == Content::Scales) {
    const double digits = job.distribution == Distribution::Integers ? 1 : 1 + fraction_of(random);
    return encode(buffer.format, digits * power_of_two(static_cast<int>(random & 3) - 4));
  }
  if (buffer.content == Content::Pointers) {
    const int operand = slot - ArrayA;
    const int stride = (operand == A ? job.a : operand == B ? job.b : job.c).matrix * job.parts;
    const Buffer& target = job.buffers[operand];
    // Backwards, so that a kernel which steps from the first pointer fails.
    return target.address + static_cast<Bits>(buffer.length - 1 - index) * stride * bytes_of(target.format);
  }
  const double value = random_value(job.distribution, buffer.format, random);
  if (buffer.format != Format::F16 && buffer.format != Format::E4m3) return encode(buffer.format, value);
  // Tensor cores align a subnormal input as if it were the smallest normal one, so beside it other terms lose more
  // digits than the bound allows. Subnormal numbers therefore appear only where sums are exact.
  const bool is_f16 = buffer.format == Format::F16;
  if (slot == job.subnormal_slot) return encode(buffer.format, value * (is_f16 ? 0x1p-24 : 0x1p-9));
  return encode(buffer.format, fabs(value) < (is_f16 ? 0x1p-14 : 0x1p-6) ? 0 : value);
}

inline double element(const Job& job, int slot, int index) {
  return decode(job.buffers[slot].format, element_bits(job, slot, index));
}

inline bool is_element(const Buffer& buffer, int index) {
  if (index < 0 || index >= buffer.span()) return false;
  const int rest = buffer.outer > 1 ? index % buffer.outer_stride : index;
  return rest / buffer.inner_stride < buffer.inner && rest % buffer.inner_stride < buffer.length;
}

/// What any place from the first guard band to the last holds before the call. All ones are NaN in every format.
inline Bits initial_bits(const Job& job, int slot, int index) {
  const Buffer& buffer = job.buffers[slot];
  const Bits ones = ~Bits{0} >> (64 - 8 * bytes_of(buffer.format));
  const bool is_inside = is_element(buffer, index);
  if (buffer.content == Content::Scratch) return random_bits(job, slot, index) & ones;
  if (buffer.content != Content::Results) return is_inside ? element_bits(job, slot, index) : ones;
  if (!is_inside) return encode(buffer.format, 1 + fraction_of(random_bits(job, slot, index)));
  return job.reads_c() ? element_bits(job, slot, index) : ones;
}

struct Position {
  int matrix, across, along;

  int index(const Strides& strides) const {
    return matrix * strides.matrix + across * strides.across + along * strides.along;
  }
};

inline int nibble(const Job& job, int slot, int index, int place) {
  return static_cast<int>(element_bits(job, slot, index) >> 4 * place & 15);
}

inline int words_for(int nibbles) { return (nibbles + 7) / 8; }

/// The nibble of its word in which AWQ keeps a column.
inline int awq_place(int column) { return column % 8 / 2 + column % 2 * 4; }

inline int int4_code(const Job& job, Position at) {
  const auto [expert, column, k] = at;
  if (job.checkpoint == Checkpoint::CompressedTensors)
    return nibble(job, B, (expert * job.n + column) * words_for(job.k) + k / 8, k % 8);
  if (job.checkpoint == Checkpoint::Awq)
    return nibble(job, B, (expert * job.k + k) * words_for(job.n) + column / 8, awq_place(column));
  return nibble(job, B, (expert * words_for(job.k) + k / 8) * job.n + column, k % 8);
}

inline int zero_point(const Job& job, Position at) {
  if (job.buffers[Zeros].address == 0) return 8;
  const auto [expert, column, k] = at;
  const int groups = (job.k - 1) / job.scaling_b.along + 1;
  const int group = k / job.scaling_b.along;
  if (job.checkpoint == Checkpoint::CompressedTensors)
    return nibble(job, Zeros, (expert * words_for(job.n) + column / 8) * groups + group, column % 8);
  const int word = (expert * groups + group) * words_for(job.n) + column / 8;
  if (job.checkpoint == Checkpoint::Awq) return nibble(job, Zeros, word, awq_place(column));
  return (nibble(job, Zeros, word, column % 8) + (job.checkpoint == Checkpoint::Gptq ? 1 : 0)) % 16;
}

/// A weight before it is scaled.
inline double weight(const Job& job, Position at) {
  const int index = (at.matrix * job.n + at.across) * job.k + at.along;
  if (job.checkpoint == Checkpoint::Fp8) return element(job, B, index);
  if (job.checkpoint != Checkpoint::Mxfp4) return int4_code(job, at) - zero_point(job, at);
  const int code = nibble(job, B, index / 2, index % 2);
  const int halves = 0xc8643210 >> 4 * (code % 8) & 15;  // e2m1 has 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
  return (code < 8 ? 0.5 : -0.5) * halves;
}

inline double scale(const Job& job, int slot, const Scaling& scaling, Position at) {
  if (job.buffers[slot].address == 0) return 1;
  const int index = Position{at.matrix, at.across / scaling.across, at.along / scaling.along}.index(scaling.strides);
  if (job.buffers[slot].content != Content::Exponents) return element(job, slot, index);
  return power_of_two(static_cast<int>(element_bits(job, slot, index)) - 127);
}

/// A part of an element of op(A) or op(B). A double holds it exactly.
inline double operand(const Job& job, int slot, Position at, int part) {
  const bool is_a = slot == A;
  const double stored = !is_a && job.checkpoint != Checkpoint::None
                            ? weight(job, at)
                            : element(job, slot, at.index(is_a ? job.a : job.b) * job.parts + part);
  const bool is_negated = part == 1 && (is_a ? job.conjugates_a : job.conjugates_b);
  return (is_negated ? -stored : stored) * scale(job, is_a ? ScaleA : ScaleB, is_a ? job.scaling_a : job.scaling_b, at);
}

}  // namespace autotune::proof
