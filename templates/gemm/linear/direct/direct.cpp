#include <algorithm>

#include "gemm/linear/family.hpp"
#include "gemm/linear/linear.hpp"

namespace autotune::gemm::linear {
namespace {

double elements_of(const Gemm& gemm) { return gemm.stored_c().bytes() / real(size_of(gemm.c.type)); }

Plan direct_plan(const Gemm& gemm, const DeviceFacts& device, int64_t threads) {
  const auto number = [](auto value) { return Word::constant(static_cast<int64_t>(value)); };
  const WeightFormat& weights = gemm.weights;
  const int64_t unit_bytes = weights.is_quantized() ? weights.unit_bytes() : 0;
  const Words form{number(gemm.input_type()),
                   number(gemm.c.type),
                   number(gemm.a.k_major),
                   number(gemm.b.k_major),
                   number(gemm.a.scaling),
                   number(gemm.b.scaling),
                   number(gemm.grouping),
                   number(gemm.epilogue.bias),
                   number(gemm.epilogue.activation),
                   number(weights.code),
                   number(weights.scale_type),
                   number(weights.group),
                   number(unit_bytes),
                   number(weights.has_zeros ? unit_bytes - weights.unit_scales() : 0)};
  return {
      {{.kernel = {built_in_program("gemm/linear/direct/direct.cu"), "linear_direct", {}, architecture_name(device)},
        .grid = {std::min<int64_t>(ceil_div(static_cast<int64_t>(elements_of(gemm)), threads), 1 << 20)},
        .block = {threads},
        .arguments = {product_words(gemm), form}}}};
}

class LinearDirect final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "direct"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"threads", {64, 256}}};
    return parameters;
  }

  // A search tries every template that fits, and one trial of a large product would take seconds.
  Objection why_unfit() const override {
    const bool has_better = gemm().flops() > 0x1p30 && !linear::make_mma(gemm(), device())->why_unfit();
    return has_better ? "the product is too large for it, and mma serves it" : Objection();
  }

  Objection why_invalid(const Config& /*config*/) const override { return std::nullopt; }
  std::vector<Config> defaults() const override { return {{{"threads", 64}}}; }
  Plan plan(const Config& config) const override { return direct_plan(gemm(), device(), integer(config, "threads")); }

  // A warp's step of k takes some 300 clocks, and an SM overlaps about eight warps.
  Cost cost(const Config& /*config*/) const override {
    const double steps = gemm().flops() / 2 / elements_of(gemm());
    Cost made = cost_of({300 * steps * std::max(elements_of(gemm()) / real(device().sm_count * 256), 1.0), 2000});
    made.memory = linear::memory_time(gemm(), device());
    return made;
  }
};

}  // namespace

std::unique_ptr<const Template> make_direct(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<LinearDirect>(gemm, device);
}

}  // namespace autotune::gemm::linear

namespace autotune::gemm {

Plan linear_last_resort(const Gemm& gemm, const DeviceFacts& device) { return linear::direct_plan(gemm, device, 64); }

}  // namespace autotune::gemm
