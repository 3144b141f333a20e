#pragma once

#include <cstdint>
#include <string>

#include "support/text.hpp"

namespace autotune {

struct Resources {
  int64_t registers = 0;
  int64_t spill_bytes = 0;
  int64_t static_shared_bytes = 0;
};

struct Build {
  std::string cubin;
  Resources resources;
  std::string log;                   // The cache does not keep it.
  std::vector<std::string> headers;  // Those that nvcc found outside the program. No kernel id covers them.

  bool succeeded() const { return !cubin.empty(); }
};

/// A kernel's mangled names are appended to its cubin, where the driver ignores them, so that they travel with it to
/// the cache, the worker and packs.
inline void append_symbols(std::string& cubin, const std::vector<std::string>& symbols) {
  if (!symbols.empty()) cubin += '\0';
  for (const std::string& symbol : symbols) cubin += symbol + ' ';
}

inline std::vector<std::string> symbols_after(std::string_view cubin) {
  return split(cubin.substr(cubin.rfind('\0') + 1), " ");
}

}  // namespace autotune
