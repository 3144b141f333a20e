#pragma once

#include "select/winners.hpp"
#include "workload/workload.hpp"

namespace autotune {

/// The cases of a CSV file in its order, without repeats under one label. The columns are the operations' fields, and
/// empty cells take their values from `flags`. `operation_for` gives each row its operation. If `path` is an
/// AUTOTUNE_RECORD, the operations' recordings beside it are read. Throws a BadInput failure that names the file and
/// the line.
std::vector<Case> read_workload(const std::string& path, const Operations& operations, const FieldValues& flags,
                                const Log& warn);

}  // namespace autotune
