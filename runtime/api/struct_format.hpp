#pragma once

#include <fmt/core.h>

#include <cstring>

#include "support/failure.hpp"

namespace autotune {

/// Copies a struct of the C API to or from a caller, whose header may be older and whose struct may thus be shorter.
/// A struct grows only at its end, and has no padding there.
template <class Struct>
struct StructFormat {
  const char* name;
  Struct defaults;
  size_t first_size;  // Its size in the first release that had it.

  /// The fields that the caller's struct lacks have their defaults.
  Struct read(const Struct* pointer) const {
    Struct value = defaults;
    std::memcpy(&value, pointer, checked(pointer, size_of(pointer)));
    return value;
  }

  /// As `read`, but a struct of today's size is not copied, which would take a tenth of a warm call. A shorter one is
  /// read into `room`.
  const Struct& view(const Struct* pointer, Struct& room) const {
    return size_of(pointer) == sizeof(Struct) ? *pointer : room = read(pointer);
  }

  void write(Struct* pointer, const Struct& value) const { write(pointer, value, size_of(pointer)); }

  void write(Struct* pointer, Struct value, size_t size) const {
    value.struct_size = size;
    std::memcpy(pointer, &value, checked(pointer, size));
  }

 private:
  static size_t size_of(const Struct* pointer) { return pointer != nullptr ? pointer->struct_size : 0; }

  size_t checked(const Struct* pointer, size_t size) const {
    if (pointer == nullptr) refuse_input(fmt::format("{} is NULL", name));
    if (size >= first_size && size <= sizeof(Struct) && size % alignof(Struct) == 0) return size;
    refuse_input(fmt::format(
        "the struct_size of {} is {}, and this library's is {}; start from the struct's INIT macro, and run "
        "with a library at least as new as the header",
        name, size, sizeof(Struct)));
  }
};

}  // namespace autotune
