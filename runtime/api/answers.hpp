// A route as the C API reports it.
#pragma once

#include "dispatch/route_cache.hpp"

namespace autotune {

inline autotune_selection selection_of(const Route& route) {
  autotune_selection selection = AUTOTUNE_SELECTION_INIT;
  selection.device = route.device;
  selection.match = static_cast<int32_t>(route.origin.match);
  selection.workspace_bytes = static_cast<size_t>(route.plan->scratch_bytes());
  selection.template_name = route.template_name;
  selection.config = route.config;
  selection.speedup = route.speedup.ratio;
  selection.speedup_basis = static_cast<int64_t>(route.speedup.basis);
  if (const std::string* database = route.origin.database()) selection.database = database->c_str();
  if (route.origin.winner != nullptr) selection.race = route.origin.winner->winner.race_id;
  return selection;
}

inline autotune_verdict verdict_of(const Route& route) {
  const Speedup& speedup = route.speedup;
  autotune_verdict verdict = AUTOTUNE_VERDICT_INIT;
  verdict.outcome = route.outcome;
  verdict.speedup_basis = static_cast<int32_t>(speedup.basis);
  verdict.speedup = speedup.ratio;
  verdict.seconds = speedup.time.count();
  verdict.is_final = int64_t{!route.plan && route.retry == Retry::Never && route.counter == nullptr};
  if (speedup.algorithm != nullptr) {
    verdict.algorithm = speedup.algorithm->text.c_str();
    verdict.algorithm_speedup = speedup.algorithm->speedup;
  }
  return verdict;
}

}  // namespace autotune
