#pragma once

#include "api/environment.hpp"
#include "cli/problems/workload.hpp"
#include "schedule/tune.hpp"

namespace autotune {

enum class Verb : uint8_t { Tune, Bench, Query, Compile, ListWinners, Print };

/// A command line, checked as far as that is possible without a GPU.
struct Invocation {
  Verb verb = Verb::Tune;
  std::string text;  // What Print prints: help, or the version.
  Environment environment;
  bool json = false;

  std::string workload;  // The file's path. Empty with --shape.
  std::vector<Case> cases;
  SearchOptions search;
  size_t jobs = 1;
  bool separate_calls = false;

  int device = 0;
  std::optional<std::string> stored_gpu;
  std::optional<DeviceFacts> typical_gpu;
};

/// Throws a BadInput failure that says what to write instead.
Invocation parse_invocation(std::vector<std::string> arguments, const Environment& environment);

}  // namespace autotune
