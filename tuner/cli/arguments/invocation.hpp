#pragma once

#include "api/environment.hpp"
#include "cli/problems/workload.hpp"
#include "schedule/job.hpp"

namespace autotune {

enum class Verb : uint8_t { Tune, Bench, Query, Compile, Replay, ListWinners, Merge, Print };

constexpr bool takes_problems(Verb verb) { return verb <= Verb::Compile; }

/// A command line, checked as far as that is possible without a GPU.
struct Invocation {
  Verb verb = Verb::Tune;
  std::string text;  // What Print prints: help, or the version.
  Environment environment;
  bool json = false;

  std::vector<std::string> files;  // Of Replay and Merge.
  std::string out;
  int64_t batch_size = 0;

  std::string workload;   // The file's path. Empty with --shape.
  std::string list_name;  // That path or the range of shapes, and the shard. Empty for a single shape.
  std::vector<Case> cases;
  SearchOptions search;
  std::optional<Seconds> budget;
  size_t jobs = 1;
  Seconds compile_timeout{};
  bool separate_calls = false;

  std::vector<int> devices;  // Empty: all that are usable.
  std::optional<std::string> stored_gpu;
  std::optional<DeviceFacts> typical_gpu;
};

/// Throws a BadInput failure that says what to write instead.
Invocation parse_invocation(std::vector<std::string> arguments, const Environment& environment);

}  // namespace autotune
