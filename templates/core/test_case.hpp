#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/plan.hpp"

namespace autotune {

/// Raw elements, from an offset to the end of the file.
struct DataFile {
  std::string path;
  int64_t offset = 0;
  /// If set, there is no file, and this writes whole elements, from an offset in bytes.
  std::function<void(int64_t, std::span<char>)> generate;
};

struct Fill {
  /// The order matches `Start` in tuner/measure/device/region.cuh.
  enum class Kind : uint8_t { Poison, Normal, Uniform, Sequence, File };

  Kind kind = Kind::Normal;
  double low = 0;  // Values lie in [low, high), or all equal `low` if `high` does.
  double high = 0;
  DataFile file;
};

/// Tolerances for an output whose expected values have its own type. They come from `file`, or else from the reference.
struct Expectation {
  /// `Check` leaves the output to the test case's check kernel.
  enum class Comparison : uint8_t { Elements, Unordered, Check, None };

  double relative = 0;
  std::optional<double> absolute;  // Defaults to `relative` times the typical expected magnitude.
  std::optional<DataFile> file;
  Comparison comparison = Comparison::Elements;
  int64_t record = 1;  // The elements that stay together when an unordered output is sorted.

  bool is_compared() const { return comparison <= Comparison::Unordered; }
};

/// An address that a buffer holds. The layout matches tuner/measure/device/swap_pointers.cu.
struct StoredPointer {
  int64_t at = 0;      // In bytes, a multiple of 8.
  size_t slot = 0;     // Of the buffer that it points into.
  int64_t offset = 0;  // In bytes.
};

/// How a buffer is read through a texture object.
struct TextureView {
  /// In the order of CUaddress_mode.
  enum class Address : uint8_t { Wrap, Clamp, Mirror, Border };

  int64_t channels = 1;
  std::vector<int64_t> extents;  // In texels. None for linear memory.
  int64_t pitch = 0;             // In texels. With 0, the extents are those of a CUDA array.
  Address address = Address::Clamp;
  bool filters_linearly = false;
  bool has_normalized_coordinates = false;
  bool has_normalized_values = false;
};

struct Buffer {
  enum class Access : uint8_t { Read, Write, ReadWrite };

  std::string name;
  size_t slot = 0;
  ElementType type = ElementType::F32;
  Access access = Access::Read;
  int64_t count = 0;
  int64_t misalignment = 0;  // In elements.
  /// For an output without an `expectation`, the reference writes each expected value (double) and its tolerance
  /// (float) to these slots. Elements that it skips must stay untouched.
  size_t expected_slot = 0;
  size_t allowed_slot = 0;
  Fill fill;  // An output that is not read starts as poison instead.
  std::optional<Expectation> expectation;
  bool is_restored = false;  // Refilled before every timed call.
  /// Lists the addresses among its contents, if there are any. There may be millions, so that is left until needed.
  std::function<std::vector<StoredPointer>()> pointers;
  std::optional<TextureView> texture;  // If so, the slot holds a texture object.

  int64_t bytes() const { return count * size_of(type); }
  bool is_output() const { return access != Access::Read; }
  bool is_unordered() const { return expectation && expectation->comparison == Expectation::Comparison::Unordered; }
};

/// What a check kernel takes besides a call's slots.
struct CheckInput {
  enum class Kind : uint8_t { Failures, Initial, Expected };

  Kind kind = Kind::Failures;
  size_t slot = 0;  // Of the output whose initial or expected contents it is.
};

struct TestCase {
  std::vector<Buffer> buffers;
  std::vector<uint64_t> slots;  // With the scalars filled in.
  Plan reference;
  bool is_default_the_reference = false;          // If so, the reference may be as wrong as any other config.
  std::string reference_title = "the reference";  // How error messages name the reference.
  Plan check;                                     // A user's launches that count a result's failures.
  std::vector<CheckInput> check_inputs;           // Their slots follow those of a call.
  Settings interface;                             // The values that it was made for; see `Operation::for_config`.
  double work_units = 1;                          // A call's time is divided by this.
};

}  // namespace autotune
