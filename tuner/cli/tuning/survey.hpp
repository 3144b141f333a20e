#pragma once

#include "cli/commands/commands.hpp"

namespace autotune {

/// Sees to it that the database has the ceilings of each kind of GPU. They are measured once, or again with --force,
/// and otherwise copied from the database that has them.
class Survey {
 public:
  /// Starts compiling what it will need.
  Survey(const Invocation& invocation, const std::vector<NumberedGpu>& gpus, Builder& builder);

  /// `worker` is on the first GPU. What cannot be measured costs a warning.
  void finish(Worker& worker, db::Database& database) const;

 private:
  struct Site {
    NumberedGpu gpu;
    std::vector<db::Ceiling> known;
    std::shared_future<Build> build;  // Valid if they are to be measured.
  };

  std::vector<Site> sites_;
};

}  // namespace autotune
