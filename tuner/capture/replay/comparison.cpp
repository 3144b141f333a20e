#include "capture/replay/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "measure/magnitude.hpp"
#include "support/failure.hpp"

namespace autotune::capture {
namespace {

/// A part of a buffer that holds one type.
struct Extent {
  uint64_t start = 0;
  uint64_t end = 0;
  const Type* type = nullptr;
};

/// One field of each of `count` elements.
struct Column {
  uint64_t start = 0;
  uint64_t count = 0;
  uint64_t stride = 0;
  Leaf leaf;

  bool is_float() const { return leaf.type->kind == Type::Kind::Scalar && !is_integer(leaf.type->scalar); }
};

bool is_opaque(const View& view) { return view.type->kind == Type::Kind::Opaque; }

/// What a pointer points to is taken to go on until the next pointer's target.
std::vector<Extent> extents_of(const SavedBuffer& buffer) {
  std::vector<View> views = buffer.views;
  std::ranges::sort(views, {}, [](const View& view) {
    return std::tuple(view.offset, is_opaque(view), view.is_const, ~view.type->size);
  });
  std::vector<Extent> extents;
  uint64_t pointed_end = 0;
  for (const View& view : views) {
    // A pointer to a member says nothing new, and nor does the next row's in a table.
    if (view.offset < pointed_end || view.offset >= buffer.before.size()) continue;
    pointed_end = view.offset + view.type->size;
    if (!extents.empty()) {
      Extent& last = extents.back();
      if (!view.is_in_argument && view.type == last.type && (view.offset - last.start) % view.type->size == 0) continue;
      last.end = view.offset;
    }
    extents.push_back({extents.empty() ? view.offset % view.type->size : view.offset, buffer.before.size(), view.type});
  }
  return extents;
}

std::optional<ElementType> sole_type_of(const SavedBuffer& buffer, std::span<const Extent> extents) {
  std::set<const Type*> types;
  for (const Extent& extent : extents) types.insert(extent.type);
  for (const View& view : buffer.views) {
    if (!is_opaque(view)) types.insert(view.type);
  }
  std::set<std::optional<ElementType>> scalars;
  for (const Type* type : types) scalars.insert(sole_scalar_of(*type));
  if (scalars.size() != 1 || !*scalars.begin()) return std::nullopt;
  const auto size = static_cast<uint64_t>(size_of(**scalars.begin()));
  const bool is_aligned = std::ranges::all_of(extents, [&](const Extent& each) { return each.start % size == 0; });
  return is_aligned && buffer.before.size() % size == 0 ? *scalars.begin() : std::nullopt;
}

double float_at(const char* bytes, ElementType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, static_cast<size_t>(size_of(type)));
  if (type == ElementType::F64) return std::bit_cast<double>(bits);
  if (type == ElementType::F32 || type == ElementType::BF16)
    return std::bit_cast<float>(static_cast<uint32_t>(type == ElementType::F32 ? bits : bits << 16));
  const auto [fraction_bits, exponent_bits] = type == ElementType::F16 ? std::pair(10, 5) : std::pair(3, 4);
  const int fraction = static_cast<int>(bits) & ((1 << fraction_bits) - 1);
  const int exponent = static_cast<int>(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
  if (type == ElementType::F16 ? exponent == 31 : (bits & 0x7f) == 0x7f) return NAN;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double sign = bits >> (fraction_bits + exponent_bits) != 0 ? -1 : 1;
  return sign *
         std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0), std::max(exponent, 1) - bias - fraction_bits);
}

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// A config that skips elements is fast, and would pass if the launch changed them by less than their tolerance.
Tolerance tolerance_for(ElementType type, double magnitude, double change, const std::string& name,
                        std::vector<std::string>& notes) {
  const double usual = info_of(type).usual_tolerance;
  // A typical element may be off by atol + rtol * magnitude, which must stay below a quarter of its change.
  const double needed = change > 0 && magnitude > 0 ? change / magnitude / 8 : usual;
  const double least = size_of(type) >= 4 ? usual / 100 : usual;  // A few units in the last place.
  const double relative = std::clamp(needed, least, usual);
  const bool hides_change = 4 * needed <= relative;
  if (hides_change || relative < usual) {
    const std::string note =
        fmt::format("This launch changes '{}' so little that {}", name,
                    hides_change ? "a config which skips work may pass; choose one that changes it more"
                                 : "its tolerance is tighter than usual");
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  return {relative, relative * magnitude};
}

/// From the values that the kernel changed, since the rest of an allocation may be another array's, or never written.
/// Nothing if it changed none.
std::optional<Tolerance> tolerance_of(const SavedBuffer& buffer, const Column& column,
                                      std::vector<std::string>& notes) {
  constexpr size_t most_samples = 1 << 16;
  const ElementType type = column.leaf.type->scalar;
  const uint64_t size = column.leaf.type->size;
  std::vector<uint64_t> places;
  uint64_t seen = 0;
  uint64_t step = 1;
  for (uint64_t i = 0; i < column.count * column.leaf.count; ++i) {
    const uint64_t at = column.start + i / column.leaf.count * column.stride + i % column.leaf.count * size;
    if (std::memcmp(&buffer.before[at], &buffer.after[at], size) == 0 || seen++ % step != 0) continue;
    places.push_back(at);
    if (places.size() < most_samples) continue;
    // Thinning by 3 keeps every lane of a vector of 2 or 4 in the sample.
    for (size_t kept = 0; kept < most_samples / 3; ++kept) places[kept] = places[3 * kept];
    places.resize(most_samples / 3);
    step *= 3;
  }
  if (places.empty()) return std::nullopt;
  std::vector<double> values;
  std::vector<double> changes;
  for (const uint64_t at : places) {
    values.push_back(float_at(&buffer.after[at], type));
    changes.push_back(values.back() - float_at(&buffer.before[at], type));
  }
  return tolerance_for(type, typical_magnitude(std::move(values)), typical_magnitude(std::move(changes)), buffer.name,
                       notes);
}

bool has_changed(const SavedBuffer& buffer, const Extent& extent) {
  return std::memcmp(&buffer.before[extent.start], &buffer.after[extent.start], extent.end - extent.start) != 0;
}

/// Outputs that share an allocation get the tightest of their tolerances.
void set_tolerances(const SavedBuffer& buffer, std::span<const Extent> extents, ElementType type,
                    Comparison& comparison) {
  const Type scalar{Type::Kind::Scalar, "", static_cast<uint64_t>(size_of(type)), type};
  std::optional<double> least;
  for (const Extent& extent : extents) {
    const auto own =
        tolerance_of(buffer, {extent.start, (extent.end - extent.start) / scalar.size, scalar.size, {"", 0, &scalar}},
                     comparison.notes);
    if (!own || own->absolute <= 0) continue;
    least = std::min(own->absolute, least.value_or(own->absolute));
    if (own->relative < comparison.rtol.value_or(info_of(type).usual_tolerance)) comparison.rtol = own->relative;
  }
  comparison.atol = least.value_or(0);
}

std::string_view cuda_name_of(ElementType type) {
  if (type == ElementType::F16) return "__half";
  if (type == ElementType::BF16) return "__nv_bfloat16";
  return type == ElementType::E4M3 ? "__nv_fp8_e4m3" : type == ElementType::F64 ? "double" : "float";
}

/// Padding and pointers are left out. It sets no statements if comparing every byte would do.
void plan_check(const SavedBuffer& buffer, std::span<const Extent> extents, Comparison& comparison) {
  constexpr size_t most_statements = 1024;
  std::vector<std::string> statements;
  bool is_needed = false;
  std::set<std::string> unknown;
  const auto same = [&](uint64_t start, uint64_t count, uint64_t stride, uint64_t bytes, const std::string& what) {
    if (bytes > 0)
      statements.push_back(fmt::format("  buffer.same({}, {}, {}, {});  // {}\n", start, count, stride, bytes, what));
  };
  for (const Extent& extent : extents) {
    const uint64_t stride = extent.type->size;
    const uint64_t count = (extent.end - extent.start) / stride;
    const bool is_output = has_changed(buffer, extent);
    uint64_t covered = 0;
    for (const Leaf& leaf : leaves_of(*extent.type)) {
      const Column column{extent.start + leaf.offset, count, stride, leaf};
      const std::string what = extent.type->name + leaf.path;
      covered += leaf.bytes();
      if (is_output && leaf.type->kind == Type::Kind::Opaque) unknown.insert(leaf.type->name);
      if (const auto tolerance =
              is_output && column.is_float() ? tolerance_of(buffer, column, comparison.notes) : std::nullopt) {
        statements.push_back(fmt::format("  buffer.close<{}>({}, {}, {}, {}, {:.3g}, {:.3g});  // {}\n",
                                         cuda_name_of(leaf.type->scalar), column.start, count, stride, leaf.count,
                                         tolerance->relative, tolerance->absolute, what));
        is_needed = true;
      } else if (leaf.type->kind != Type::Kind::Pointer) {
        same(column.start, count, stride, leaf.bytes(), what);
      }
    }
    same(extent.start + count * stride, 1, 0, (extent.end - extent.start) % stride, "Less than an element.");
    is_needed |= is_output && covered < stride;
  }
  for (const std::string& name : unknown) {
    comparison.notes.push_back(
        fmt::format("The element type of the output '{}' could not be worked out, since it is declared as {}. Those "
                    "bytes must match exactly; if they hold floating-point values, give the buffer its type and count",
                    buffer.name, name));
  }
  if (!is_needed) return;
  if (statements.size() > most_statements)
    refuse_input(fmt::format("the output '{}' mixes types in over {} places, too many to compare", buffer.name,
                             most_statements));
  for (const std::string& statement : statements) comparison.check_statements += statement;
}

constexpr std::string_view check_prelude =
    R"cuda(// Written by `autotune capture`. Compares outputs that mix types with the program's own, field by field.
{}
using Size = unsigned long long;

// Each function compares one field of `count` elements, from byte `start` on and `stride` bytes apart.
struct Buffer {{
  const char* result;
  const char* expected;
  unsigned* failures;

  __device__ Size first() const {{ return Size(blockIdx.x) * blockDim.x + threadIdx.x; }}
  __device__ Size step() const {{ return Size(gridDim.x) * blockDim.x; }}

  __device__ void same(Size start, Size count, Size stride, Size bytes) const {{
    for (Size i = first(); i < count * bytes; i += step()) {{
      const Size at = start + i / bytes * stride + i % bytes;
      if (result[at] != expected[at]) atomicAdd(failures, 1);
    }}
  }}

  template <class T>
  __device__ void close(Size start, Size count, Size stride, Size length, double rtol, double atol) const {{
    for (Size i = first(); i < count * length; i += step()) {{
      const Size at = start + i / length * stride + i % length * sizeof(T);
      const double got = value_at<T>(result + at);
      const double wanted = value_at<T>(expected + at);
      const bool is_close = isfinite(wanted) && fabs(got - wanted) <= atol + rtol * fabs(wanted);
      if (!is_close && got != wanted && !(isnan(got) && isnan(wanted))) atomicAdd(failures, 1);
    }}
  }}

  template <class T>
  static __device__ double value_at(const char* bytes) {{
    T value;
    memcpy(&value, bytes, sizeof value);
    return sizeof value == sizeof(double) ? double(value) : double(float(value));
  }}
}};
)cuda";

}  // namespace

