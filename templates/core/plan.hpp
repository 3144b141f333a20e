#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/element.hpp"
#include "core/kernel.hpp"

namespace autotune {

/// What a call supplies: addresses and scalars, eight bytes each. Narrower values are extended with zeros.
using Slots = std::span<const uint64_t>;

/// A constant plus multiples of slots, such as the bytes from a matrix's address to one of its elements.
struct Offset {
  struct Term {
    size_t slot = 0;
    int64_t factor = 0;
  };

  int64_t constant = 0;
  std::array<Term, 2> terms{};
};

/// An 8-byte kernel argument whose value is resolved at launch.
struct Word {
  enum class From : uint8_t { Constant, Slot, Scratch };

  From from = From::Constant;
  uint64_t value = 0;  // The bits, the slot's index, or an offset into scratch.
  Offset offset{};     // Added to what `from` and `value` give.

  static constexpr Word constant(int64_t value) { return {From::Constant, static_cast<uint64_t>(value)}; }
  static constexpr Word real(double value) { return {From::Constant, std::bit_cast<uint64_t>(value)}; }
  static constexpr Word slot(size_t index) { return {From::Slot, index}; }
  static constexpr Word scratch(int64_t offset) { return {From::Scratch, static_cast<uint64_t>(offset)}; }
};

/// A scalar, or a struct whose fields take eight bytes each.
using Words = std::vector<Word>;

/// A TMA descriptor, by default for a stack of matrices.
struct TensorMap {
  static constexpr size_t most_dimensions = 5;
  using Sizes = std::array<int64_t, most_dimensions>;

  ElementType type = ElementType::F32;
  Word address;
  Sizes extents{};                                // The contiguous dimension first.
  std::array<Word, most_dimensions - 1> strides;  // Of the outer dimensions, in elements.
  Sizes box{};                                    // Those left at 0 are 1.
  bool rounds_to_tf32 = false;                    // TMA rounds f32 to tf32 as it loads.
  size_t rank = 3;
  std::optional<int64_t> swizzle_bytes;  // 0, 32, 64 or 128. Left out: the length of a box's rows.
};

/// A struct of any layout.
struct Packed {
  /// A word that is added into `bytes`, which are 0 there. It must not cross a multiple of eight bytes.
  struct Field {
    int64_t offset = 0;
    Word word;
  };

  std::vector<uint8_t> bytes;
  std::vector<Field> fields;
};

using Argument = std::variant<Words, TensorMap, Packed>;

/// Takes the place of a tensor map that the kernel does not read.
inline Argument unused_map() { return Words(16); }

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;

  int64_t count() const { return x * y * z; }
};

struct Launch {
  Kernel kernel;
  Extent grid;
  Extent block;
  int64_t cluster = 1;  // Blocks along x.
  int64_t shared_bytes = 0;
  /// The kernel loops over its work, so `grid.x` is cut to as many clusters as fit on the device at once.
  bool persistent = false;
  /// The kernel itself waits for the stream's earlier kernels, so it may start before they end (sm_90 and later).
  bool dependent = false;
  std::vector<Argument> arguments;
  size_t name = 0;  // An index into `kernel.names`, if there are any.
  int64_t cluster_y = 1;
  int64_t cluster_z = 1;
  int64_t spare_shared_bytes = 0;  // The part of `shared_bytes` that is unused and only limits occupancy.
  /// The grid and block come from a manifest, which cannot know the kernel's register and static shared memory use, and
  /// which applies any limit on SMs itself.
  bool has_given_geometry = false;
  bool cooperative = false;      // The kernel synchronises its grid, so all blocks must be resident at once.
  bool is_grid_a_bound = false;  // The data decide how many of the grid's blocks have work.

  int64_t cluster_blocks() const { return cluster * cluster_y * cluster_z; }
};

/// A part of scratch that is zeroed before the launches.
struct Clearing {
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// A variable in the first launch's binary, to which a slot's memory is copied before the launches.
struct Symbol {
  size_t name = 0;  // An index into `Kernel::names`.
  size_t slot = 0;
  int64_t bytes = 0;
};

/// Everything that one call does, independent of addresses.
struct Plan {
  std::vector<Launch> launches;
  int64_t scratch_bytes = 0;

  /// Sets aside a part of scratch, aligned to 256 bytes.
  Word reserve_scratch(int64_t bytes);

  /// Puts the word, which must have no offset, wherever the launches use that slot. Only a constant can replace a slot
  /// that is a term of an offset.
  void replace_slot(size_t slot, Word word);

  /// Adds the offset wherever the launches use that slot. Those words must have no offset yet.
  void offset_slot(size_t slot, const Offset& offset);

  /// Runs the other plan's launches after these, in the same scratch unless either plan clears some. The other plan
  /// must have no symbols.
  void append(Plan other);

  /// The index of the launch that the config describes. The others are passes around it.
  size_t main_launch = 0;

  std::string main_kernel_id() const { return launches[main_launch].kernel.id(); }

  std::vector<Clearing> clearings;
  std::vector<Symbol> symbols;

  /// A hash of what verification depends on and a user can edit: inputs, reference, tolerances and constraints.
  std::string conditions;

  std::string hash() const;

  /// Like `hash`, but without `conditions`.
  std::string code_hash() const;
};

}  // namespace autotune
