// The kernels' tile schedule, compiled for the host and given the words that a plan passes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "gemm/passes/k_partition.hpp"
#include "support/kernel_side.hpp"

// NOLINTBEGIN: what a kernel's options would define.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-function"
#define A_TYPE bf16
#define B_TYPE bf16
#define OUT_TYPE bf16
#define A_K_MAJOR 1
#define B_K_MAJOR 1
#define A_SCALING none
#define B_SCALING none
#define DIVIDES_K 1
namespace kernel_side {
#include "gemm/device/schedule.cuh"
}  // namespace kernel_side
#pragma GCC diagnostic pop
// NOLINTEND

namespace autotune::test {
namespace {

TEST(Schedule, VisitsEveryStepOfEveryTileOnce) {
  constexpr int height = 64;
  constexpr int width = 40;
  constexpr int step_k = 32;
  for (const gemm::Shape shape : {gemm::Shape{1, 1, 200}, {64, 4000, 130}, {1000, 333, 257, 3}, {70000, 41, 128, 2}}) {
    for (const gemm::Raster raster : {gemm::Raster{false, 1}, {false, 8}, {true, 4}, {true, 16}}) {
      for (const int64_t splits : {int64_t{1}, int64_t{3}, gemm::stream_k}) {
        const gemm::KPartition partition(shape, {{height, width}, step_k, 7, raster}, splits);
        if (partition.why_invalid()) continue;
        std::vector<uint64_t> words;
        for (const Word& word : partition.schedule({})) words.push_back(word.value);
        kernel_side::Schedule schedule{};
        ASSERT_EQ(sizeof schedule, words.size() * 8);
        std::memcpy(&schedule, words.data(), sizeof schedule);

        std::map<std::array<int64_t, 4>, int> visits;
        for (uint32_t item = 0; item < schedule.items(); ++item) {
          schedule.each_work<height, width, step_k>(item, {shape.m, shape.n, shape.k, shape.batch}, [&](auto work) {
            for (int k = work.first_k; k < work.first_k + work.depth; k += step_k)
              ++visits[{work.tile.batch, work.tile.row, work.tile.column, k}];
            return true;
          });
        }
        const auto is_once_inside = [&](const auto& visit) {
          const auto& [batch, row, column, k] = visit.first;
          return visit.second == 1 && batch < shape.batch && row < shape.m && column < shape.n && k < shape.k;
        };
        EXPECT_TRUE(std::ranges::all_of(visits, is_once_inside)) << shape.m << " " << raster.band << " " << splits;
        EXPECT_EQ(std::ssize(visits), gemm::tile_count(shape, {height, width}) * ceil_div(shape.k, step_k));
      }
    }
  }
}

}  // namespace
}  // namespace autotune::test
