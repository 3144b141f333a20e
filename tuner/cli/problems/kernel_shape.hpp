// The shapes of a user's kernel, from --shape and from workloads.
#pragma once

#include "cli/problems/subject.hpp"

namespace autotune {

/// `rows=4096,cols=4096`, in any order and letter case, or `4096x4096` in the manifest's. Sizes that are not named come
/// from the default shape.
Subject parse_kernel_shape(const KernelPointer& kernel, const std::string& text);

/// A positive whole number in plain digits. `name` is for the message.
int64_t parse_kernel_size(const std::string& name, const std::string& text);

}  // namespace autotune
