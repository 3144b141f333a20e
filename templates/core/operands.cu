// Fills the operands that a candidate is measured on, and checks them afterwards.
#include "ptx/convert.cuh"

enum class Type : i64 { f32, f16, bf16, e4m3 };

/// Equal copies of one operand, each between guard bands. Sizes are in elements.
struct Region {
  void* memory;
  Type type;
  i64 copies;
  i64 copy_stride;
  i64 first;
  i64 count;
  u64 seed;
  i64 is_random;  // Otherwise the operand starts as poison, like its guard bands.
};

struct Findings {
  u64 wrong;
  u64 first_wrong;  // Inverted, so that a maximum finds it and zero means none.
  u64 damaged;
  double squared_error;
  double squared_expected;
};

/// SplitMix64's finaliser.
DEVICE u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

// Rounded steps only, so that the two kernels cannot be contracted differently.
DEVICE float normal(u64 seed, i64 index) {
  const u64 bits = scramble(scramble(seed) + static_cast<u64>(index) * 0x9e3779b97f4a7c15ULL);
  const float radius = __fsqrt_rn(__fmul_rn(-2.0F, logf(static_cast<float>((bits >> 40) + 1) * 0x1p-24F)));
  return __fmul_rn(radius, cospif(static_cast<float>(bits & 0xffffffU) * 0x1p-23F));
}

DEVICE u32 size_of(Type type) { return type == Type::f32 ? 4 : type == Type::e4m3 ? 1 : 2; }

DEVICE u32 encode(Type type, float value) {
  if (type == Type::f32) return __float_as_uint(value);
  if (type == Type::f16) return narrow<f16>(value).bits;
  if (type == Type::bf16) return narrow<bf16>(value).bits;
  const u32 half = narrow<f16>(value / 256.0F).bits;
  return (half >> 8 & 0x80U) | ((half & 0x7fffU) + 64) >> 7;
}

DEVICE float decode(Type type, u32 bits) {
  if (type == Type::f32) return __uint_as_float(bits);
  if (type == Type::f16) return widen(f16{static_cast<u16>(bits)});
  if (type == Type::bf16) return widen(bf16{static_cast<u16>(bits)});
  return widen(e4m3{static_cast<u8>(bits)});
}

DEVICE bool is_inside(const Region& region, i64 index) { return index >= 0 && index < region.count; }

/// Poison is all ones, which is a NaN in every type.
DEVICE u32 initial_bits(const Region& region, i64 index) {
  if (region.is_random != 0 && is_inside(region, index)) return encode(region.type, normal(region.seed, index));
  return ~0U >> (32 - 8 * size_of(region.type));
}

DEVICE u32 read_bits(const Region& region, i64 position) {
  if (size_of(region.type) == 4) return static_cast<const u32*>(region.memory)[position];
  if (size_of(region.type) == 2) return static_cast<const u16*>(region.memory)[position];
  return static_cast<const u8*>(region.memory)[position];
}

DEVICE void write_bits(const Region& region, i64 position, u32 bits) {
  if (size_of(region.type) == 4) {
    static_cast<u32*>(region.memory)[position] = bits;
  } else if (size_of(region.type) == 2) {
    static_cast<u16*>(region.memory)[position] = static_cast<u16>(bits);
  } else {
    static_cast<u8*>(region.memory)[position] = static_cast<u8>(bits);
  }
}

DEVICE i64 first_position() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }
DEVICE i64 position_step() { return i64{gridDim.x} * blockDim.x; }

extern "C" __global__ void fill_operand(Region region) {
  for (i64 position = first_position(); position < region.copy_stride; position += position_step()) {
    const u32 bits = initial_bits(region, position - region.first);
    for (i64 copy = 0; copy < region.copies; ++copy) write_bits(region, copy * region.copy_stride + position, bits);
  }
}

DEVICE double warp_sum(double value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// Compares the first copy with `expected` wherever the reference set `allowed`. Everything else, in every copy, must
/// be as it was filled, except the inside of scratch.
extern "C" __global__ void check_operand(Region region, const double* expected, const float* allowed, i64 is_scratch,
                                         Findings* findings) {
  Findings mine = {};
  for (i64 position = first_position(); position < region.copy_stride; position += position_step()) {
    const i64 index = position - region.first;
    if (is_scratch != 0 && is_inside(region, index)) continue;
    if (allowed != nullptr && is_inside(region, index) && allowed[index] >= 0.0F) {
      const double error = decode(region.type, read_bits(region, position)) - expected[index];
      mine.squared_error += error * error;
      mine.squared_expected += expected[index] * expected[index];
      if (!(fabs(error) <= allowed[index])) {
        ++mine.wrong;
        mine.first_wrong = max(mine.first_wrong, ~static_cast<u64>(index));
      }
    } else {
      const u32 bits = initial_bits(region, index);
      for (i64 copy = 0; copy < region.copies; ++copy) {
        if (read_bits(region, copy * region.copy_stride + position) != bits) ++mine.damaged;
      }
    }
  }
  if (mine.wrong != 0) {
    atomicAdd(&findings->wrong, mine.wrong);
    atomicMax(&findings->first_wrong, mine.first_wrong);
  }
  if (mine.damaged != 0) atomicAdd(&findings->damaged, mine.damaged);
  mine.squared_error = warp_sum(mine.squared_error);
  mine.squared_expected = warp_sum(mine.squared_expected);
  if (allowed != nullptr && threadIdx.x % 32 == 0) {
    atomicAdd(&findings->squared_error, mine.squared_error);
    atomicAdd(&findings->squared_expected, mine.squared_expected);
  }
}
