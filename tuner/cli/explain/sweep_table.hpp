// What --sweep prints.
#pragma once

#include "cli/json.hpp"
#include "schedule/sweep.hpp"

namespace autotune {

std::string sweep_text(const Subject& subject, const Sweep& sweep);
Json sweep_json(const Sweep& sweep);

}  // namespace autotune
