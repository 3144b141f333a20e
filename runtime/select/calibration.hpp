// What a calibration found, and its form in the database. docs/database.md describes that form.
#pragma once

#include <map>

#include "core/operation.hpp"
#include "records.hpp"

namespace autotune {

struct Calibration {
  struct Entry {
    std::string template_name;
    Config config;  // In its portfolio form.
    Weights weights{};
  };

  struct Time {
    size_t entry = 0;
    double seconds = 0;
    double estimate = 0;  // The template's, when the model was fitted.
    double residual = 0;  // The logarithm of the time over the forecast by the weights and the shape's offset.
  };

  struct Shape {
    Settings variant;
    Settings sizes;
    std::optional<double> baseline_seconds;
    double offset = 0;        // The part of the residuals that all entries share.
    std::vector<Time> times;  // The fastest first. Not empty.

    Problem problem(const Operation& operation) const { return {std::string(operation.name()), variant, sizes}; }
  };

  std::map<std::string, Weights, std::less<>> template_weights;  // For configs that are not entries.
  std::vector<Entry> entries;
  std::vector<Shape> shapes;
};

/// Throws a db::Error that says what is wrong with the row.
Calibration read_calibration(const db::Calibration& stored);

/// Sets the row's `portfolio` and `shapes`.
void write_calibration(const Calibration& calibration, db::Calibration& stored);

}  // namespace autotune
