#include "select/shape_map.hpp"

#include <algorithm>
#include <cmath>

namespace autotune {
namespace {

constexpr size_t near_shapes = 16;
/// The distance at which a shape has half its weight.
constexpr double half_weight_distance = 0.6;
/// How far a size may lie beyond the calibrated ones, in doublings. This covers the largest vocabularies.
constexpr float outside_margin = 3.5;
/// Nearly every calibrated shape has a neighbour within this distance.
constexpr float farthest_near_shape = 2.75;

}  // namespace

ShapeMap::ShapeMap(const Operation& operation, const Calibration& calibration)
    : shape_count_(calibration.shapes.size()), size_count_(calibration.shapes.at(0).sizes.size()) {
  std::vector<Position> positions;
  for (const Calibration::Shape& shape : calibration.shapes) {
    std::optional<Position> position = operation.position(shape.problem(operation));
    if (!position)
      throw db::Error("a calibration has a shape that this release does not know: " + to_text(shape.sizes));
    positions.push_back(std::move(*position));
  }
  const auto count = static_cast<float>(positions.size());
  for (size_t i = 0; i < positions[0].size(); ++i) {
    std::vector<float> places(shape_count_);
    std::ranges::transform(positions, places.begin(), [&](const Position& position) { return position[i]; });
    const auto [low, high] = std::ranges::minmax(places);
    Axis& axis = axes_.emplace_back(Axis{low, high, 0, {}});
    if (low == high) continue;
    float mean = 0;
    float variance = 0;
    for (const float place : places) mean += place / count;
    for (const float place : places) variance += (place - mean) * (place - mean) / count;
    axis.scale = 1 / std::sqrt(variance);
    for (float& place : places) place *= axis.scale;
    axis.places = std::move(places);
    varying_.push_back(i);
  }
}

Surroundings ShapeMap::surroundings(const Position& position) const {
  Surroundings around;
  std::vector<float> sums(shape_count_);
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const float value = position.at(i);
    around.is_outside |= value < axis.low - outside_margin || value > axis.high + outside_margin;
    if (axis.places.empty()) continue;
    const float here = value * axis.scale;
    // The first shape has the usual variant.
    around.is_unusual |= i >= size_count_ && here != axis.places[0];
    std::ranges::transform(sums, axis.places, sums.begin(),
                           [here](float sum, float place) { return sum + (here - place) * (here - place); });
  }
  std::vector<std::pair<float, size_t>> squares(shape_count_);
  for (size_t shape = 0; shape < shape_count_; ++shape) squares[shape] = {sums[shape], shape};
  const size_t count = std::min(near_shapes, squares.size());
  std::ranges::partial_sort(squares, squares.begin() + static_cast<ptrdiff_t>(count));
  around.is_outside |= squares[0].first > farthest_near_shape * farthest_near_shape;
  around.near.reserve(count);
  for (const auto& [square, shape] : std::span(squares).first(count)) {
    const double ratio = square / (half_weight_distance * half_weight_distance);
    around.near.push_back({shape, square, 1 / (1 + ratio * ratio)});
  }
  return around;
}

float ShapeMap::square_between(size_t one, size_t other) const {
  float sum = 0;
  for (const size_t coordinate : varying_) {
    const float gap = axes_[coordinate].places[one] - axes_[coordinate].places[other];
    sum += gap * gap;
  }
  return sum;
}

}  // namespace autotune
