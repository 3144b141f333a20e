#include "launch/arguments.hpp"

#include <algorithm>
#include <cstring>

#include "support/failure.hpp"
#include "support/numbers.hpp"

namespace autotune {
namespace {

CUtensorMapDataType map_type_of(ElementType type) {
  switch (type) {
    case ElementType::F32:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case ElementType::F16:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case ElementType::BF16:
      return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case ElementType::F64:
      return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case ElementType::I32:
      return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case ElementType::U32:
      return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case ElementType::I64:
      return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case ElementType::U64:
      return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    default:
      return size_of(type) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

/// On Blackwell, drivers may set bit 85 in the descriptor of a strided tensor of under 128 KiB, which then causes
/// sporadic illegal accesses. The release notes of NVIDIA's data center driver 595.71.05 say to clear it.
void correct_small_tensor_map(CUtensorMap& map, uint64_t spanned_bytes) {
  if (spanned_bytes < 128 << 10) map.opaque[1] &= ~(uint64_t{1} << (85 - 64));
}

}  // namespace

Arguments::Arguments(const Launch& launch, int64_t architecture)
    : is_blackwell_(architecture >= 100 && architecture < 130) {
  size_t bytes = 0;
  for (const Argument& argument : launch.arguments) {
    if (const auto* words = std::get_if<Words>(&argument)) {
      places_.push_back(static_cast<uint32_t>(offsetof(Bound, words) + words_.size() * sizeof(uint64_t)));
      for (const Word& word : *words) add(word);
      bytes += words->size() * sizeof(uint64_t);
    } else if (const auto* packed = std::get_if<Packed>(&argument)) {
      places_.push_back(static_cast<uint32_t>(offsetof(Bound, words) + words_.size() * sizeof(uint64_t)));
      add(*packed);
      bytes += static_cast<size_t>(round_up(std::ssize(packed->bytes), 8));
    } else {
      places_.push_back(static_cast<uint32_t>(offsetof(Bound, maps) + maps_.size() * sizeof(CUtensorMap)));
      add(std::get<TensorMap>(argument));
      bytes += sizeof(CUtensorMap);
    }
  }
  if (places_.size() > most_arguments || bytes > most_bytes) {
    refuse_input(launch.kernel.entry + " has more than 64 arguments, or more than 4096 bytes of them");
  }
}

void Arguments::add(const Word& word) {
  words_.push_back(0);
  merge(word, words_.size() - 1, 0);
}

void Arguments::merge(const Word& word, size_t index, int64_t shift) {
  const auto place = static_cast<uint32_t>(index);
  const bool is_slot = word.from == Word::From::Slot;
  if (is_slot) slot_uses_.push_back({place, static_cast<uint32_t>(word.value), uint64_t{1} << shift});
  for (const auto& [slot, factor] : word.offset.terms) {
    if (factor != 0) slot_uses_.push_back({place, static_cast<uint32_t>(slot), static_cast<uint64_t>(factor) << shift});
  }
  if (word.from == Word::From::Scratch) scratch_uses_.push_back(place);
  words_[index] += ((is_slot ? 0 : word.value) + static_cast<uint64_t>(word.offset.constant)) << shift;
}

void Arguments::add(const Packed& packed) {
  const size_t first = words_.size();
  words_.resize(first + static_cast<size_t>(ceil_div(std::ssize(packed.bytes), 8)));
  std::memcpy(&words_[first], packed.bytes.data(), packed.bytes.size());
  for (const auto& [offset, word] : packed.fields) merge(word, first + static_cast<size_t>(offset / 8), offset % 8 * 8);
}

void Arguments::add(const TensorMap& map) {
  const int64_t swizzle_bytes = map.swizzle_bytes.value_or(map.box[0] * size_of(map.type));
  Map laid_out{.type = map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : map_type_of(map.type),
               .swizzle = swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                          : swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                          : swizzle_bytes == 0  ? CU_TENSOR_MAP_SWIZZLE_NONE
                                                : CU_TENSOR_MAP_SWIZZLE_32B,
               .rank = static_cast<uint32_t>(map.rank),
               .element_bytes = static_cast<uint32_t>(size_of(map.type)),
               .first_word = words_.size()};
  std::ranges::copy(map.extents, laid_out.extents.begin());
  std::ranges::transform(map.box, laid_out.box.begin(),
                         [](int64_t size) { return static_cast<cuuint32_t>(std::max<int64_t>(size, 1)); });
  maps_.push_back(laid_out);
  add(map.address);
  for (const Word& stride : std::span(map.strides).first(map.rank - 1)) add(stride);
}

void Arguments::bind(Slots slots, CUdeviceptr scratch, Bound& bound) const {
  std::ranges::copy(words_, bound.words.data());
  for (const auto& [word, slot, factor] : slot_uses_) bound.words[word] += factor * slots[slot];
  for (const uint32_t word : scratch_uses_) bound.words[word] += scratch;
  std::ranges::transform(places_, bound.pointers.data(),
                         [&](uint32_t place) { return reinterpret_cast<char*>(&bound) + place; });
}

void Arguments::encode(Bound& bound) const {
  static constexpr std::array<cuuint32_t, TensorMap::most_dimensions> steps{1, 1, 1, 1, 1};
  for (CUtensorMap* encoded = bound.maps.data(); const Map& map : maps_) {
    const uint64_t* words = &bound.words[map.first_word];
    std::array<cuuint64_t, TensorMap::most_dimensions - 1> strides{};
    uint64_t spanned_bytes = map.extents[0] * map.element_bytes;
    for (uint32_t i = 1; i < map.rank; ++i) {
      strides[i - 1] = words[i] * map.element_bytes;
      spanned_bytes += (map.extents[i] - 1) * strides[i - 1];
    }
    check(driver().cuTensorMapEncodeTiled(encoded, map.type, map.rank, as_pointer(words[0]), map.extents.data(),
                                          strides.data(), map.box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                          map.swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "encode a tensor map");
    if (is_blackwell_) correct_small_tensor_map(*encoded, spanned_bytes);
    ++encoded;
  }
}

}  // namespace autotune
