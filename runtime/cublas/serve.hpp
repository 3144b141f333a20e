#pragma once

#include "cublas/call.hpp"
#include "cublas/settings.hpp"

namespace autotune::cublas {

/// What became of a call.
struct Attempt {
  Fate fate = Fate::Failed;
  CallForecast forecast;
  int32_t math = AUTOTUNE_MATH_FMA;
  bool has_spoilt_c = false;  // A launch failed after C, which is also an input, may have been written.
  bool is_final = false;      // It was declined, as every call of its kind will be under these settings.

  bool is_over() const { return fate == Fate::Served || fate == Fate::StoredAlgorithm || has_spoilt_c; }
};

/// Runs the call if that is faster than forwarding it.
Attempt try_to_serve(const Call& call, const Settings& settings, const RealLt& lt);

/// Logs the attempt. Returns the status for the caller, or nothing if the call is to be forwarded.
std::optional<int> conclude(Call& call, const Attempt& attempt);

}  // namespace autotune::cublas
