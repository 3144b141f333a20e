#include "gemm/traits.hpp"

#include <cmath>

#include "gemm/family.hpp"

namespace autotune::gemm {
namespace {

class TraitList {
 public:
  void add(std::initializer_list<double> values) {
    for (const double value : values) traits_.push_back(static_cast<float>(value));
  }
  void add_logarithms(std::initializer_list<double> values) {
    for (const double value : values) add({std::log2(value)});
  }
  void add_flags(std::initializer_list<bool> flags) {
    for (const bool flag : flags) add({flag ? 1.0 : 0.0});
  }

  void add_config(const Template& family, const Config& config) {
    for (const auto& [name, values] : family.parameters()) {
      const Value& value = *find_value(config, name);
      if (const auto* number = std::get_if<int64_t>(&value); std::holds_alternative<int64_t>(values[0])) {
        add_logarithms({1 + (number != nullptr ? real(*number) : 0)});
        continue;
      }
      for (const Value& other : std::span(values).subspan(1)) add_flags({value == other});
    }
  }

  [[nodiscard]] Traits take() { return std::move(traits_); }

 private:
  Traits traits_;
};

double filled(int64_t count, int64_t unit) { return real(count) / real(round_up(count, unit)); }

}  // namespace

Traits traits_of(const Template& family, const Config& config, const DeviceFacts& device, const Stages& stages,
                 const Cover& cover) {
  TraitList list;
  list.add_config(family, config);

  const Gemm& view = stages.view();
  const auto& [m, n, k, batch] = view.shape;
  const Storage c = stages.output() == Output::Plain ? view.c() : Storage{n, m};
  list.add_logarithms({real(m), real(n), real(k), real(batch), real(size_of(view.in)), real(size_of(view.out)),
                       real(vector_width(16, view.in, view.align_a, view.a())),
                       real(vector_width(16, view.in, view.align_b, view.b())),
                       real(vector_width(16, view.out, view.align_c, c))});
  list.add_flags({view.a_k_major(), view.b_k_major(), view.math == Math::Split, view.math == Math::Tf32,
                  view.bias != Bias::None, view.activation > Activation::Relu});

  const Division division = stages.division(cover);
  const Division::Load by_sm = division.load(device.sm_count);
  const Division::Load by_block = division.load(cover.resident);
  const double items = real(division.items());
  list.add_flags({division.divides_k(), stages.streams()});
  list.add_logarithms({items, real(cover.resident), by_sm.depth, by_block.depth, by_block.depth / real(cover.tile_k),
                       by_sm.tiles, by_block.tiles, real(cover.tile.m), real(cover.tile.n), real(cover.tile_k),
                       filled(m, cover.tile.m), filled(n, cover.tile.n), filled(k, cover.tile_k),
                       1 + real(division.partial_bytes()) / 65536});
  list.add({filled(division.items(), device.sm_count), filled(division.items(), cover.resident), stages.straddling()});

  const Seconds estimate = family.estimate(config).value();
  const double traffic =
      items * by_block.depth / by_block.tiles * real((cover.tile.m + cover.tile.n) * size_of(view.in));
  list.add_logarithms({estimate.count(), traffic / estimate.count(), view.flops() / estimate.count()});
  list.add({memory_time(view, device) / estimate, stages.time(cover) / estimate, Seconds(2e-6) / estimate});
  return list.take();
}

}  // namespace autotune::gemm
