#include "proof/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <autotune/autotune.hpp>
#include <span>

#include "cuda/driver.hpp"

namespace autotune::proof {
namespace {

constexpr int guard_bytes = 4096;

int blocks(int size, int block) { return (size + block - 1) / block; }
int rounded_up(int size, int multiple) { return blocks(size, multiple) * multiple; }

Format format_of(int32_t dtype) {
  if (is_double(dtype)) return Format::F64;
  if (dtype == AUTOTUNE_E4M3) return Format::E4m3;
  return dtype == AUTOTUNE_F16 ? Format::F16 : dtype == AUTOTUNE_BF16 ? Format::Bf16 : Format::F32;
}

int size_of(Format format) { return std::array{4, 2, 2, 1, 8, 1, 4, 8}.at(static_cast<size_t>(format)); }

Buffer contiguous(Format format, Content content, int count) {
  return {.format = format,
          .content = content,
          .outer = 1,
          .inner = 1,
          .inner_stride = std::max(count, 1),
          .length = count};
}

/// A stack of matrices as it lies in memory.
struct Stack {
  int matrices;
  int across, along;
  bool is_contiguous_along;
};

class Arranger {
 public:
  Arranger(const Variant& variant, const Shape& shape, const Room& room, Random& random)
      : variant_(variant), kind_(*variant.kind), shape_(shape), room_(room), random_(random) {}

  Call arrange() {
    args_ = variant_.args;
    set_sizes();
    set_scalars();
    add_matrices();
    if (kind_.has_weights()) add_weights();
    if (args_.dtype == AUTOTUNE_E4M3) add_scales();
    if (variant_.has_bias) {
      const int count = (kind_.grouping == Grouping::M ? shape_.count : 1) * shape_.n * job_.parts;
      const int element = bytes_of(args_.out_dtype);
      args_.bias = place(Bias, contiguous(format_of(args_.out_dtype), Content::Values, count), any_offset(element));
    }
    if (kind_.grouping != Grouping::None) {
      call_.groups.along = kind_.grouping == Grouping::M ? AUTOTUNE_ALONG_M : AUTOTUNE_ALONG_K;
      call_.groups.count = job_.groups = shape_.count;
      const Buffer ends = contiguous(Format::Word, Content::Ends, shape_.count);
      call_.groups.ends = static_cast<const int32_t*>(place(Ends, ends, any_offset(4)));
    }
    if (room_.workspace_bytes >= 0) {
      args_.workspace_bytes = static_cast<size_t>(room_.workspace_bytes);
      args_.workspace = place(Workspace, scratch(args_.workspace_bytes), 0);
    }
    const auto dense = [&](int slot, int64_t lines) {
      return static_cast<double*>(as_pointer(room_.memory(slot, lines * shape_.k * job_.parts * 8)));
    };
    job_.dense_a = dense(SlotCount, int64_t{job_.matrices_a} * shape_.m);
    job_.dense_b = dense(SlotCount + 1, int64_t{job_.matrices_b} * shape_.n);
    return call_;
  }

 private:
  static Buffer scratch(size_t bytes) { return contiguous(Format::Byte, Content::Scratch, static_cast<int>(bytes)); }

  int any_offset(int element_bytes) { return variant_.way == Way::BlasLt ? 0 : element_bytes * random_.below(4); }

  void* place(int slot, Buffer buffer, int offset_bytes) {
    const int element = size_of(buffer.format);
    const int guard = room_.has_guard_bands ? guard_bytes : 0;
    const int64_t bytes = 2 * guard + offset_bytes + int64_t{buffer.span()} * element;
    buffer.address = room_.memory(slot, bytes) + static_cast<Address>(guard + offset_bytes);
    buffer.guard_before = (guard + offset_bytes) / element, buffer.guard_after = guard / element;
    job_.buffers[slot] = buffer;
    return as_pointer(buffer.address);
  }

  void set_sizes() {
    const Grouping grouping = job_.grouping = kind_.grouping;
    args_.m = job_.m = shape_.m, args_.n = job_.n = shape_.n, args_.k = job_.k = shape_.k;
    args_.batch = grouping == Grouping::None ? shape_.count : 1;
    job_.matrices_a = grouping != Grouping::None || variant_.is_shared[0] ? 1 : shape_.count;
    job_.matrices_b = grouping == Grouping::K || variant_.is_shared[1] ? 1 : shape_.count;
    job_.matrices_c = grouping == Grouping::M ? 1 : shape_.count;
    job_.parts = parts_of(args_.dtype);
    job_.activation = static_cast<Activation>(args_.activation);
    job_.conjugates_a = args_.trans_a >= AUTOTUNE_OP_C, job_.conjugates_b = args_.trans_b >= AUTOTUNE_OP_C;
  }

