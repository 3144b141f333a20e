// Finds the words in memory that may be addresses, and asks the program which of them are.
#pragma once

#include <map>

#include "capture/replay/paused_program.hpp"
#include "capture/source/types.hpp"

namespace autotune::capture {

/// Where elements of one type may hold an address or a handle.
struct Slots {
  /// Integers of 64 bits, bytes and opaque types may hide a pointer. Other scalars are not searched, since two 32-bit
  /// indices can look like an address.
  explicit Slots(const Type& type);

  uint64_t stride = 0;
  std::vector<Leaf> leaves;
};

struct Word {
  uint64_t at = 0;
  uint64_t value = 0;
  const Leaf* leaf = nullptr;

  bool is_declared_pointer() const { return leaf->type->kind == Type::Kind::Pointer; }
  bool is_handle() const {
    return leaf->type->kind == Type::Kind::Texture || leaf->type->kind == Type::Kind::Unsupported;
  }
};

/// The pointers and handles that are not null, and the other words that are large enough to be addresses, in the
/// elements from `start` to `end`.
std::vector<Word> words_in(std::string_view bytes, uint64_t start, uint64_t end, const Slots& slots);

/// The allocations that have been found so far.
class AllocationMap {
 public:
  explicit AllocationMap(PausedProgram& program) : program_(program) {}

  /// Finds those that the words point into, or just past.
  void discover(std::span<const Word> words);

  const Allocation* around(uint64_t address) const;

 private:
  void discover_addresses(std::vector<uint64_t> addresses);

  PausedProgram& program_;
  std::map<uint64_t, Allocation> by_end_;
};

}  // namespace autotune::capture
