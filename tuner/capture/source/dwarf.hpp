// Parses the DWARF that NVIDIA's compilers write with -G: one unit, with its strings in place.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::capture::dwarf {

enum class Tag : uint16_t {
  Array = 0x01,
  Class = 0x02,
  Enumeration = 0x04,
  Parameter = 0x05,
  Member = 0x0d,
  Pointer = 0x0f,
  Reference = 0x10,
  Struct = 0x13,
  FunctionType = 0x15,
  Typedef = 0x16,
  Union = 0x17,
  Inheritance = 0x1c,
  Base = 0x24,
  Const = 0x26,
  Function = 0x2e,
  Variable = 0x34,
  Volatile = 0x35,
  Restrict = 0x37,
};

enum class Attribute : uint16_t {
  Name = 0x03,
  ByteSize = 0x0b,
  BitSize = 0x0d,
  UpperBound = 0x2f,
  AddressClass = 0x33,
  Count = 0x37,
  MemberOffset = 0x38,
  Encoding = 0x3e,
  Type = 0x49,
  LinkageName = 0x2007,
};

struct Entry {
  Tag tag{};
  std::map<Attribute, uint64_t> numbers;  // A reference is the key of another entry.
  std::map<Attribute, std::string> texts;
  std::vector<const Entry*> children;

  bool has(Attribute attribute) const { return numbers.contains(attribute); }
  uint64_t number(Attribute attribute) const { return has(attribute) ? numbers.at(attribute) : 0; }
  std::string text(Attribute attribute) const { return texts.contains(attribute) ? texts.at(attribute) : ""; }
};

/// The entries by their offsets. Throws a Failure if it cannot read them.
std::map<uint64_t, Entry> read_entries(std::string_view info_section, std::string_view abbreviation_section);

}  // namespace autotune::capture::dwarf
