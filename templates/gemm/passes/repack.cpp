#include "gemm/passes/repack.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace autotune::gemm {
namespace {

constexpr int64_t repack_threads = 256;
constexpr int64_t square_side = 64;
constexpr std::array<const char*, 3> mode_names{"none", "copy", "transpose"};

class Job {
 public:
  Job(const Gemm& gemm, Storage storage, Repack mode)
      : storage_(storage),
        mode_(mode),
        is_shared_(storage.matrices < gemm.shape.batch),
        element_bytes_(size_of(storage.type)) {}

  /// Enough blocks that none has to loop.
  int64_t blocks() const {
    if (mode_ == Repack::None) return 0;
    if (mode_ == Repack::Copy) {
      return ceil_div(storage_.matrices * storage_.lines * ceil_div(storage_.length * element_bytes_, 16),
                      repack_threads);
    }
    return storage_.matrices * ceil_div(storage_.lines, square_side) * ceil_div(storage_.length, square_side);
  }

  int64_t bytes() const { return mode_ == Repack::None ? 0 : storage_.matrices * matrix() * element_bytes_; }

  Location reserve(Plan& plan, const Location& source) const {
    if (mode_ == Repack::None) return source;
    return {plan.reserve_scratch(bytes()), Word::constant(leading()), Word::constant(is_shared_ ? 0 : matrix())};
  }

  Words words(const Location& source, const Location& copy) const {
    Words words = source.words();
    words.insert(words.end(), {copy.address, copy.leading, copy.batch_stride, Word::constant(storage_.matrices),
                               Word::constant(storage_.lines), Word::constant(storage_.length)});
    return words;
  }

 private:
  Storage copy() const { return mode_ == Repack::Transpose ? Storage{storage_.length, storage_.lines} : storage_; }
  int64_t leading() const {
    const bool is_short = copy().length * element_bytes_ < shortest_padded_line;
    return round_up(copy().length, (is_short ? best_alignment : repacked_alignment) / element_bytes_);
  }
  int64_t matrix() const { return copy().lines * leading(); }

  Storage storage_;
  Repack mode_;
  bool is_shared_;
  int64_t element_bytes_;
};

}  // namespace

Objection why_not_repacked(const Gemm& gemm, Repacks repacks) {
  const int64_t blocks =
      std::max(Job(gemm, gemm.stored_a(), repacks.a).blocks(), Job(gemm, gemm.stored_b(), repacks.b).blocks());
  return blocks > (int64_t{1} << 31) / repack_threads ? Objection("an operand is too large to repack") : std::nullopt;
}

Inputs add_repack(Plan& plan, const Gemm& gemm, const DeviceFacts& device, Repacks repacks) {
  const Job a(gemm, gemm.stored_a(), repacks.a);
  const Job b(gemm, gemm.stored_b(), repacks.b);
  Inputs copies{a.reserve(plan, given_a), b.reserve(plan, given_b)};

  Launch& launch = plan.launches.emplace_back();
  launch.kernel = {built_in_program("gemm/passes/repack.cu"),
                   "repack_operands",
                   {{"THREADS", repack_threads},
                    {"A_BITS", fmt::format("u{}", 8 * size_of(gemm.a.type))},
                    {"B_BITS", fmt::format("u{}", 8 * size_of(gemm.b.type))},
                    {"A_MODE", mode_names[static_cast<size_t>(repacks.a)]},
                    {"B_MODE", mode_names[static_cast<size_t>(repacks.b)]}},
                   architecture_name(device)};
  launch.grid.x = std::max(a.blocks(), b.blocks());
  launch.block.x = repack_threads;
  launch.dependent = device.overlaps_kernels();
  launch.arguments = {a.words(given_a, copies.a), b.words(given_b, copies.b)};
  return copies;
}

Cost repack_cost(const Gemm& gemm, const DeviceFacts& device, Repacks repacks) {
  if (!repacks.any()) return {};
  const int64_t bytes = Job(gemm, gemm.stored_a(), repacks.a).bytes() + Job(gemm, gemm.stored_b(), repacks.b).bytes();
  return {.pass_launches = Seconds(1.4e-6), .pass_traffic = device.transfer_time(2.3 * static_cast<double>(bytes))};
}

}  // namespace autotune::gemm
