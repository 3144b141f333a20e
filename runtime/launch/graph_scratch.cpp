#include "launch/graph_scratch.hpp"

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"

namespace autotune {
namespace {

/// Four sizes to a doubling, so that blocks are few and suit other graphs.
int64_t size_class(int64_t bytes) {
  return round_up(bytes,
                  std::max<int64_t>(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4), 1 << 20));
}

using SharedFlag = std::shared_ptr<std::atomic<bool>>;

void CUDA_CB take_back(void* flag) { (*std::unique_ptr<SharedFlag>(static_cast<SharedFlag*>(flag)))->store(false); }

}  // namespace

bool GraphScratch::launch(const PreparedPlan& plan, Slots slots, CUstream stream, const Capture& capture) {
  // Held to the end, so that two threads' launches on one stream cannot mingle in one block.
  const std::lock_guard lock(mutex_);
  const auto last = std::ranges::find_if(
      blocks_, [&](const Block& each) { return *each.is_lent && each.capture == capture.id && each.stream == stream; });
  // A handle does not identify a stream: a new one may get that of one just destroyed, and run beside its work.
  const bool may_share = last != blocks_.end() && last->bytes >= plan.scratch_bytes() &&
                         follows(capture_of(stream).value().ends, last->last_users);
  Block* block = may_share ? &*last : lend(plan.scratch_bytes(), capture.graph);
  if (block == nullptr) return false;
  block->capture = capture.id;
  block->stream = stream;
  block->last_users.clear();
  plan.launch(slots, block->memory.get(), stream);
  const std::span<const CUgraphNode> ends = capture_of(stream).value().ends;
  block->last_users.assign(ends.begin(), ends.end());
  return true;
}

GraphScratch::Block* GraphScratch::lend(int64_t bytes, CUgraph graph) {
  const RelaxedCapture relaxed;
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "find the current context");
  auto best = blocks_.end();
  for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
    const bool serves = !*block->is_lent && block->context == context && block->bytes >= bytes;
    if (serves && (best == blocks_.end() || block->bytes < best->bytes)) best = block;
  }
  if (best == blocks_.end()) {
    Block block{.bytes = size_class(bytes), .context = context};
    const CUresult result = driver().cuMemAlloc(block.memory.out(), static_cast<size_t>(block.bytes));
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "allocate a graph's scratch");
    best = blocks_.insert(blocks_.end(), std::move(block));
  }

  auto flag = std::make_unique<SharedFlag>(best->is_lent);
  CUuserObject loan = nullptr;
  check(driver().cuUserObjectCreate(&loan, flag.get(), take_back, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "tie scratch to a graph");
  (*flag.release())->store(true);
  blocks_.splice(blocks_.begin(), blocks_, best);
  best->capture = 0;
  check(driver().cuGraphRetainUserObject(graph, loan, 1, CU_GRAPH_USER_OBJECT_MOVE), "tie scratch to a graph");
  return &*best;
}

}  // namespace autotune
