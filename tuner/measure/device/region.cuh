// The layout and initial values of a test operand. The kernels that use it have a file each, to compile in parallel.
#pragma once

#include "ptx/convert.cuh"

enum class Type : i64 { f32, f16, bf16, e4m3, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };
enum class Start : i64 { poison, normal, uniform, sequence, file };

/// Equal copies of one operand, each between guard bands of poison. Sizes are in elements.
struct Region {
  void* memory;
  Type type;
  i64 copies;
  i64 copy_stride;
  i64 first;
  i64 count;
  u64 seed;
  Start start;
  double low;
  double high;
  const void* file;
  /// 0: all ones. 1: it varies from place to place. 2: as 1, with an integer's lowest bit flipped. 3: as 1, but the
  /// same throughout the inside, so that it can be sorted.
  i64 poison_kind;
};

struct alignas(16) Piece {
  u64 low, high;
};

/// SplitMix64's finaliser.
DEVICE u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

DEVICE u64 random_bits(u64 seed, i64 index) {
  return scramble(scramble(seed) + static_cast<u64>(index) * 0x9e3779b97f4a7c15ULL);
}

// Explicitly rounded operations keep FMA contraction from differing between filling and checking.
DEVICE float normal(u64 bits) {
  const float radius = __fsqrt_rn(__fmul_rn(-2.0F, logf(static_cast<float>((bits >> 40) + 1) * 0x1p-24F)));
  return __fmul_rn(radius, cospif(static_cast<float>(bits & 0xffffffU) * 0x1p-23F));
}

DEVICE bool is_integer(Type type) { return type >= Type::i8; }

DEVICE u32 size_of(Type type) {
  if (type == Type::f32 || type == Type::i32 || type == Type::u32) return 4;
  if (type == Type::f64 || type == Type::i64 || type == Type::u64) return 8;
  return type == Type::e4m3 || type == Type::i8 || type == Type::u8 || type == Type::boolean ? 1 : 2;
}

DEVICE u64 cut_to(Type type, u64 bits) { return bits & ~0ULL >> (64 - 8 * size_of(type)); }

DEVICE bool is_inside(const Region& region, i64 index) { return index >= 0 && index < region.count; }

/// All ones is a NaN in every floating-point type. A user's kernel may copy one guard band onto another, so its poison
/// varies by position. Those NaNs are signalling, which arithmetic neither produces nor preserves.
DEVICE u64 poison(const Region& region, i64 index) {
  const Type type = region.type;
  if (region.poison_kind == 0) return cut_to(type, ~0ULL);
  const i64 place = region.poison_kind == 3 && is_inside(region, index) ? 0 : index;
  const u64 bits = cut_to(type, random_bits(~region.seed, place));
  if (is_integer(type)) return (bits | 1ULL << (8 * size_of(type) - 1)) ^ (region.poison_kind == 2);
  if (type == Type::e4m3) return bits | 0x7fU;
  const u32 fraction = type == Type::f64 ? 52 : type == Type::f32 ? 23 : type == Type::f16 ? 10 : 7;
  const u64 quiet = 1ULL << (fraction - 1);
  return cut_to(type, ~0ULL << fraction | (bits & (quiet - 1)) | 1);
}

DEVICE u64 encode(Type type, float value) {
  if (type == Type::f32) return __float_as_uint(value);
  if (type == Type::f64) return static_cast<u64>(__double_as_longlong(value));
  if (type == Type::f16) return narrow<f16>(value).bits;
  if (type == Type::bf16) return narrow<bf16>(value).bits;
  const u32 half = narrow<f16>(value / 256.0F).bits;
  return (half >> 8 & 0x80U) | ((half & 0x7fffU) + 64) >> 7;
}

DEVICE u64 encode(Type type, double value) {
  if (is_integer(type)) return cut_to(type, static_cast<u64>(static_cast<i64>(value)));
  return type == Type::f64 ? static_cast<u64>(__double_as_longlong(value)) : encode(type, static_cast<float>(value));
}

DEVICE double decode(Type type, u64 bits) {
  if (type == Type::f32) return __uint_as_float(static_cast<u32>(bits));
  if (type == Type::f16) return widen(f16{static_cast<u16>(bits)});
  if (type == Type::bf16) return widen(bf16{static_cast<u16>(bits)});
  if (type == Type::e4m3) return widen(e4m3{static_cast<u8>(bits)});
  if (type == Type::f64) return __longlong_as_double(static_cast<i64>(bits));
  if (type >= Type::u8) return static_cast<double>(bits);
  const u32 spare = 64 - 8 * size_of(type);
  return static_cast<double>(static_cast<i64>(bits << spare) >> spare);
}

DEVICE u64 read_bits(const void* memory, Type type, i64 position) {
  if (size_of(type) == 4) return static_cast<const u32*>(memory)[position];
  if (size_of(type) == 2) return static_cast<const u16*>(memory)[position];
  if (size_of(type) == 8) return static_cast<const u64*>(memory)[position];
  return static_cast<const u8*>(memory)[position];
}

DEVICE u64 read_bits(const Region& region, i64 position) { return read_bits(region.memory, region.type, position); }

DEVICE void write_bits(const Region& region, i64 position, u64 bits) {
  if (size_of(region.type) == 4) {
    static_cast<u32*>(region.memory)[position] = static_cast<u32>(bits);
  } else if (size_of(region.type) == 2) {
    static_cast<u16*>(region.memory)[position] = static_cast<u16>(bits);
  } else if (size_of(region.type) == 8) {
    static_cast<u64*>(region.memory)[position] = bits;
  } else {
    static_cast<u8*>(region.memory)[position] = static_cast<u8>(bits);
  }
}

DEVICE u64 initial_bits(const Region& region, i64 index) {
  const Type type = region.type;
  if (region.start == Start::poison || !is_inside(region, index)) return poison(region, index);
  if (region.start == Start::file) return read_bits(region.file, type, index);
  const u64 bits = region.start == Start::sequence ? static_cast<u64>(index) : random_bits(region.seed, index);
  if (region.start == Start::normal) return encode(type, normal(bits));
  const double width = region.high - region.low;
  if (region.start == Start::uniform && !is_integer(type)) {
    // 23 bits, so that rounding to f32 does not turn a value from 0 to 1 into 1.
    return encode(type, __fma_rn(static_cast<double>(bits >> 41) * 0x1p-23, width, region.low));
  }
  return encode(type, region.low + static_cast<double>(bits % larger(static_cast<u64>(width), 1ULL)));
}

DEVICE i64 first_position() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }
DEVICE i64 position_step() { return i64{gridDim.x} * blockDim.x; }

DEVICE bool is_poison(const Region& region, i64 index, u64 bits) {
  return region.start == Start::poison && bits == poison(region, index);
}
