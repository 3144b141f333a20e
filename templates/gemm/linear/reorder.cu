// Copies a checkpoint's quantized weights, scales and zero points into units. A block makes one unit at a time.
#include "gemm/linear/device/weight_layout.cuh"
#include "ptx/convert.cuh"

enum class Layout : i64 { compressed_tensors, gptq, gptq_v2, awq, mxfp4, fp8 };
enum class Type : i64 { f32, f16, bf16 };

struct Tensors {
  const void* values;
  const void* scales;
  const u32* zeros;
};

struct Source {
  Layout layout;
  Type scale_type;
  i64 n, k;
  i64 scale_k, scale_n;

  /// Whether the tensors have a row for each input or group of inputs, rather than for each output.
  DEVICE bool is_by_input() const { return layout >= Layout::gptq && layout <= Layout::awq; }
  DEVICE i64 k_groups() const { return ceil_div(k, scale_k); }
};

struct Target {
  i64 units, unit_bytes, value_bytes, group_k, scale_bytes, has_zeros;
};

/// AWQ puts a word's even columns in its low half, and the odd ones in its high half.
DEVICE u32 nibble(u32 word, Layout layout, i64 nth) {
  return word >> 4 * (layout == Layout::awq ? nth % 8 / 2 + nth % 2 * 4 : nth % 8) & 15;
}

DEVICE u32 value_at(const Tensors& tensors, const Source& from, i64 expert, i64 row, i64 k) {
  const auto* words = static_cast<const u32*>(tensors.values);
  const auto* bytes = static_cast<const u8*>(tensors.values);
  const i64 line = expert * from.n + row;
  const i64 k_words = ceil_div<i64>(from.k, 8);
  switch (from.layout) {
    case Layout::compressed_tensors:
      return nibble(words[line * k_words + k / 8], from.layout, k);
    case Layout::awq:
      return nibble(words[(expert * from.k + k) * ceil_div<i64>(from.n, 8) + row / 8], from.layout, row);
    case Layout::mxfp4:
      return nibble(bytes[(line * from.k + k) / 2], from.layout, k % 2);
    case Layout::fp8:
      return bytes[line * from.k + k];
    default:
      return nibble(words[(expert * k_words + k / 8) * from.n + row], from.layout, k);
  }
}

DEVICE u32 zero_at(const Tensors& tensors, const Source& from, i64 expert, i64 row, i64 k_group) {
  const i64 n_words = ceil_div<i64>(from.n, 8);
  const i64 index = from.is_by_input() ? (expert * from.k_groups() + k_group) * n_words + row / 8
                                       : (expert * n_words + row / 8) * from.k_groups() + k_group;
  return (nibble(tensors.zeros[index], from.layout, row) + u32{from.layout == Layout::gptq}) % 16;
}

/// In the type that the units have. FP8's become f32.
DEVICE u32 scale_bits(const Tensors& tensors, const Source& from, i64 expert, i64 row, i64 k_group) {
  const i64 index = from.is_by_input()
                        ? (expert * from.k_groups() + k_group) * from.n + row
                        : (expert * ceil_div(from.n, from.scale_n) + row / from.scale_n) * from.k_groups() + k_group;
  if (from.layout == Layout::mxfp4) return static_cast<const u8*>(tensors.scales)[index];
  if (from.scale_type == Type::f32) return static_cast<const u32*>(tensors.scales)[index];
  const u16 bits = static_cast<const u16*>(tensors.scales)[index];
  if (from.layout != Layout::fp8) return bits;
  return __float_as_uint(from.scale_type == Type::f16 ? widen(f16{bits}) : widen(bf16{bits}));
}

/// Whatever pads a unit is 0. The kernels multiply it by zeros, or drop its results.
extern "C" __global__ void __launch_bounds__(256) reorder_weights(Tensors tensors, Source from, Target to, u8* units) {
  __shared__ u32 values[unit_rows * unit_k / 4];
  __shared__ u32 rows_with_nan;
  const int value_bits = from.layout == Layout::fp8 ? 8 : 4;
  const int thread = static_cast<int>(threadIdx.x);
  const i64 k_blocks = ceil_div<i64>(from.k, unit_k);
  const i64 slabs = ceil_div<i64>(from.n, slab_rows);
  for (i64 index = blockIdx.x; index < to.units; index += gridDim.x) {
    const i64 slab = index / 4 / k_blocks;
    const i64 expert = slab / slabs;
    const i64 first_row = slab % slabs * slab_rows + index % 4 * unit_rows;
    const i64 first_k = index / 4 % k_blocks * unit_k;
    u8* unit = units + index * to.unit_bytes;

    values[thread] = values[thread + 256] = 0;
    if (thread == 0) rows_with_nan = 0;
    __syncthreads();
    for (int i = thread; i < unit_rows * unit_k; i += 256) {
      const int row = from.is_by_input() ? i % unit_rows : i / unit_k;
      const int k = from.is_by_input() ? i / unit_rows : i % unit_k;
      if (first_row + row >= from.n || first_k + k >= from.k) continue;
      const u32 value = value_at(tensors, from, expert, first_row + row, first_k + k);
      const int bit = value_bit(value_bits, row, k);
      atomicOr(&values[bit / 32], value << bit % 32);
      if (value % 128 == 127) atomicOr(&rows_with_nan, 1U << row);
    }
    __syncthreads();
    for (int i = thread; i < to.value_bytes / 4; i += 256) reinterpret_cast<u32*>(unit)[i] = values[i];

    const i64 scale_count = unit_k / to.group_k * unit_rows;
    if (thread < scale_count) {
      const int row = thread % unit_rows;
      const i64 k = first_k + thread / unit_rows * to.group_k;
      const bool is_inside = first_row + row < from.n && k < from.k;
      u32 bits = is_inside ? scale_bits(tensors, from, expert, first_row + row, k / from.scale_k) : 0;
      // The kernels would read e4m3's NaN as a number. A NaN scale gives the result that it should.
      if ((rows_with_nan >> row & 1) != 0) bits = ~0U;
      const int nth = scale_index(row, thread / unit_rows);
      for (int i = 0; i < to.scale_bytes; ++i)
        unit[to.value_bytes + nth * to.scale_bytes + i] = static_cast<u8>(bits >> 8 * i);
      if (to.has_zeros != 0) {
        unit[to.value_bytes + scale_count * to.scale_bytes + nth] =
            static_cast<u8>(is_inside ? zero_at(tensors, from, expert, first_row + row, k / from.scale_k) : 0);
      }
    }
    __syncthreads();
  }
}
