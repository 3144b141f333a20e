#pragma once

#include <cstdint>
#include <string>

namespace autotune {

struct Resources {
  int64_t registers = 0;
  int64_t spill_bytes = 0;
  int64_t static_shared_bytes = 0;
};

/// What a compiler made of a kernel.
struct Build {
  std::string cubin;
  Resources resources;
  std::string log;  // The cache does not keep it.

  [[nodiscard]] bool succeeded() const { return !cubin.empty(); }
};

}  // namespace autotune
