// The general kernel as a template.
#include <algorithm>

#include "core/architecture.hpp"
#include "gemm/fallback/general.hpp"
#include "gemm/wide/family.hpp"

namespace autotune::gemm::wide {
namespace {

class Direct final : public Family {
 public:
  using Family::Family;

  std::string_view name() const override { return "direct"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters{{"block_x", {1, 2, 4, 8, 16, 32, 64, 128, 256}}};
    return parameters;
  }

  Objection why_unfit() const override { return std::nullopt; }
  Objection why_invalid(const Config& /*config*/) const override { return std::nullopt; }
  Plan plan(const Config& config) const override {
    return {.launches = {general_launch(gemm(), device(), integer(config, "block_x"))}};
  }

  // L1 serves one cache line a clock, so a step of k costs a warp the lines that its two loads touch.
  Cost cost(const Config& config) const override {
    const Shape& shape = gemm().shape;
    const Extent block = block_of(config);
    const ElementType type = gemm().input_type();
    const int64_t columns = std::min<int64_t>(block.x, 32);
    const int64_t rows = std::min(32 / columns, block.y);
    const auto lines_of = [&](const Operand& operand, int64_t count) {
      return operand.k_major ? count : ceil_div(count * size_of(type), 128);
    };
    const int64_t lines = 32 / (rows * columns) * (lines_of(gemm().a, rows) + lines_of(gemm().b, columns));
    const Resource unit = real_type_of(type) == ElementType::F64 ? Resource::Fma64 : Resource::Fma;
    const double arithmetic =
        real(32 * multiply_adds_per_term(gemm())) / nearest_architecture(device().architecture).rate_of(unit);
    const int64_t blocks = ceil_div(shape.n, block.x) * ceil_div(shape.m, block.y) * ceil_div(shape.batch, block.z);
    const double warps = real(ceil_div(blocks, device().sm_count) * ceil_div(block.count(), 32));
    constexpr double latency_clocks = 150;
    // An SM holds only 24 warps to hide that latency, and L1 fills 128 bytes of registers a clock.
    const double issue_clocks = std::max(latency_clocks / 24, real(size_of(type) * 2 * 32) / 128);
    const double step_clocks = std::max(latency_clocks, warps * std::max({real(lines), arithmetic, issue_clocks}));
    return cost_of({step_clocks * real(shape.k), step_clocks * 12});
  }

  std::vector<Reuse> reuse(const Config& config) const override {
    const Extent block = block_of(config);
    const int64_t bytes = size_of(gemm().input_type());
    return {reuse_of(config, "block", {block.y, block.x}, bytes), reuse_of(config, "thread", {1, 1}, bytes)};
  }

  std::vector<Config> defaults() const override { return {parse_settings("block_x=32"), parse_settings("block_x=4")}; }

 private:
  Extent block_of(const Config& config) const { return general_block(gemm().shape, integer(config, "block_x")); }
};

}  // namespace

std::unique_ptr<const Template> make_direct(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<Direct>(gemm, device);
}

}  // namespace autotune::gemm::wide
