#pragma once

#include <map>

#include "core/operation.hpp"

namespace autotune {

/// All that one calibration has measured so far, and the configs that its portfolio may be chosen from.
struct Survey {
  struct Entry {
    std::string template_name;
    Config config;            // In its portfolio form.
    bool has_failed = false;  // On any shape, which keeps it out of the portfolio.
  };

  struct Trial {
    const Template* source;
    Config config;
    Cost cost;
    std::optional<double> seconds;  // Nothing if it failed.
    std::vector<size_t> entries;    // Those known to give this config for this shape.
  };

  struct Shape {
    Problem problem;
    Position position;
    Templates templates;                  // Only those that are wanted, and that can serve it.
    std::map<std::string, Trial> trials;  // By `trial_key`.
    std::optional<double> baseline_seconds;
    bool is_skipped = false;  // It does not fit on the GPU.

    /// The timed trials, fastest first.
    std::vector<const Trial*> fastest() const;

    /// Of those, the first `count` of the best template, and the first of each other one that is not far behind.
    std::vector<const Trial*> leaders(size_t count) const;
  };

  /// Finds or adds the entry that stands for the config.
  size_t entry_for(const Template& source, const Config& config);

  /// `entry`, if any, is the one from which the config was fitted.
  void add_trial(size_t shape, const Template& source, const Config& config, std::optional<double> seconds,
                 std::optional<size_t> entry);

  /// The entries that have not failed, and that on some shape came close to the best or lead a template that may.
  std::vector<size_t> contenders() const;

  std::vector<Shape> shapes;
  size_t measured = 0;  // The shapes after this many are only forecast.
  std::vector<Entry> entries;

 private:
  std::map<std::string, size_t> entry_places_;
};

/// Calls `work` with each number below `count`, on all cores.
void for_each_index(size_t count, const std::function<void(size_t)>& work);

std::string trial_key(const Template& source, const Config& config);

}  // namespace autotune
