#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "core/operation.hpp"

namespace autotune {

/// One config of one template. The index has a digit for each parameter.
struct Point {
  size_t part = 0;
  uint64_t index = 0;

  auto operator<=>(const Point&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it
};

/// What a user keeps of a space: all templates if none is named, and all values of a parameter that is not listed.
/// A template that lacks a listed parameter drops out.
struct Narrowing {
  std::vector<std::string> templates;
  std::vector<Parameter> parameters;
};

/// Throws if the narrowing names a template, parameter or value that does not exist.
void check_narrowing(const Templates& templates, const Narrowing& narrowing);

/// The configs of several templates for one problem, a part for each. The templates must outlive it.
class Space {
 public:
  Space(const Templates& templates, const Narrowing& narrowing);

  [[nodiscard]] const Template& template_of(Point point) const { return *parts_[point.part].source; }
  [[nodiscard]] Config config(Point point) const;
  [[nodiscard]] std::optional<Seconds> estimate(Point point) const;

  /// In order of part and index. Never empty: the constructor throws, with the objections that emptied it.
  [[nodiscard]] const std::vector<Point>& valid_points() const { return valid_; }

  /// The valid points that differ in one parameter.
  [[nodiscard]] std::vector<Point> neighbours(Point point) const;

 private:
  struct Part {
    const Template* source;
    std::vector<Parameter> parameters;
  };

  [[nodiscard]] bool is_valid(Point point) const;
  std::string add_valid_points(size_t part);

  std::vector<Part> parts_;
  std::vector<Point> valid_;
};

}  // namespace autotune
