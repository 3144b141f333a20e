#pragma once

#include "select/calibration.hpp"

namespace autotune {

/// The measured shapes that are nearest to a problem.
struct Surroundings {
  struct Near {
    size_t shape;
    float square;   // The square of the distance to the problem.
    double weight;  // 1 at the shape itself.
  };

  std::vector<Near> near;   // The nearest first.
  bool is_outside = false;  // The shapes say little about the problem, as when it is far larger.
  bool is_unusual = false;  // The problem has a rarer variant of the calibration, such as a misaligned one.
};

/// Where a calibration's shapes lie. Distances are in standard deviations of the shapes' coordinates, so that an
/// alignment counts as much as a size.
class ShapeMap {
 public:
  /// Throws a db::Error if a shape is not one of the operation's.
  ShapeMap(const Operation& operation, const Calibration& calibration);

  Surroundings surroundings(const Position& position) const;

  /// The square of the distance between two of the shapes.
  float square_between(size_t one, size_t other) const;

 private:
  struct Axis {
    float low;
    float high;
    float scale;                // 0 if the shapes do not differ along it.
    std::vector<float> places;  // By shape, times the scale. Empty if that is 0.
  };

  size_t shape_count_;
  size_t size_count_;            // A position starts with the sizes.
  std::vector<Axis> axes_;       // By coordinate.
  std::vector<size_t> varying_;  // The coordinates in which the shapes differ.
};

}  // namespace autotune
