// Hands a cluster the numbers of its work items.
#pragma once

#include "gemm/linear/hopper/stages.cuh"

/// Without a counter, the clusters take the items in turn. With one, a cluster takes the next item when it is free,
/// which evens out tiles of different sizes, and starts the tiles that share an operand while L2 still holds it.
/// Only the producer's warp uses this class, and all its lanes must.
class Items {
 public:
  DEVICE Items(Shared& shared, u32* counter) : shared_(shared), counter_(counter) {}

  DEVICE u32 current() const { return item_; }
  DEVICE void advance() { item_ = gridDim.x / Tile::Cluster::size + (counter_ == nullptr ? item_ : take_ticket()); }

  /// The first block waits for the last acknowledgement, since an arrival that finds its block gone faults.
  DEVICE void drain() const {
    if (Tile::Cluster::n > 1 && Tile::Cluster::rank().n == 0) shared_.ticket_passed.wait(parity_ ^ 1);
  }

 private:
  /// The first block of a pair takes the ticket and sends it to the second, which acknowledges it. All lanes wait,
  /// since a loop in a single lane would keep the producer out of the uniform registers.
  DEVICE u32 take_ticket() {
    const bool is_first = Tile::Cluster::rank().n == 0;
    u32 ticket = 0;
    if (is_first && elect_one()) ticket = atomicAdd(counter_, 1);
    ticket = __reduce_max_sync(~0U, ticket);
    if constexpr (Tile::Cluster::n > 1) {
      Barrier& passed = shared_.ticket_passed;
      if (!is_first && elect_one()) passed.arrive_expecting(sizeof shared_.ticket);
      passed.wait(parity_ ^ u32{is_first});
      parity_ ^= 1;
      ticket = __shfl_sync(~0U, is_first ? ticket : __float_as_uint(shared_.ticket.at[0]), 0);
      const float message[4] = {__uint_as_float(ticket)};
      if (is_first && elect_one()) send_to_block(1, shared_.ticket, message, passed);
      if (!is_first && elect_one()) passed.arrive_in_block(0);
      __syncwarp();
    }
    return ticket;
  }

  Shared& shared_;
  u32* counter_;
  u32 item_ = blockIdx.x / Tile::Cluster::size;
  u32 parity_ = 0;
};
