#include "capture/replay/addresses.hpp"

#include <algorithm>
#include <utility>

namespace autotune::capture {
namespace {

constexpr uint64_t word_bytes = 8;

bool may_hide_pointer(const Type& type) {
  return type.kind == Type::Kind::Opaque ||
         (is_integer(type.scalar) && type.scalar != ElementType::Bool && (type.size == 1 || type.size == word_bytes));
}

}  // namespace

Slots::Slots(const Type& type) : stride(type.size) {
  if (type.size == 1 && type.kind != Type::Kind::Struct && may_hide_pointer(type)) {
    stride = word_bytes;
    leaves.push_back({"", 0, &type});
    return;
  }
  for (const Leaf& leaf : leaves_of(type)) {
    if (leaf.type->kind != Type::Kind::Scalar && leaf.type->kind != Type::Kind::Opaque) {
      leaves.push_back(leaf);
    } else if (may_hide_pointer(*leaf.type) && stride % word_bytes == 0) {
      const uint64_t first = (leaf.offset + word_bytes - 1) / word_bytes * word_bytes;
      for (uint64_t at = first; at + word_bytes <= leaf.offset + leaf.bytes(); at += word_bytes)
        leaves.push_back({leaf.path, at, leaf.type});
    }
  }
}

std::vector<Word> words_in(std::string_view bytes, uint64_t start, uint64_t end, const Slots& slots) {
  constexpr uint64_t lowest_address = uint64_t{1} << 32;
  constexpr uint64_t address_limit = uint64_t{1} << 48;
  std::vector<Word> words;
  for (uint64_t element = start; !slots.leaves.empty() && element + slots.stride <= end; element += slots.stride) {
    for (const Leaf& leaf : slots.leaves) {
      Word word{element + leaf.offset, 0, &leaf};
      std::memcpy(&word.value, &bytes[word.at], word_bytes);
      const bool is_declared = word.is_declared_pointer() || word.is_handle();
      if (is_declared ? word.value != 0 : word.value >= lowest_address && word.value < address_limit)
        words.push_back(word);
    }
  }
  return words;
}

void AllocationMap::discover(std::span<const Word> words) {
  std::vector<uint64_t> addresses;
  for (const Word& word : words) {
    if (!word.is_handle() && around(word.value) == nullptr) addresses.push_back(word.value);
  }
  discover_addresses(std::exchange(addresses, {}));
  for (const Word& word : words) {
    if (word.is_declared_pointer() && around(word.value) == nullptr) addresses.push_back(word.value - 1);
  }
  discover_addresses(std::move(addresses));
}

const Allocation* AllocationMap::around(uint64_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.start <= address ? &found->second : nullptr;
}

void AllocationMap::discover_addresses(std::vector<uint64_t> addresses) {
  constexpr size_t batch = 1024;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  for (std::span<const uint64_t> rest = addresses; !rest.empty();) {
    const auto [allocation, index] = program_.locate(rest.first(std::min(batch, rest.size())));
    const bool is_found = allocation.kind != Allocation::Kind::None;
    if (is_found) by_end_[allocation.start + allocation.size] = allocation;
    rest = rest.subspan(is_found ? index + 1 : index);
    while (!rest.empty() && around(rest[0]) != nullptr) rest = rest.subspan(1);
  }
}

}  // namespace autotune::capture
