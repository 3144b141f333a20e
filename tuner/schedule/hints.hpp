#pragma once

#include "schedule/job.hpp"

namespace autotune {

/// What the stored problems that are most like a job's can tell it, the likest first.
struct Hints {
  std::vector<db::Candidate> winners;  // On its GPU or another.
  std::vector<db::Key> siblings;       // Those in the workshop's database that would use the same binaries.
};

Hints find_hints(const TuneJob& job, const Workshop& workshop);

/// The fastest trials of those problems.
std::vector<db::Candidate> leaders_of(const std::vector<db::Key>& problems, const db::Database& database);

}  // namespace autotune