  void set_scalars() {
    const auto draw = [&](double(&parts)[2], std::array<float, 2>& single, bool is_zero) {
      const bool is_one = random_.one_in(3);
      for (size_t i = 0; i < static_cast<size_t>(job_.parts) && !is_zero; ++i) {
        const double size = 0.25 + random_.fraction();
        const double value = is_one ? double{i == 0 ? 1.0 : 0.0} : random_.one_in(2) ? size : -size;
        single.at(i) = static_cast<float>(value);
        parts[i] = is_double(args_.dtype) ? value : double{single.at(i)};
      }
    };
    draw(job_.alpha, call_.single_alpha, !variant_.has_terms);
    draw(job_.beta, call_.single_beta, !variant_.reads_c);
  }

  /// Sets the operand's leading dimension and stride, and returns its address.
  void* add_matrix(int slot, const Stack& stack, Strides& strides, int64_t& leading_field, int64_t& stride_field) {
    const int32_t dtype = slot == C ? args_.out_dtype : args_.dtype;
    const int element = bytes_of(dtype);
    const int alignment = variant_.alignment_bytes.at(static_cast<size_t>(slot));
    const int step = kind_.form == Form::Manifest ? 1 : alignment / element;
    const auto padded = [&](int size) {
      return rounded_up(size, step) + (kind_.form != Form::Manifest && random_.one_in(2) ? step * random_.up_to(3) : 0);
    };
    const int lines = stack.is_contiguous_along ? stack.across : stack.along;
    const int length = stack.is_contiguous_along ? stack.along : stack.across;
    // As attention heads lie.
    const bool is_side_by_side = stack.matrices > 1 && !is_drop_in(variant_.way) && random_.one_in(6);
    int leading = padded(length);
    const int stride = stack.matrices == 1 ? 0 : is_side_by_side ? leading : padded(lines * leading);
    if (is_side_by_side) leading = padded(stack.matrices * stride);
    int offset = alignment * random_.below(4);
    if (alignment < 16 && (offset | (leading | stride) * element) % (2 * alignment) == 0) offset += alignment;
    if (kind_.form == Form::Manifest || (variant_.way == Way::BlasLt && alignment == 16)) offset = 0;

    strides = {stride, stack.is_contiguous_along ? leading : 1, stack.is_contiguous_along ? 1 : leading};
    leading_field = leading, stride_field = stride;
    const int parts = job_.parts;
    Buffer buffer{.format = format_of(dtype),
                  .content = slot == C ? Content::Results : Content::Values,
                  .outer = stack.matrices,
                  .outer_stride = stride * parts,
                  .inner = lines,
                  .inner_stride = leading * parts,
                  .length = length * parts};
    if (is_side_by_side) std::swap(buffer.outer, buffer.inner), std::swap(buffer.outer_stride, buffer.inner_stride);
    void* address = place(slot, buffer, offset);
    if (args_.pointer_arrays == 0) return address;
    return place(ArrayA + slot, contiguous(Format::Pointer, Content::Pointers, shape_.count), any_offset(8));
  }

  void add_matrices() {
    const bool is_row_major = args_.order == AUTOTUNE_ROW_MAJOR;
    const auto transposes = [](int32_t operation) { return operation == AUTOTUNE_OP_T || operation == AUTOTUNE_OP_C; };
    args_.a = add_matrix(A, {job_.matrices_a, shape_.m, shape_.k, transposes(args_.trans_a) != is_row_major}, job_.a,
                         args_.lda, args_.stride_a);
    if (!kind_.has_weights()) {
      args_.b = add_matrix(B, {job_.matrices_b, shape_.n, shape_.k, transposes(args_.trans_b) == is_row_major}, job_.b,
                           args_.ldb, args_.stride_b);
    }
    args_.c =
        add_matrix(C, {job_.matrices_c, shape_.m, job_.c_columns(), is_row_major}, job_.c, args_.ldc, args_.stride_c);
  }

