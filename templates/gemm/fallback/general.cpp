#include "gemm/fallback/general.hpp"

#include <algorithm>

#include "gemm/passes/arguments.hpp"
#include "gemm/wide/wide.hpp"

namespace autotune::gemm {

Launch general_launch(const Gemm& gemm, const DeviceFacts& device, Word products) {
  const Gemm form{.a = {.type = gemm.a.type, .scaling = gemm.a.scaling},
                  .b = {.type = gemm.b.type, .scaling = gemm.b.scaling},
                  .c = {gemm.c.type, alignment_of(gemm.c.type)},
                  .epilogue = {.activation = gemm.epilogue.activation}};
  const auto& [m, n, k, batch] = gemm.shape;
  Launch launch;
  launch.kernel = make_kernel(form, architecture_name(device), "gemm/fallback/general.cu", "gemm_general", {});
  launch.block = {32, 8};
  launch.grid = {std::min<int64_t>(ceil_div(n, 32), 65535), std::min<int64_t>(ceil_div(m, 8), 65535),
                 std::min<int64_t>(batch, 65535)};
  launch.arguments = {shape_words(gemm.shape), given_a.words(), given_b.words(), epilogue_words(),
                      Words{Word::constant(int64_t{gemm.a.k_major}), Word::constant(int64_t{gemm.b.k_major}),
                            Word::constant(static_cast<int64_t>(gemm.epilogue.bias)), products}};
  return launch;
}

Gemm bare_product(Gemm gemm) {
  if (!is_wide(gemm.c.type)) gemm.c.type = ElementType::F32;
  gemm.epilogue = {};
  gemm.c.alignment = alignment_of(static_cast<uint64_t>(gemm.stored_c().line_bytes()));
  return gemm;
}

Plan with_epilogue_pass(Plan plan, const Gemm& gemm, const DeviceFacts& device) {
  const auto& [m, n, k, batch] = gemm.shape;
  const Word products = plan.reserve_scratch(batch * m * n * size_of(bare_product(gemm).c.type));
  plan.replace_slot(AddressC, products);
  plan.replace_slot(LeadingC, Word::constant(n));
  plan.replace_slot(StrideC, Word::constant(m * n));
  plan.launches.push_back(is_wide(gemm.c.type) ? wide_epilogue_pass(gemm, device, products)
                                               : general_launch(gemm, device, products));
  return plan;
}

Seconds epilogue_pass_time(const Gemm& gemm, const DeviceFacts& device) {
  return Seconds(3e-6) + 2 * device.transfer_time(1.5 * bare_product(gemm).stored_c().bytes());
}

}  // namespace autotune::gemm
