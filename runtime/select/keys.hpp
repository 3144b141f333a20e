// Between the templates' types and the database's text.
#pragma once

#include "core/operation.hpp"
#include "records.hpp"

namespace autotune {

db::Key to_key(const Problem& problem, const DeviceFacts& device);
Problem problem_of(const db::Key& key);
DeviceFacts facts_of(const db::Gpu& gpu);

}  // namespace autotune
