// What the tuner and its helper processes say to each other.
#pragma once

#include "compile/build.hpp"
#include "core/failure.hpp"
#include "worker/measurer.hpp"

namespace autotune {

struct Order {
  enum class Verb : uint8_t { Prepare, Measure, Race, Compare };

  Verb verb = Verb::Prepare;
  Problem problem;
  CacheMode cache = CacheMode::Cold;
  std::vector<Contestant> contestants;
  double seconds_to_beat = 0;
  std::string databases;        // For Compare. Empty: the environment's.
  bool separate_calls = false;  // For Compare.
};

/// What the library dispatches for a problem, measured beside the baseline.
struct Comparison {
  bool is_exact_match = false;
  std::string template_name;
  std::string config;
  std::string database;
  db::Benchmark benchmark;
  std::string why_no_baseline;
};

struct Answer {
  bool failed = false;
  Cause cause = Cause::Internal;
  std::string message;
  std::vector<Outcome> outcomes;
  Comparison comparison;
};

/// For Order, Answer, Kernel and Build.
template <class Message>
std::string encode(const Message& message);

template <class Message>
Message decode(const std::string& bytes);

}  // namespace autotune
