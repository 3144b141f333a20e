#pragma once

#include "cli/problems/description.hpp"
#include "cli/problems/subject.hpp"

namespace autotune {

/// A problem that the user asked for. Those from flags have no label and no line.
struct Case {
  Subject problem;
  std::string label;
  size_t line = 0;
  bool math_left_out = false;  // Then the problem comes with both fma and split, and one of them is enough.
  bool is_repeat = false;      // An earlier case has the same problem, under another label.
  double calls = 0;            // Of all the rows with its problem, unless it is a repeat.
};

std::vector<Case> cases_of(const Description& description);

/// The cases of a CSV file in its order, without repeats under one label. Empty cells take their values from `flags`.
/// Throws a BadInput failure that names the file and the line.
std::vector<Case> read_workload(const std::string& path, const Description& flags);

/// The same for a user's kernel, whose sizes are the columns.
std::vector<Case> read_kernel_workload(const std::string& path, const KernelPointer& kernel);

/// The kernel's own recording, if `path` is the AUTOTUNE_RECORD that it lies beside, and otherwise `path`.
std::string workload_for(const manifest::KernelOperation& kernel, const std::string& path);

/// The cases' problems, each once.
std::vector<Subject> distinct_problems(const std::vector<Case>& cases);

}  // namespace autotune
