#pragma once

#include "cublas/call.hpp"
#include "cublas/settings.hpp"

namespace autotune::cublas {

/// What became of a call.
struct Attempt {
  Fate fate = Fate::Failed;
  CallForecast forecast;
  int32_t math = AUTOTUNE_MATH_FMA;
  bool may_have_changed_c = false;  // A launch failed, and C is also an input.
  bool is_final = false;            // It was declined, as every call of its kind will be under these settings.

  bool is_over() const { return fate == Fate::Served || fate == Fate::StoredAlgorithm || may_have_changed_c; }
};

/// Runs the call if that is faster than forwarding it. It sets the math and the workspace in the call's arguments.
Attempt try_to_serve(Call& call, const Settings& settings, const RealLt& lt);

/// Logs the attempt. Returns the status for the caller, or nothing if the call is to be forwarded.
std::optional<int> conclude(Call& call, const Attempt& attempt);

}  // namespace autotune::cublas
