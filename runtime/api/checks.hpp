// Checks of a caller's arguments. Each throws a BadInput failure that names the field, and allocates only then.
#pragma once

#include <fmt/core.h>

#include <cstdint>

#include "support/failure.hpp"

namespace autotune::checks {

/// Out of line and by value, so that a passing check costs only its comparison.
template <class... Values>
[[noreturn, gnu::noinline, gnu::cold]] void refuse(fmt::format_string<Values&...> message, Values... values) {
  refuse_input(fmt::format(message, values...));
}

template <class... Values>
void require(bool holds, fmt::format_string<Values&...> message, Values... values) {
  if (!holds) refuse<Values...>(message, values...);
}

template <class Enum>
Enum read_enum(const char* field, int32_t value, int32_t last) {
  require(value >= 0 && value <= last, "{} is {}; it must be 0 to {}", field, value, last);
  return static_cast<Enum>(value);
}

inline uint64_t aligned_address(const char* field, const void* pointer, int64_t alignment) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  require((address & static_cast<uint64_t>(alignment - 1)) == 0, "{} is not aligned to {} bytes", field, alignment);
  return address;
}

}  // namespace autotune::checks
