#pragma once

#include "calibrate/candidates.hpp"
#include "worker/compile_pool.hpp"

namespace autotune {

/// Chooses one step's trials. A kernel takes about as long to compile as ten trials take to run, on 16 cores, so shapes
/// share binaries where that costs little.
class TrialChoice {
 public:
  struct Limits {
    size_t new_binaries;
    double crowding;  // Multiplies a candidate's forecast for each trial of its template that its shape has been given.
    bool tries_each_template = false;
  };

  /// The builder must outlive it.
  TrialChoice(size_t shapes, const Builder& builder) : chosen_(shapes), builder_(builder) {}

  /// Adds up to `counts[shape]` of each shape's untimed candidates, preferring those that are fast and unalike.
  void add_varied(Candidates candidates, const std::vector<size_t>& counts, Limits limits);

  /// Adds whichever of each shape's best `count` candidates are not yet timed.
  void add_best(Candidates candidates, size_t count);

  Candidates take() { return std::move(chosen_); }

 private:
  struct Option {
    Candidate candidate;
    std::string binary;
  };

  bool is_new(const std::string& binary);
  void pick(size_t shape, std::vector<Option>& options, bool may_compile, const Limits& limits);
  bool has_chosen(size_t shape, const Candidate& candidate) const;

  Candidates chosen_;
  const Builder& builder_;
  std::map<std::string, bool> is_new_;
  size_t new_binaries_ = 0;
};

}  // namespace autotune
