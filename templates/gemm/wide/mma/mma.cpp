#include "core/architecture.hpp"
#include "gemm/wide/tiled/tiled.hpp"

namespace autotune::gemm::wide {
namespace {

constexpr int64_t mma_k = 8;  // The instruction's depth.

class TiledMma final : public TiledFamily {
 public:
  using TiledFamily::TiledFamily;

  std::string_view name() const override { return "mma"; }

  const std::vector<Parameter>& parameters() const override {
    static const std::vector<Parameter> parameters = with_tiling(
        {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 256}, {"loads", {"threads", "tma"}});
    return parameters;
  }

  const std::vector<Parameter>& remedies() const override {
    static const std::vector<Parameter> remedies{{"loads", {"threads"}}, {"split_k", {1}}, {"cluster_k", {1}}};
    return remedies;
  }

  Objection why_unfit() const override {
    if (real_type_of(gemm().input_type()) != ElementType::F64) return "it serves f64 and c128 only";
    if (architecture().rate_of(Resource::F64) <= architecture().rate_of(Resource::Fma64))
      return "it needs FP64 tensor cores that are faster than FMA";
    return why_not_tiled(gemm().shape);
  }

 private:
  const Architecture& architecture() const { return nearest_architecture(device().architecture); }
  int64_t numbers() const { return parts_of(gemm().input_type()); }

  Objection why_not_shared(const BlockTiling& t, const Config& /*config*/) const override {
    if (t.tile.m % (t.warps.m * 16 / numbers()) != 0 || t.tile.n % (t.warps.n * 8) != 0)
      return "a warp needs a multiple of 8 columns, and of 16 rows of f64 or 8 of c128";
    // If a loop's instructions all add to the same registers, ptxas 12.9 to 13.5 lets an iteration's first start before
    // the previous iteration's last has ended. Whether that loses terms depends on the instructions between them.
    if (t.warp().m * numbers() == 16 && t.warp().n == 8) return "a warp needs at least two blocks of sums";
    if (t.slice_k() * numbers() < mma_k) return "tile_k is too short for warps_k";
    return t.uses_tma ? why_not_by_tma(t) : std::nullopt;
  }

  Objection why_not_by_tma(const BlockTiling& t) const {
    if (device().architecture < 90) return "TMA needs sm_90 or later";
    if (gemm().has_pointer_arrays || std::min(gemm().a.alignment, gemm().b.alignment) < best_alignment)
      return "TMA needs strided inputs whose lines start on 16 bytes";
    if (t.tile_k * element_bytes() < 128) return "TMA needs tile_k elements to take at least 128 bytes";
    if (std::max(pitch(t, gemm().a, t.tile.m), pitch(t, gemm().b, t.tile.n)) * numbers() > 256)
      return "a padded line is too long for TMA";
    return std::nullopt;
  }

  /// The lanes that shared memory serves together read 4 values of k in each of 4 lines of f64, or 2 of c128.
  int64_t pitch(const BlockTiling& t, const Operand& operand, int64_t extent) const {
    if (operand.k_major && t.uses_tma) return t.tile_k;
    return (operand.k_major ? t.tile_k : extent) + (numbers() == 1 ? 4 : 1);
  }

  Settings usual_options() const override {
    Settings options = TiledFamily::usual_options();
    options.push_back({"loads", "threads"});
    return options;
  }

  MainLoop main_loop(const BlockTiling& t, const Config& /*config*/) const override {
    const Tile warp = t.warp();
    const int64_t registers = warp.m * warp.n * numbers() / 16 + mma_k * (warp.n / 16 + 2) + 24;
    const bool copies_single_doubles =
        numbers() == 1 && std::min(vector_width(2, gemm().stored_a()), vector_width(2, gemm().stored_b())) == 1;
    const int64_t copying_registers = copies_single_doubles ? 50 : 0;
    const int64_t sums_padding = numbers() == 2 ? 1 : gemm().a.k_major ? 8 - t.tile.n % 16 : 4;
    return {.a_pitch = pitch(t, gemm().a, t.tile.m),
            .b_pitch = pitch(t, gemm().b, t.tile.n),
            .sums_pitch = t.tile.n + sums_padding,
            .run = 2 / numbers(),
            .registers = std::max(registers, 32 + 4 * mma_k),  // The assembler refuses the instruction with too few.
            .spare_registers = t.uses_tma ? 27 : copying_registers,
            .arithmetic_clocks =
                real(t.tile.m * t.tile.n * multiply_adds_per_term(gemm())) / architecture().rate_of(Resource::F64),
            .read_clocks = real(t.warps.m * t.warps.n * (warp.m + warp.n) * element_bytes()) / 128,
            .copy_clocks = 0.94,
            .lone_slowdown = 0.26};
  }

  std::vector<Config> default_tilings() const override {
    static const std::vector<Config> for_f64 = configs_of({{128, 128, 16, 4, 2, 1, 3},
                                                           {128, 64, 16, 2, 2, 1, 3},
                                                           {96, 96, 16, 2, 2, 1, 3},
                                                           {96, 64, 16, 2, 2, 1, 3},
                                                           {64, 96, 16, 2, 2, 1, 3},
                                                           {64, 64, 16, 2, 2, 1, 3},
                                                           {128, 64, 32, 4, 2, 1, 3},
                                                           {64, 64, 32, 2, 2, 2, 4},
                                                           {48, 48, 32, 1, 2, 4, 4},
                                                           {64, 32, 32, 2, 1, 2, 4},
                                                           {32, 32, 32, 1, 1, 4, 6},
                                                           {16, 32, 64, 1, 2, 4, 4},
                                                           {64, 8, 32, 2, 1, 2, 3}});
    static const std::vector<Config> for_c128 = configs_of({{64, 128, 16, 2, 4, 1, 3},
                                                            {64, 64, 16, 2, 2, 1, 3},
                                                            {48, 48, 16, 2, 2, 1, 3},
                                                            {32, 48, 16, 2, 2, 1, 4},
                                                            {32, 32, 16, 2, 2, 1, 4},
                                                            {16, 16, 32, 1, 1, 4, 4},
                                                            {8, 32, 16, 1, 2, 2, 4},
                                                            {32, 8, 16, 2, 1, 2, 4}});
    return numbers() == 1 ? for_f64 : for_c128;
  }
};

}  // namespace

std::unique_ptr<const TiledFamily> make_tiled_mma(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<TiledMma>(gemm, device);
}

std::unique_ptr<const Template> make_mma(const Gemm& gemm, const DeviceFacts& device) {
  return make_tiled_mma(gemm, device);
}

}  // namespace autotune::gemm::wide
