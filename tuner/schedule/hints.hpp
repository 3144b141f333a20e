#pragma once

#include "schedule/job.hpp"

namespace autotune {

/// The configs that won the stored problems most like the job's, on its GPU or another, the likest first.
std::vector<db::Candidate> similar_winners(const TuneJob& job, const Workshop& workshop);

}  // namespace autotune
