// A built-in config whose kernel has given a wrong answer runs at no shape, until that kernel changes.
#pragma once

#include <span>

#include "core/operation.hpp"
#include "records.hpp"

namespace autotune {

/// The row of `verifications` that records a valid config's wrong answer.
db::Verification make_wrong_answer(const Problem& problem, const DeviceFacts& device, const Template& source,
                                   const Config& config, const std::string& message);

/// The row that bars a valid config, or null. Users' kernels follow `VerificationRecord` instead, and have none.
const db::Verification* wrong_answer_of(const Template& source, const Config& config,
                                        std::span<const db::Verification> stored);

}  // namespace autotune
