#include <algorithm>

#include "gemm/passes/arguments.hpp"
#include "gemm/problem/test_case.hpp"
#include "gemm/wide/wide.hpp"

namespace autotune::gemm {

Launch wide_reference(const Gemm& gemm, const DeviceFacts& device, const std::array<Words, 3>& matrices) {
  constexpr int64_t threads = 256;
  const ElementType type = gemm.input_type();
  // A small C gets a thread for each element. Four double-double sums of c128 fill a thread's registers.
  const bool has_patches = std::min(gemm.shape.m, gemm.shape.n) >= 64 && gemm.shape.m * gemm.shape.n >= 1 << 18;
  const int64_t side = has_patches ? 16 : 1;
  const int64_t span = !has_patches ? 1 : type == ElementType::C128 ? 2 : 4;
  Settings macros{{"REAL_TYPE", type == ElementType::C64 ? "float" : "double"},
                  {"PARTS", parts_of(type)},
                  {"SIDE", side},
                  {"SPAN", span},
                  {"BIAS", std::string(bias_names[static_cast<size_t>(gemm.epilogue.bias)])},
                  {"ACTIVATION", std::string(activation_names[static_cast<size_t>(gemm.epilogue.activation)])}};
  const Words form{Word::constant(int64_t{gemm.a.k_major}),
                   Word::constant(int64_t{gemm.b.k_major}),
                   Word::slot(Conjugates),
                   Word::slot(Alpha),
                   Word::slot(AlphaImaginary),
                   Word::slot(Beta),
                   Word::slot(BetaImaginary),
                   Word::constant(int64_t{gemm.epilogue.reads_c}),
                   Word::slot(AddressBias)};
  const int64_t patches = tile_count(gemm.shape, {side * span, side * span});
  return {.kernel = {built_in_program("gemm/wide/check/reference.cu"), "gemm_wide_reference", std::move(macros),
                     architecture_name(device)},
          .grid = {std::min<int64_t>(ceil_div(patches * side * side, threads), 1 << 20)},
          .block = {threads},
          .arguments = {shape_words(gemm.shape), matrices[0], matrices[1], matrices[2], form, tolerance_words(gemm),
                        Words{Word::slot(expected_slot)}, Words{Word::slot(allowed_slot)}}};
}

}  // namespace autotune::gemm
