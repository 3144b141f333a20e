#pragma once

#include "core/plan.hpp"
#include "cuda/driver.hpp"

namespace autotune {

/// A launch's arguments, laid out beforehand so that binding them takes a few straight loops. The driver's work
/// between two calls leaves the processor's caches and branch predictors cold.
class Arguments {
 public:
  static constexpr size_t most_arguments = 64;
  static constexpr size_t most_bytes = 4096;  // The driver's limit before CUDA 12.1.

  /// The buffers passed to the driver. `pointers` points into the other two.
  struct Bound {
    std::array<CUtensorMap, most_bytes / sizeof(CUtensorMap)> maps;
    std::array<uint64_t, most_bytes / sizeof(uint64_t)> words;
    std::array<void*, most_arguments> pointers;
  };

  /// Throws if they pass the limits.
  Arguments(const Launch& launch, int64_t architecture);

  void bind(Slots slots, CUdeviceptr scratch, Bound& bound) const;

  /// Encodes the tensor maps. Call it after `bind`.
  void encode(Bound& bound) const;

 private:
  struct SlotUse {
    uint32_t word;
    uint32_t slot;
    uint64_t factor;
  };

  struct Map {
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    std::array<cuuint64_t, TensorMap::most_dimensions> extents;
    std::array<cuuint32_t, TensorMap::most_dimensions> box;
    uint32_t rank;
    uint32_t element_bytes;
    size_t first_word;  // Of its address and its strides.
  };

  void add(const Word& word);
  void add(const TensorMap& map);
  void add(const Packed& packed);

  /// Adds the word, moved left by so many bits, to one of `words_`.
  void merge(const Word& word, size_t index, int64_t shift);

  bool is_blackwell_;
  std::vector<uint64_t> words_;  // Without the slots' values and the address of scratch.
  std::vector<SlotUse> slot_uses_;
  std::vector<uint32_t> scratch_uses_;
  std::vector<Map> maps_;
  std::vector<uint32_t> places_;  // Each argument's byte offset within a `Bound`.
};

}  // namespace autotune
