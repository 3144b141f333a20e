// What --kernel changes about a command line.
#pragma once

#include "cli/arguments/invocation.hpp"

namespace autotune {

/// Reads the manifests, and adds their names to the filter. To a command that only filters rows, a bare name is enough.
void read_kernels(const Flags& flags, Invocation& invocation);

/// From --shape, --workload or the default shape.
void read_kernel_cases(const Flags& flags, Invocation& invocation);

/// Gives a --set the manifest's letter case, and numbers for true and false.
void respell(Parameter& wanted, const manifest::KernelOperation& kernel);

}  // namespace autotune
