// The C API's descriptions of quantized weights. Whatever reads one throws a BadInput failure that names the field.
#pragma once

#include <autotune/autotune.h>

#include "gemm/linear/checkpoint.hpp"

namespace autotune {

gemm::WeightFormat read_weight_format(const autotune_weight_format& given);
autotune_weight_format to_weight_format(const gemm::WeightFormat& format);

/// Of the pointers, only whether `zero_points` is null matters.
gemm::Checkpoint read_checkpoint(const autotune_checkpoint& given);

using ReorderSlots = std::array<uint64_t, gemm::Checkpoint::TensorCount>;

/// Requires that `read_checkpoint` accepts the checkpoint.
ReorderSlots reorder_slots(const autotune_checkpoint& given, void* weights);

}  // namespace autotune
