#pragma once

#include <string>

#include "cublas/control.hpp"

namespace autotune::cublas {

struct Settings {
  Runtime runtime;  // Without a library if none could be opened.
  int32_t math = AUTOTUNE_MATH_FMA;
  bool serves_always = false;  // Even where cuBLAS is faster.

  /// What this thread's calls may use beyond what they ask for.
  int32_t permitted_math() const;
};

/// Null if calls are to be forwarded unseen. The first call reads the environment, and loads and opens libautotune.
const Settings* current_settings();

/// Prints each message once.
void warn(const std::string& message);

}  // namespace autotune::cublas
