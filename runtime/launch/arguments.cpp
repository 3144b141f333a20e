#include "launch/arguments.hpp"

#include <algorithm>

#include "core/failure.hpp"

namespace autotune {

Arguments::Arguments(const Launch& launch) {
  size_t bytes = 0;
  for (const Argument& argument : launch.arguments) {
    if (const auto* words = std::get_if<Words>(&argument)) {
      places_.push_back(static_cast<uint32_t>(offsetof(Bound, words) + recipes_.size() * sizeof(uint64_t)));
      for (const Word& word : *words) add(word);
      bytes += words->size() * sizeof(uint64_t);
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
  const bool is_slot = word.from == Word::From::Slot;
  recipes_.push_back({is_slot ? 0 : word.value, is_slot ? static_cast<uint32_t>(word.value) : 0, word.from});
}

void Arguments::add(const TensorMap& map) {
  constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                             CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_UINT8};
  const int64_t row_bytes = map.box[0] * size_of(map.type);
  Map laid_out{.type = map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : types[static_cast<size_t>(map.type)],
               .swizzle = row_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                          : row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                            : CU_TENSOR_MAP_SWIZZLE_32B,
               .box = {static_cast<cuuint32_t>(map.box[0]), static_cast<cuuint32_t>(map.box[1]), 1},
               .element_bytes = static_cast<uint32_t>(size_of(map.type)),
               .first_word = recipes_.size()};
  std::ranges::copy(map.extents, laid_out.extents.begin());
  maps_.push_back(laid_out);
  for (const Word& word : {map.address, map.strides[0], map.strides[1]}) add(word);
}

void Arguments::bind(Slots slots, CUdeviceptr scratch, Bound& bound) const {
  const std::array<uint64_t, 2> fixed{0, scratch};
  const std::array sources{fixed.data(), slots.data(), &fixed[1]};  // In the order of Word::From.
  std::ranges::transform(recipes_, bound.words.data(), [&](const Recipe& recipe) {
    return recipe.offset + sources[static_cast<size_t>(recipe.from)][recipe.index];
  });
  std::ranges::transform(places_, bound.pointers.data(),
                         [&](uint32_t place) { return reinterpret_cast<char*>(&bound) + place; });
}

void Arguments::encode(Bound& bound) const {
  static constexpr std::array<cuuint32_t, 3> steps{1, 1, 1};
  for (CUtensorMap* encoded = bound.maps.data(); const Map& map : maps_) {
    const uint64_t* words = &bound.words[map.first_word];
    const std::array<cuuint64_t, 2> strides{words[1] * map.element_bytes, words[2] * map.element_bytes};
    check(driver().cuTensorMapEncodeTiled(encoded++, map.type, 3, as_pointer(words[0]), map.extents.data(),
                                          strides.data(), map.box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                          map.swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "encode a tensor map");
  }
}

}  // namespace autotune
