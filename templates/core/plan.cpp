#include "core/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "support/numbers.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string describe(const Word& word) {
  std::string text = fmt::format("{}:{}", static_cast<int>(word.from), word.value);
  if (word.offset.constant != 0) text += fmt::format("+{}", word.offset.constant);
  for (const auto& [slot, factor] : word.offset.terms) {
    if (factor != 0) text += fmt::format("+{}*{}", factor, slot);
  }
  return text + " ";
}

std::string describe(const Extent& extent) { return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z); }

std::string describe(const Words& words) {
  std::string text;
  for (const Word& word : words) text += describe(word);
  return text;
}

std::string describe(const TensorMap& map) {
  Words words{map.address};
  words.insert(words.end(), map.strides.begin(), map.strides.begin() + static_cast<ptrdiff_t>(map.rank - 1));
  return fmt::format("map {} {} {} {}{}", map.rounds_to_tf32 ? "tf32" : name_of(map.type), describe(words),
                     fmt::join(std::span(map.extents).first(map.rank), "x"),
                     fmt::join(map.box.begin(), std::ranges::find(map.box, 0), "x"),
                     map.swizzle_bytes ? fmt::format(" swizzle {}", *map.swizzle_bytes) : "");
}

std::string describe(const Packed& packed) {
  std::string text = fmt::format("packed {:02x} ", fmt::join(packed.bytes, ""));
  for (const auto& [offset, word] : packed.fields) text += fmt::format("{}={}", offset, describe(word));
  return text;
}

bool is_slot(const Word& word, size_t slot) { return word.from == Word::From::Slot && word.value == slot; }

template <class Visit>
void each_word(Plan& plan, Visit visit) {
  for (Launch& launch : plan.launches) {
    for (Argument& argument : launch.arguments) {
      if (auto* map = std::get_if<TensorMap>(&argument)) {
        visit(map->address);
        std::ranges::for_each(map->strides, visit);
      } else if (auto* packed = std::get_if<Packed>(&argument)) {
        std::ranges::for_each(packed->fields, visit, &Packed::Field::word);
      } else {
        std::ranges::for_each(std::get<Words>(argument), visit);
      }
    }
  }
}

}  // namespace

Word Plan::reserve_scratch(int64_t bytes) {
  const Word start = Word::scratch(scratch_bytes);
  scratch_bytes += round_up(bytes, 256);
  return start;
}

void Plan::replace_slot(size_t slot, Word word) {
  each_word(*this, [&](Word& old) {
    if (is_slot(old, slot)) old = {word.from, word.value, old.offset};
    for (Offset::Term& term : old.offset.terms) {
      if (term.slot == slot) old.offset.constant += std::exchange(term.factor, 0) * static_cast<int64_t>(word.value);
    }
  });
}

void Plan::offset_slot(size_t slot, const Offset& offset) {
  each_word(*this, [&](Word& word) {
    if (is_slot(word, slot)) word.offset = offset;
  });
}

void Plan::append(Plan other) {
  // Scratch is cleared only before the first launch, so no other plan may write to a part that is cleared.
  const int64_t start = clearings.empty() && other.clearings.empty() ? 0 : round_up(scratch_bytes, 256);
  each_word(other, [&](Word& word) {
    if (word.from == Word::From::Scratch) word.value += static_cast<uint64_t>(start);
  });
  for (const auto& [offset, bytes] : other.clearings) clearings.push_back({start + offset, bytes});
  scratch_bytes = std::max(scratch_bytes, start + other.scratch_bytes);
  if (launches.empty()) main_launch = other.main_launch;
  std::ranges::move(other.launches, std::back_inserter(launches));
}

std::string Plan::code_hash() const {
  Plan bare = *this;
  bare.conditions.clear();
  return bare.hash();
}

std::string Plan::hash() const {
  std::string text = std::to_string(scratch_bytes) + conditions;
  for (const auto& [offset, bytes] : clearings) text += fmt::format("\nclear {} {}", offset, bytes);
  for (const auto& [name, slot, bytes] : symbols) text += fmt::format("\nsymbol {} {} {}", name, slot, bytes);
  for (const Launch& launch : launches) {
    text += fmt::format("\n{} {} {} {} {} {} {}", launch.kernel.id(), describe(launch.grid), describe(launch.block),
                        launch.cluster, launch.shared_bytes, launch.persistent, launch.dependent);
    if (!launch.kernel.names.empty()) text += fmt::format(" {} {}x{}", launch.name, launch.cluster_y, launch.cluster_z);
    if (launch.cooperative) text += " cooperative";
    for (const Argument& argument : launch.arguments) {
      text += std::visit([](const auto& value) { return fmt::format("\n{}", describe(value)); }, argument);
    }
  }
  return hash_text(text);
}

}  // namespace autotune