Comparison plan_comparison(const SavedBuffer& buffer) {
  const std::vector<Extent> extents = extents_of(buffer);
  Comparison comparison{sole_type_of(buffer, extents)};
  if (buffer.after.empty() || buffer.is_variable) return comparison;
  if (!comparison.type) {
    plan_check(buffer, extents, comparison);
  } else if (!is_integer(*comparison.type)) {
    set_tolerances(buffer, extents, *comparison.type, comparison);
  }
  return comparison;
}

std::string check_source(std::span<const std::pair<std::string, std::string>> kernels) {
  std::string text;
  for (const auto& [name, statements] : kernels) {
    text += fmt::format(
        "\n__global__ void {}(const char* result, const char* expected, unsigned* failures) {{\n"
        "  const Buffer buffer{{result, expected, failures}};\n{}}}\n",
        name, statements);
  }
  std::string includes;
  for (const auto& [use, header] : {std::pair("<__half>", "cuda_fp16.h"), std::pair("<__nv_bfloat16>", "cuda_bf16.h"),
                                    std::pair("<__nv_fp8_e4m3>", "cuda_fp8.h")}) {
    if (text.find(use) != std::string::npos) includes += fmt::format("#include <{}>\n", header);
  }
  return fmt::format(check_prelude, includes) + text;
}

}  // namespace autotune::capture
