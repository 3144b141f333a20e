#include "capture/source/dwarf.hpp"

#include <fmt/core.h>

#include <cstring>

#include "support/failure.hpp"

namespace autotune::capture::dwarf {
namespace {

enum class Form : uint8_t {
  Address = 0x01,
  Block2 = 0x03,
  Block4 = 0x04,
  Data2 = 0x05,
  Data4 = 0x06,
  Data8 = 0x07,
  String = 0x08,
  Block = 0x09,
  Block1 = 0x0a,
  Data1 = 0x0b,
  Flag = 0x0c,
  Signed = 0x0d,
  Unsigned = 0x0f,
  Reference4 = 0x13,
};

[[noreturn]] void give_up(const std::string& cause) {
  throw Failure(Cause::Compiler, "the compiler's debug information cannot be read: " + cause);
}

struct Cursor {
  std::string_view rest;

  std::string_view bytes(size_t count) {
    if (count > rest.size()) give_up("it is cut short");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  uint64_t fixed(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, bytes(size).data(), size);
    return value;
  }

  uint64_t leb128() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const uint64_t byte = fixed(1);
      if (shift < 64) value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  /// A member's offset is the expression `DW_OP_plus_uconst N`. No other block's value is used.
  uint64_t block(size_t size) {
    Cursor expression{bytes(size)};
    return size > 1 && expression.fixed(1) == 0x23 ? expression.leb128() : 0;
  }

  uint64_t number(Form form) {
    switch (form) {
      case Form::Data1:
      case Form::Flag:
        return fixed(1);
      case Form::Data2:
        return fixed(2);
      case Form::Data4:
      case Form::Reference4:
        return fixed(4);
      case Form::Data8:
      case Form::Address:
        return fixed(8);
      case Form::Signed:
      case Form::Unsigned:
        return leb128();
      case Form::Block1:
        return block(fixed(1));
      case Form::Block2:
        return block(fixed(2));
      case Form::Block4:
        return block(fixed(4));
      case Form::Block:
        return block(leb128());
      default:
        give_up(fmt::format("it has the DWARF form {:#x}", static_cast<int>(form)));
    }
  }
};

struct Abbreviation {
  Tag tag{};
  bool has_children = false;
  std::vector<std::pair<Attribute, Form>> attributes;
};

std::map<uint64_t, Abbreviation> read_abbreviations(Cursor cursor) {
  std::map<uint64_t, Abbreviation> all;
  while (const uint64_t code = cursor.leb128()) {
    Abbreviation& made = all[code] = {static_cast<Tag>(cursor.leb128()), cursor.fixed(1) != 0};
    while (const uint64_t attribute = cursor.leb128())
      made.attributes.emplace_back(static_cast<Attribute>(attribute), static_cast<Form>(cursor.leb128()));
    cursor.leb128();
  }
  return all;
}

}  // namespace

std::map<uint64_t, Entry> read_entries(std::string_view info_section, std::string_view abbreviation_section) {
  if (info_section.empty()) give_up("there is none");
  const std::map<uint64_t, Abbreviation> abbreviations = read_abbreviations({abbreviation_section});
  const std::string_view unit = info_section.substr(0, Cursor{info_section}.fixed(4) + 4);
  Cursor cursor{unit};
  cursor.bytes(4);
  if (const uint64_t version = cursor.fixed(2); version > 4) give_up(fmt::format("it is DWARF {}", version));
  cursor.bytes(5);  // The abbreviations' offset and the size of an address.

  std::map<uint64_t, Entry> entries;
  for (std::vector<Entry*> parents; !cursor.rest.empty();) {
    const uint64_t offset = unit.size() - cursor.rest.size();
    const uint64_t code = cursor.leb128();
    if (code == 0) {
      if (!parents.empty()) parents.pop_back();
      continue;
    }
    if (!abbreviations.contains(code)) give_up("an abbreviation is missing");
    const Abbreviation& abbreviation = abbreviations.at(code);
    Entry& entry = entries[offset] = {abbreviation.tag};
    for (const auto& [attribute, form] : abbreviation.attributes) {
      if (form == Form::String) {
        entry.texts[attribute] = cursor.bytes(cursor.rest.find('\0'));
        cursor.bytes(1);
      } else {
        entry.numbers[attribute] = cursor.number(form);
      }
    }
    if (!parents.empty()) parents.back()->children.push_back(&entry);
    if (abbreviation.has_children) parents.push_back(&entry);
  }
  return entries;
}

}  // namespace autotune::capture::dwarf
