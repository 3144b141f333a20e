#pragma once

#include "schedule/job.hpp"

namespace autotune {

/// Verifies a winner on its operation's ragged problems. Returns why it may serve no other shape, or nothing if it may.
std::string why_confined(const TuneJob& job, const Workshop& workshop, const db::Candidate& winner);

}  // namespace autotune
