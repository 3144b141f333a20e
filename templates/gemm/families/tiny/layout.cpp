#include "gemm/families/tiny/layout.hpp"

#include <algorithm>

namespace autotune::gemm::tiny {
namespace {

enum class Role : uint8_t { A, B, C };

/// The element that one lane reads or writes.
struct Touch {
  int64_t matrix = 0;
  int64_t outer = 0;
  int64_t inner = 0;
};

using WarpAccess = std::array<Touch, 32>;

/// A warp's first access in tiles.cuh. The later ones are this one shifted, and have about the same bank conflicts.
WarpAccess first_access(Role role, const Shape& shape, const Tiling& tiling, Tile tiles) {
  WarpAccess access;
  Touch place;  // The lane's product, and its row and column there.
  for (Touch& touch : access) {
    if (tiling.uses_tensor_cores) {
      const int64_t outer = std::min(place.outer, (role == Role::B ? shape.n : shape.m) - 1);
      const int64_t inner =
          role == Role::C ? std::min(2 * place.inner, shape.n - 1) : std::min(place.inner, shape.k - 1);
      touch = {0, outer, inner};
    } else {
      touch = {place.matrix, role == Role::B ? place.inner : place.outer, role == Role::C ? place.inner : 0};
    }
    if (++place.inner < (tiling.uses_tensor_cores ? 4 : tiles.n)) continue;
    place = {place.matrix, place.outer + 1, 0};
    if (!tiling.uses_tensor_cores && place.outer == tiles.m) place = {place.matrix + 1, 0, 0};
  }
  return access;
}

/// Shared memory serves 128 bytes of requests together, in a cycle for each different word that they want of one bank.
int64_t wavefronts_of(const Region& region, const WarpAccess& access) {
  const int64_t word_bytes = std::max<int64_t>(size_of(region.storage.type), 4);
  const auto banks = static_cast<size_t>(128 / word_bytes);
  const int shift = std::countr_zero(static_cast<uint64_t>(word_bytes));
  const Touch steps{region.matrix_pitch(), region.outer_step(), region.inner_step()};
  int64_t total = 0;
  for (size_t first = 0; first < access.size(); first += banks) {
    std::array<std::array<uint32_t, 32>, 32> words;
    std::array<uint8_t, 32> counts{};
    for (const auto& [matrix, outer, inner] : std::span(access).subspan(first, banks)) {
      const auto word =
          static_cast<uint32_t>(matrix * steps.matrix + outer * steps.outer + inner * steps.inner) >> shift;
      const size_t bank = word & (banks - 1);
      if (std::count(words[bank].begin(), words[bank].begin() + counts[bank], word) == 0)
        words[bank][counts[bank]++] = word;
    }
    total += std::ranges::max(counts);
  }
  return total;
}

/// The least padding that has the fewest conflicts, and is under half of a matrix's size. More slows the copies down.
Region padded(const Region& dense, const WarpAccess& access) {
  const Storage& storage = dense.storage;
  const int64_t matrix_bytes = dense.matrix_bytes();
  const bool pads_lines = storage.lines > 1 && storage.line_bytes() % 16 == 0;
  const bool pads_matrices = !dense.is_shared && access.back().matrix > 0 && matrix_bytes % 16 == 0;
  const auto padding_of = [&](const Region& region) {
    return storage.lines * region.line_padding + region.matrix_padding;
  };
  Region best = dense;
  Region other = dense;
  for (other.line_padding = 0; other.line_padding <= (pads_lines ? 32 : 0); other.line_padding += 16) {
    for (const int64_t matrix_padding : {0, 16, 32, 64}) {
      other.matrix_padding = matrix_padding;
      if (best.wavefronts <= ceil_div(size_of(storage.type), 4)) return best;
      if (!other.is_padded() || (matrix_padding > 0 && !pads_matrices) || 2 * padding_of(other) >= matrix_bytes)
        continue;
      other.wavefronts = wavefronts_of(other, access);
      if (std::pair(other.wavefronts, padding_of(other)) < std::pair(best.wavefronts, padding_of(best))) best = other;
    }
  }
  return best;
}

void add_divisor(std::vector<int64_t>& fields, int64_t value) {
  fields.insert(fields.end(), {value, ceil_div(int64_t{1} << 31, value)});
}

}  // namespace

int64_t Region::bytes(int64_t group) const {
  return round_up(is_shared ? storage.lines * line_pitch() : group * matrix_pitch(), 16) + 16;
}

Layout::Layout(const Gemm& gemm, Tiling tiling)
    : shape_(gemm.shape),
      tiling_(tiling),
      tiles_{ceil_div(shape_.m, tiling.tile().m), ceil_div(shape_.n, tiling.tile().n)},
      pointer_bytes_(gemm.has_pointer_arrays ? 3 * 8 : 0),
      regions_{{{gemm.stored_a(), gemm.a.k_major, gemm.a.is_shared},
                {gemm.stored_b(), gemm.b.k_major, gemm.b.is_shared},
                {gemm.stored_c()}}} {
  for (const Role role : {Role::A, Role::B, Role::C}) {
    Region& region = regions_[static_cast<size_t>(role)];
    const WarpAccess access = first_access(role, shape_, tiling, tiles_);
    region.wavefronts = wavefronts_of(region, access);
    // Only an unpadded run can be copied in wide pieces from a misaligned address.
    const bool is_offset = region.storage.alignment < alignment_of(static_cast<uint64_t>(region.storage.line_bytes()));
    if (!is_offset || gemm.has_pointer_arrays) region = padded(region, access);
  }
}

int64_t Layout::shared_bytes(int64_t group) const {
  return a().bytes(group) + b().bytes(group) + c().bytes(group) + group * pointer_bytes_;
}

int64_t Layout::group_within(int64_t bytes) const {
  constexpr int64_t most_rounding = int64_t{3} * 15;
  const int64_t each = a().matrix_pitch() + b().matrix_pitch() + c().matrix_pitch() + pointer_bytes_;
  return std::max<int64_t>((bytes - shared_bytes(0) - most_rounding) / each, 1);
}

std::vector<int64_t> Layout::fields(int64_t threads, int64_t group) const {
  std::vector<int64_t> fields{shape_.m, shape_.n, shape_.k, threads, group, tiles_.m};
  add_divisor(fields, tiles_.n);
  add_divisor(fields, tile_count());
  int64_t start = 0;
  int64_t pointers = shared_bytes(group) - group * pointer_bytes_;
  for (const Region& region : regions_) {
    fields.push_back(start);
    add_divisor(fields, region.storage.line_bytes());
    add_divisor(fields, region.matrix_bytes());
    fields.insert(fields.end(), {region.line_padding, region.matrix_padding, region.matrix_pitch(), region.outer_step(),
                                 region.inner_step(), pointer_bytes_ > 0 ? pointers : 0,
                                 int64_t{region.storage.alignment == best_alignment}});
    start += region.bytes(group);
    pointers += 8 * group;
  }
  return fields;
}

}  // namespace autotune::gemm::tiny
