#pragma once

#include "baseline/comparison.hpp"
#include "compile/build.hpp"
#include "manifest/read/files.hpp"
#include "measure/measurer.hpp"
#include "support/failure.hpp"

namespace autotune {

/// The arguments with which this program starts as one of its own helper processes.
inline constexpr const char* compiler_role = "--internal-compiler";
inline constexpr const char* worker_role = "--internal-worker";

struct Order {
  enum class Verb : uint8_t {
    Describe,
    Start,
    Prepare,
    Measure,
    Verify,
    Race,
    FindBaseline,
    Confirm,
    CompareRoughly,
    Bench,
    QuickBench,
    FindCeilings
  };

  Verb verb = Verb::Prepare;
  int device = 0;           // For Start.
  manifest::Bundle kernel;  // For Start. Without files, it measures built-in operations.
  Problem problem;
  TimingMethod method;  // For Prepare.
  std::vector<Contestant> contestants;
  double seconds_to_beat = 0;
  double warm_up_seconds = 0;  // For Race, Confirm and QuickBench.
  double race_seconds = 0;     // For Race.
  bool keeps_losers = false;   // For Race.
  std::string databases;       // For both benches. Empty: the environment's.
  std::string kernel_name;     // For both benches: what to give autotune_kernel_load.
};

struct FoundGpu {
  DeviceFacts facts;
  std::string why_unusable;
};

struct Answer {
  bool failed = false;
  Cause cause = Cause::Internal;
  std::string message;
  std::vector<FoundGpu> gpus;
  std::vector<Outcome> outcomes;
  Comparison comparison;
  std::vector<db::Ceiling> ceilings;
};

template <class Message>
std::string encode(const Message& message);

template <class Message>
Message decode(const std::string& bytes);

}  // namespace autotune
