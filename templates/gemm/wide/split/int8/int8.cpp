#include "gemm/wide/family.hpp"
#include "gemm/wide/split/int8/residue_plan.hpp"
#include "gemm/wide/split/split.hpp"

namespace autotune::gemm::wide {
namespace {

class Int8 final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "int8"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"tile_m", {128, 256}}, {"tile_n", {192, 256}},
                                                   {"cluster_m", {1, 2}},  {"cluster_n", {1, 2}},
                                                   {"raster", {"m", "n"}}, {"band", {4, 8, 16}}};
    return parameters;
  }

  Objection why_unfit() const override {
    const Shape& shape = gemm().shape;
    if (!is_wide(gemm().input_type()) || gemm().math != Math::Split)
      return "it serves f64, c64 and c128 with split math";
    if (device().architecture != 90) return "it needs sm_90";
    // Below this K the error bound allows so little that the guard would refuse normal inputs.
    if (shape.k < 256) return "it needs a K of at least 256";
    if (std::min(shape.m, shape.n) < 128) return "its passes would outlast a product with a side below 128";
    return why_not_tiled(shape);
  }

  bool is_specialist() const override { return !why_unfit(); }
  Objection why_invalid(const Config& config) const override { return of(config).why_invalid(); }
  Plan plan(const Config& config) const override { return of(config).plan(); }
  Cost cost(const Config& config) const override { return of(config).cost(); }

  std::vector<Reuse> reuse(const Config& config) const override {
    const ResiduePlan made = of(config);
    const int64_t bytes = multiply_adds_per_term(gemm());  // The planes are real even if the problem is not.
    return {reuse_of(config, "cluster", made.cluster_tile(), bytes), reuse_of(config, "block", made.tile(), bytes)};
  }

  std::vector<Config> defaults() const override {
    return {parse_settings("tile_m=128 tile_n=256 cluster_m=2 cluster_n=1 raster=n band=8")};
  }

 private:
  Settings usual_options() const override { return {{"raster", "n"}, {"band", 8}}; }

  ResiduePlan of(const Config& config) const { return {gemm(), device(), config}; }
};

}  // namespace

std::unique_ptr<const Template> make_int8(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Int8>(gemm, device);
}

}  // namespace autotune::gemm::wide
