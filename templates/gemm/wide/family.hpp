// What the templates in this folder share: the host's side of wide/device/.
#pragma once

#include "gemm/families/family.hpp"

namespace autotune::gemm::wide {

/// A `wide::Epilogue`. A `wide::Input` takes `given_a.words()` or `given_b.words()`.
inline Words epilogue_words(Output output = Output::Plain) {
  Words words = gemm::epilogue_words(output);
  words.insert(words.end(), {Word::slot(AlphaImaginary), Word::slot(BetaImaginary)});
  return words;
}

/// A `wide::Conjugates`.
inline Words conjugates_words() { return {Word::slot(Conjugates)}; }

/// The problem with nothing but its types and scalings, for a kernel that reads the rest at run time.
inline Gemm types_of(const Gemm& gemm) {
  return {.a = {.type = gemm.a.type, .scaling = gemm.a.scaling},
          .b = {.type = gemm.b.type, .scaling = gemm.b.scaling},
          .c = {gemm.c.type, alignment_of(gemm.c.type)}};
}

/// The real multiply-adds in one of the problem's.
inline int64_t multiply_adds_per_term(const Gemm& gemm) { return is_complex(gemm.input_type()) ? 4 : 1; }

/// The FP64 tensor cores, for f64 and c128.
std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device);

/// Tiled fused multiply-adds, for every type but e4m3.
std::unique_ptr<const Template> make_simt(const Gemm& gemm, const DeviceFacts& device);

/// One thread for each element. This family serves every problem on every GPU, without scratch.
std::unique_ptr<const Template> make_direct(const Gemm& gemm, const DeviceFacts& device);

}  // namespace autotune::gemm::wide
