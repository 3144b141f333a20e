#pragma once

#include "manifest/operation.hpp"

namespace autotune {

using KernelPointer = std::shared_ptr<const manifest::KernelOperation>;

/// A problem that the user asked for. Those from flags have no label, file or line.
struct Case {
  const Operation* operation = nullptr;
  std::shared_ptr<const Problem> form;  // The problem without its sizes, shared between cases to save memory.
  std::vector<int64_t> sizes;
  std::string label;
  std::shared_ptr<const std::string> file;
  size_t line = 0;
  bool has_alternatives = false;  // A winner for any of the alternatives suffices.
  bool is_repeat = false;         // An earlier case has the same problem, under another label.
  double calls = 0;               // Summed over all rows with this problem, except in a repeat.

  Problem problem() const;
  ProblemName name() const { return operation->printed_name(problem()); }
  Work work() const { return operation->work(problem()); }

  /// A measure of its size, only for comparing an operation's problems.
  double magnitude() const;
};

/// The operation must outlive them.
std::vector<Case> cases_of(const Operation& operation, const DescribedProblems& described);

using Operations = std::vector<const Operation*>;

/// The operations that a command means if it names none: the default one, and then the built-in ones with its sizes.
Operations unnamed_operations();

/// The first of the operations, unless a later one has a field that is given and that the first lacks.
const Operation& operation_for(const Operations& operations, const FieldValues& given);

/// The cases that a command works on. If it names no operation, they may be of any of `unnamed_operations`.
struct Workload {
  const Operation* operation = nullptr;  // The first case's.
  KernelPointer kernel;                  // Owns the operation, if that is a user's.
  std::string kernel_name;               // As the user gave it.
  std::string path;                      // Empty unless the cases come from a file.
  std::string list_name;                 // That path or the range of shapes, and the shard. Empty for a single shape.
  std::vector<Case> cases;

  std::vector<Case> distinct() const;
  const char* type_title() const { return operation->has_one_template() ? "kernel" : "type"; }
};

/// Keeps the cases of one of `count` parts with about equal work. Every problem is in exactly one part, which depends
/// only on the set of problems. Part `count` is part 0.
void keep_shard(std::vector<Case>& cases, size_t index, size_t count);

}  // namespace autotune
