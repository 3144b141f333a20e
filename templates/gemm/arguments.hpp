// The host's side of gemm/device/: the macros and argument structs that all families share.
#pragma once

#include "gemm/gemm.hpp"

namespace autotune::gemm {

/// Where the matrices of an operand are: the call's own, or a copy in scratch.
struct Location {
  Word address;
  Word leading;
  Word batch_stride;

  [[nodiscard]] Words words() const { return {address, leading, batch_stride}; }
};

inline constexpr Location given_a{Word::slot(AddressA), Word::slot(LeadingA), Word::slot(StrideA)};
inline constexpr Location given_b{Word::slot(AddressB), Word::slot(LeadingB), Word::slot(StrideB)};
inline constexpr Location given_c{Word::slot(AddressC), Word::slot(LeadingC), Word::slot(StrideC)};

/// A kernel that includes epilogue.cuh, with the problem's macros added to its own.
Kernel make_kernel(const Gemm& gemm, std::string architecture, std::string_view path, std::string entry,
                   Settings macros);

Words shape_words(const Shape& shape);
Words epilogue_words();

struct Tile {
  int64_t m = 0;
  int64_t n = 0;
};

/// Which way consecutive tiles go, and how many tiles wide their band is.
struct Raster {
  bool along_m = false;
  int64_t band = 8;
};

int64_t tile_count(const Shape& shape, Tile tile);
Words schedule_words(const Shape& shape, Tile tile, Raster raster);

/// Tiled kernels count rows, columns, k and tiles in 32 bits, and their loops run at least once.
Objection why_not_tiled(const Shape& shape);

/// The most elements, up to `limit`, that one access may cover anywhere in an operand.
int64_t vector_width(int64_t limit, ElementType type, int64_t alignment, Storage storage);

/// The time that the operands take to cross the memory bus once.
Seconds memory_time(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm
