#include "gemm/fallback/fallback.hpp"

#include <algorithm>

#include "gemm/fallback/general.hpp"
#include "gemm/families/family.hpp"

namespace autotune::gemm {

Gemm loosened(Gemm gemm, bool spares_whole_vectors) {
  const auto loosen = [&](Alignment& alignment, Storage storage) {
    const bool is_whole = vector_width(best_alignment, storage) * size_of(storage.type) == best_alignment;
    if (!is_whole || !spares_whole_vectors) alignment = alignment_of(storage.type);
  };
  loosen(gemm.a.alignment, gemm.stored_a());
  loosen(gemm.b.alignment, gemm.stored_b());
  loosen(gemm.c.alignment, gemm.stored_c());
  return gemm;
}

std::vector<Fallback> fallbacks(const Gemm& gemm, const DeviceFacts& device) {
  std::vector<Fallback> found;
  const auto add = [&](const Gemm& other, const std::function<Plan(Plan)>& complete, Seconds time) {
    const Problem problem = to_problem(other);
    if (other != gemm && std::ranges::count(found, problem, &Fallback::problem) == 0)
      found.push_back({problem, complete, time});
  };
  for (const bool spares : {true, false}) add(loosened(gemm, spares), std::identity(), {});

  // With pointer arrays, no kernel can write its products to strided scratch.
  const double bytes = bare_product(gemm).stored_c().bytes();
  if (gemm.shape.k == 0 || bytes >= real(most_operand_bytes) || gemm.has_pointer_arrays) return found;
  for (const bool spares : {true, false}) {
    add(
        loosened(bare_product(gemm), spares),
        [gemm, device](Plan plan) { return with_epilogue_pass(std::move(plan), gemm, device); },
        epilogue_pass_time(gemm, device));
  }
  return found;
}

}  // namespace autotune::gemm
