// One thread for each element of a scaled, quantized, gated or grouped product. Types and layouts are read at run
// time, so one binary serves every such product on any GPU, slowly.
#include "gemm/linear/device/weight_layout.cuh"
#include "ptx/convert.cuh"

// direct.cpp passes the host's enums as integers, so these must have the same values.
enum class Type : i64 { f32, f16, bf16, e4m3, e8m0 = 9 };
enum class Sharing : i64 { none, tensor, row, row_block, block };
enum class Code : i64 { none, int4, mxfp4, e4m3 };
enum class Grouping : i64 { none, m, k };
enum class Bias : i64 { none, column, row };
enum class Activation : i64 { none, relu, gelu, silu, swiglu, geglu };

struct Matrix {
  void* data;
  i64 leading, group_stride;
};

/// In the order of `product_words` in gemm/linear/family.cpp.
struct Product {
  i64 m, n, k, groups;
  Matrix a, b, c;
  alignas(8) float alpha;
  alignas(8) float beta;
  const void* bias;
  const float *scale_a, *scale_b;
  i64 a_scale_line, a_scale_k, b_scale_line, b_scale_k, b_scale_group;
  const int* ends;
};

struct Form {
  Type in, out;
  i64 a_is_k_major, b_is_k_major;
  Sharing a_sharing, b_sharing;
  Grouping grouping;
  Bias bias;
  Activation activation;
  Code code;
  Type scale_type;
  i64 group_k, unit_bytes, zeros_at;  // `zeros_at` is 0 without zero points.
};

DEVICE float read(const void* data, Type type, i64 index) {
  if (type == Type::f32) return static_cast<const f32*>(data)[index];
  if (type == Type::f16) return widen(static_cast<const f16*>(data)[index]);
  if (type == Type::bf16) return widen(static_cast<const bf16*>(data)[index]);
  return type == Type::e4m3 ? widen(static_cast<const e4m3*>(data)[index]) : widen(static_cast<const u8*>(data)[index]);
}

DEVICE void write(void* data, Type type, i64 index, float value) {
  if (type == Type::f32) static_cast<f32*>(data)[index] = value;
  if (type == Type::f16) static_cast<f16*>(data)[index] = narrow<f16>(value);
  if (type == Type::bf16) static_cast<bf16*>(data)[index] = narrow<bf16>(value);
}

DEVICE float quantized_weight(const Product& product, const Form& form, i64 group, i64 column, i64 k) {
  const u8* unit = static_cast<const u8*>(product.b.data) +
                   unit_index(product.n, product.k, group, column, k / unit_k) * form.unit_bytes;
  const int bits = form.code == Code::e4m3 ? 8 : 4;
  const int row = static_cast<int>(column % unit_rows);
  const int in_unit = static_cast<int>(k % unit_k);
  const int bit = value_bit(bits, row, in_unit);
  const int value = unit[bit / 8] >> bit % 8 & ((1 << bits) - 1);
  const int nth_scale = scale_index(row, in_unit / static_cast<int>(form.group_k));
  const float scale = read(unit + unit_rows * unit_k * bits / 8, form.scale_type, nth_scale);
  if (form.code == Code::e4m3) return scale * widen(e4m3{static_cast<u8>(value)});
  // MXFP4's values are e2m1. Placing their bits in an e4m3, whose exponent bias is 6 larger, divides them by 64.
  if (form.code == Code::mxfp4) return scale * (64 * widen(e4m3{static_cast<u8>((value & 8) << 4 | (value & 7) << 2)}));
  return scale * static_cast<float>(value - (form.zeros_at > 0 ? unit[form.zeros_at + nth_scale] : 8));
}

DEVICE float scale_of(const float* scales, Sharing sharing, i64 first, i64 line, i64 line_stride, i64 k, i64 k_stride) {
  if (sharing == Sharing::none || scales == nullptr) return 1.0F;
  return scales[first + (sharing == Sharing::block ? line / 128 : line) * line_stride + k / 128 * k_stride];
}

/// Sums 128 terms at a time, which share their scales.
DEVICE float dot(const Product& p, const Form& form, i64 group, i64 row, i64 column, i64 begin, i64 end) {
  const i64 b_first = form.grouping == Grouping::m ? group * p.b.group_stride : 0;
  float sum = 0;
#pragma unroll 1
  for (i64 first = begin; first < end; first += 128) {
    float partial = 0;
#pragma unroll 1
    for (i64 k = first; k < min(first + 128, end); ++k) {
      const i64 in_a = form.a_is_k_major != 0 ? row * p.a.leading + k : k * p.a.leading + row;
      const i64 in_b = form.b_is_k_major != 0 ? column * p.b.leading + k : k * p.b.leading + column;
      const float weight = form.code == Code::none ? read(p.b.data, form.in, b_first + in_b)
                                                   : quantized_weight(p, form, group, column, k);
      partial = fmaf(read(p.a.data, form.in, in_a), weight, partial);
    }
    const float factor =
        scale_of(p.scale_a, form.a_sharing, 0, row, p.a_scale_line, first, p.a_scale_k) *
        scale_of(p.scale_b, form.b_sharing, group * p.b_scale_group, column, p.b_scale_line, first, p.b_scale_k);
    sum = fmaf(partial, factor, sum);
  }
  return sum;
}

DEVICE float activate(Activation activation, float x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::relu) return x < 0 ? 0 : x;
  const bool is_gelu = activation == Activation::gelu || activation == Activation::geglu;
  return x / (1 + expf(-x * (is_gelu ? fmaf(x * x, 0.0713548163F, 1.5957691216F) : 1)));
}

extern "C" __global__ void __launch_bounds__(256) linear_direct(const Product p, const Form form) {
  const int halves = form.activation >= Activation::swiglu ? 2 : 1;
  const i64 columns = p.n / halves;
  const i64 count = (form.grouping == Grouping::k ? p.groups : 1) * p.m * columns;
#pragma unroll 1
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += i64{gridDim.x} * blockDim.x) {
    const i64 column = index % columns;
    const i64 row = index / columns % p.m;
    const i64 matrix = index / columns / p.m;
    i64 group = 0;
    i64 begin = 0;
    i64 end = p.k;
    if (form.grouping == Grouping::m) {
      while (group < p.groups && p.ends[group] <= row) ++group;
    } else if (form.grouping == Grouping::k) {
      for (; group < matrix; ++group) begin = max(begin, i64{p.ends[group]});
      end = min(end, i64{p.ends[group]});
    }

    const i64 at = matrix * p.c.group_stride + row * p.c.leading + column;
    float result = 0;
#pragma unroll 1
    for (int half = 0; half < halves; ++half) {
      const i64 weight = column + half * columns;
      float value = group < p.groups && begin < end ? p.alpha * dot(p, form, group, row, weight, begin, end) : 0;
      if (group < p.groups && form.bias != Bias::none)
        value += read(p.bias, form.out, form.bias == Bias::row ? row : group * p.n + weight);
      if (p.beta != 0) value = fmaf(p.beta, read(p.c.data, form.out, at), value);
      result = half == 0 ? activate(form.activation, value) : result * value;
    }
    write(p.c.data, form.out, at, result);
  }
}
