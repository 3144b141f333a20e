// Which series a run makes, and in what order.
#pragma once

#include <deque>

#include "proof/session.hpp"

namespace autotune::proof {

struct Assignment {
  int64_t series;
  Narrowing narrowing;
  std::string_view family;  // Empty without --families.
};

/// Not safe for threads.
class Agenda {
 public:
  /// Throws a BadInput failure if the options leave no series.
  explicit Agenda(const Session& session);

  std::optional<Assignment> next();

  /// Further series make up for calls that were declined.
  void make_up_for(int64_t calls) { planned_calls_ -= calls; }

 private:
  void list_families(std::string_view part_of_name);

  /// The first series from `first` on that has this kind and one of the ways. An empty name or list stands for any.
  std::optional<int64_t> find_series(std::string_view kind, const std::vector<std::string>& ways, int64_t first) const;

  const Session& session_;
  const Options& options_;
  std::deque<Assignment> listed_;
  std::vector<std::pair<std::string, int64_t>> turns_;  // If none are listed: each named kind, and its next series.
  size_t started_ = 0;
  int64_t planned_calls_ = 0;
};

}  // namespace autotune::proof