  void add_weights() {
    autotune_checkpoint& checkpoint = call_.checkpoint = variant_.checkpoint;
    const auto [m, n, k, count] = shape_;
    checkpoint.n = n, checkpoint.k = k, checkpoint.count = count;
    const auto layout = job_.checkpoint = static_cast<Checkpoint>(checkpoint.layout + 1);
    const int scale_k = static_cast<int>(checkpoint.scale_k), scale_n = static_cast<int>(checkpoint.scale_n);
    const int along = blocks(k, scale_k), across = blocks(n, scale_n);
    const bool is_k_outer = layout >= Checkpoint::Gptq && layout <= Checkpoint::Awq;
    job_.scaling_b = {scale_n, scale_k, {across * along, is_k_outer ? 1 : along, is_k_outer ? across : 1}};

    const int words = layout == Checkpoint::Awq ? k * blocks(n, 8) : n * blocks(k, 8);
    Buffer values = contiguous(Format::Word, Content::Bits, count * words);
    Buffer scales = contiguous(format_of(checkpoint.scale_dtype), Content::Scales, count * across * along);
    if (layout == Checkpoint::Fp8) values = contiguous(Format::E4m3, Content::Values, count * n * k);
    if (layout == Checkpoint::Mxfp4) {
      values = contiguous(Format::Byte, Content::Bits, count * n * k / 2);
      scales = contiguous(Format::Byte, Content::Exponents, scales.length);
    }
    checkpoint.values = place(B, values, any_offset(size_of(values.format)));
    checkpoint.scales = place(ScaleB, scales, any_offset(size_of(scales.format)));
    if (variant_.has_zero_points) {
      const Buffer zeros = contiguous(Format::Word, Content::Bits, count * blocks(n, 8) * along);
      checkpoint.zero_points = place(Zeros, zeros, any_offset(4));
    }
    const ReorderedWeights weights = reordered(checkpoint);
    args_.weights = weights.format;
    args_.b = place(Reordered, scratch(weights.bytes), any_offset(16));
  }

  const float* add_scale(int slot, int32_t mode, int size, int matrices, Scaling& scaling) {
    const bool is_lt = variant_.way == Way::BlasLt;
    if (mode == AUTOTUNE_SCALING_TENSOR && random_.one_in(4)) return nullptr;
    scaling.across = mode == AUTOTUNE_SCALING_TENSOR ? size : mode == AUTOTUNE_SCALING_128X128 ? 128 : 1;
    scaling.along = mode >= AUTOTUNE_SCALING_1X128 ? 128 : shape_.k;
    const int across = blocks(size, scaling.across), along = blocks(shape_.k, scaling.along);
    // cuBLASLt prescribes the layouts.
    const bool is_contiguous_along = is_lt ? mode == AUTOTUNE_SCALING_128X128 : random_.one_in(2);
    const int lines = is_contiguous_along ? across : along, length = is_contiguous_along ? along : across;
    const int leading = is_lt ? rounded_up(length, 4) : length + random_.pick({0, 0, 1, 4});
    const int stride = matrices == 1 ? 0 : lines * leading + random_.below(2);
    scaling.strides = {stride, is_contiguous_along ? leading : 1, is_contiguous_along ? 1 : leading};
    const Buffer buffer{.format = Format::F32,
                        .content = Content::Scales,
                        .outer = matrices,
                        .outer_stride = stride,
                        .inner = lines,
                        .inner_stride = leading,
                        .length = length};
    return static_cast<const float*>(place(slot, buffer, any_offset(4)));
  }

  void add_scales() {
    args_.scale_a = add_scale(ScaleA, args_.scaling_a, shape_.m, 1, job_.scaling_a);
    const int groups = kind_.grouping == Grouping::M ? shape_.count : 1;
    args_.scale_b = add_scale(ScaleB, args_.scaling_b, shape_.n, groups, job_.scaling_b);
    const Strides &a = job_.scaling_a.strides, &b = job_.scaling_b.strides;
    args_.scale_a_stride_m = a.across, args_.scale_a_stride_k = a.along;
    args_.scale_b_stride_n = b.across, args_.scale_b_stride_k = b.along;
    call_.groups.scale_b_stride = b.matrix;
  }

