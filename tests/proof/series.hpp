// A series is a run of calls of one variant, through one way in. Its number and the seed decide all of them.
#pragma once

#include <map>
#include <set>

#include "proof/checker.hpp"
#include "proof/drop_in.hpp"
#include "proof/session.hpp"

namespace autotune::proof {

struct Topic {
  const Kind* kind;
  Way way;
};

/// The series take turns among all kinds and the ways that reach them.
Topic topic_of(int64_t series);
int64_t topic_count();

struct Outcome {
  int64_t calls = 0;     // That autotune computed, and the GPU checked.
  int64_t declined = 0;  // Left to cuBLAS or to the caller.
  int64_t shapes = 0;
  int64_t results = 0;
  std::map<std::pair<std::string, std::string>, int64_t> calls_by;  // A heading, and a name under it.
  std::array<float, distribution_count> worst{};
  std::set<std::string> kernel_ids;
  std::string fault;  // A series ends at its first.
  bool has_lost_context = false;
};

inline constexpr std::array<std::string_view, distribution_count> distribution_names{"signed", "positive", "spread",
                                                                                     "sparse", "integers"};

/// A thread's stream, memory and cuBLAS handle. Destroying that handle waits for the whole device, which invalidates
/// other threads' captures, so no lane may end before all threads have.
struct Lane {
  explicit Lane(Session& session);

  Checker checker;
  std::optional<DropInCaller> drop_in;
};

Outcome run_series(Session& session, Lane& lane, int64_t series, const Narrowing& narrowing);

}  // namespace autotune::proof
