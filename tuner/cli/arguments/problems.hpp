#pragma once

#include "cli/arguments/common.hpp"
#include "workload/workload.hpp"

namespace autotune {

enum class Shapes : uint8_t { One, List };

void add_problem_options(OptionList& options, Shapes shapes);
Workload read_problems(const Flags& flags, const DatabaseList& databases, Shapes shapes);

/// Checks a user's kernel's counts and data files, before a GPU is needed.
void check_kernel_inputs(const Workload& workload);

void apply_shard(const Flags& flags, Workload& workload);

/// The command that tunes the same problems, quoted for a shell.
std::string tune_command_for(const Flags& flags);

/// The built-in operations' fields that have flags, each name once.
std::vector<Field> flag_fields();

/// The values of those that were given.
FieldValues read_fields(const Flags& flags);

}  // namespace autotune