  const Variant& variant_;
  const Kind& kind_;
  const Shape& shape_;
  const Room& room_;
  Random& random_;
  Call call_;
  autotune_gemm_args& args_ = call_.args;
  Job& job_ = call_.job;
};

/// Any sizes; most groups empty; rows past the last end; or ends that decrease or overshoot.
void draw_ends(Job& job, Random& random) {
  const int size = job.grouping == Grouping::M ? job.m : job.k;
  const std::span ends(job.ends, static_cast<size_t>(job.groups));
  const int routing = random.below(6);
  for (int& end : ends) end = routing == 0 ? random.pick({0, size / 3, size}) : random.below(size + 1);
  std::ranges::sort(ends);
  if (routing != 1) ends.back() = size;
  for (int& end : ends) end += routing == 2 ? random.pick({0, 0, 0, 0, 0, -size / 3, -size - 1, size / 9, 1 << 30}) : 0;
}

/// The bound of docs/accuracy.md. Sums of small integers are exact in every kernel, so only the epilogue's roundings
/// are allowed for them, and a single lost term shows in a result that is wide enough.
double bound_of(const Call& call) {
  const autotune_gemm_args& args = call.args;
  const double unit = is_double(args.dtype) ? 0x1p-53 : 0x1p-24;
  if (call.job.distribution == Distribution::Integers) return 16 * unit;
  double bound = (16 + 2 * call.job.k * call.job.parts) * unit;
  if (args.math == AUTOTUNE_MATH_TF32) bound += 0x1p-9;
  // A quarter of what is promised, which only inputs that are made for it come near.
  if (args.dtype == AUTOTUNE_E4M3) bound += 0x1p-8;
  if (args.weights.code == AUTOTUNE_WEIGHTS_INT4 && args.weights.scale_dtype == args.dtype)
    bound += args.dtype == AUTOTUNE_F16 ? 0x1p-11 : 0x1p-8;
  return bound;
}

}  // namespace

autotune_gemm_args Call::arguments() const {
  autotune_gemm_args all = args;
  if (!is_wide(args.dtype)) {
    all.alpha = single_alpha[0], all.beta = single_beta[0];
  } else if (is_double(args.dtype)) {
    all.alpha_pointer = job.alpha, all.beta_pointer = job.beta;
  } else {
    all.alpha_pointer = single_alpha.data(), all.beta_pointer = single_beta.data();
  }
  return all;
}

std::string Call::describe() const {
  std::string text = fmt::format(
      "m={} n={} k={} batch={} dtype={} out_dtype={} math={} order={} trans_a={} trans_b={} activation={} lda={} "
      "ldb={} ldc={} stride_a={} stride_b={} stride_c={} alpha=({}) beta=({}) a={} b={} c={} bias={} "
      "pointer_arrays={} workspace={} workspace_bytes={}",
      args.m, args.n, args.k, args.batch, args.dtype, args.out_dtype, args.math, args.order, args.trans_a, args.trans_b,
      args.activation, args.lda, args.ldb, args.ldc, args.stride_a, args.stride_b, args.stride_c,
      fmt::join(job.alpha, ","), fmt::join(job.beta, ","), args.a, args.b, args.c, args.bias, args.pointer_arrays,
      args.workspace, args.workspace_bytes);
  if (args.dtype == AUTOTUNE_E4M3) {
    text += fmt::format(" scalings={},{} scales={},{} scale_strides={},{},{},{}", args.scaling_a, args.scaling_b,
                        fmt::ptr(args.scale_a), fmt::ptr(args.scale_b), args.scale_a_stride_m, args.scale_a_stride_k,
                        args.scale_b_stride_n, args.scale_b_stride_k);
  }
  if (job.checkpoint != Checkpoint::None) {
    text += fmt::format(" checkpoint={} scale_dtype={} scale_k={} scale_n={} zero_points={}", checkpoint.layout,
                        checkpoint.scale_dtype, checkpoint.scale_k, checkpoint.scale_n, checkpoint.zero_points);
  }
  if (job.grouping != Grouping::None)
    text += fmt::format(" along={} ends={}", groups.along, fmt::join(job.ends, job.ends + job.groups, ","));
  return text;
}

Call random_call(const Variant& variant, const Shape& shape, const Room& room, Random& random) {
  return Arranger(variant, shape, room, random).arrange();
}

void draw_data(Call& call, Random& random) {
  using enum Distribution;
  call.job.seed = random.bits();
  call.job.distribution = random.pick({Signed, Signed, Signed, Positive, Spread, Sparse, Integers, Integers});
  call.job.subnormal_slot = call.job.distribution == Integers ? random.pick<int>({-1, -1, A, B}) : -1;
  call.job.bound = bound_of(call);
  if (call.job.grouping != Grouping::None) draw_ends(call.job, random);
}

}  // namespace autotune::proof
