// One call, both as autotune's arguments and as a job for the proof's kernels.
#pragma once

#include <functional>
#include <string>

#include "proof/variant.hpp"

namespace autotune::proof {

struct Call {
  autotune_gemm_args args = AUTOTUNE_GEMM_INIT;  // Use `arguments`, which adds the scalars.
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;
  autotune_checkpoint checkpoint = AUTOTUNE_CHECKPOINT_INIT;
  Job job{};
  std::array<float, 2> single_alpha{}, single_beta{};

  /// The result points into this object.
  autotune_gemm_args arguments() const;
  const autotune_groups* groups_or_null() const { return job.grouping == Grouping::None ? nullptr : &groups; }
  std::string describe() const;
};

/// The slots after the job's own hold its dense operands.
inline constexpr int memory_count = SlotCount + 2;

/// Gives a slot's memory, aligned to 256 bytes.
using MemorySource = std::function<Address(int slot, int64_t bytes)>;

struct Room {
  MemorySource memory;
  int64_t workspace_bytes = -1;  // Negative if the library provides the scratch.
  bool has_guard_bands = true;
};

/// Draws the leading dimensions, strides, offsets and scalars. The problem that autotune sees depends on none of them.
Call random_call(const Variant& variant, const Shape& shape, const Room& room, Random& random);

/// Draws the contents of all buffers, the groups' ends among them, and sets the bound that goes with them.
void draw_data(Call& call, Random& random);

}  // namespace autotune::proof
