// The types of a kernel's parameters and variables, as the compiler laid them out.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/element.hpp"

namespace autotune::capture {

struct Type {
  enum class Kind : uint8_t {
    Scalar,
    Pointer,
    Array,
    Struct,
    Texture,
    Opaque,      // void, a union, a bit field, or a struct that the kernel never looks into.
    Unsupported  // A handle that means nothing in another process. `name` says what it is.
  };

  struct Member {
    std::string name;  // Empty for a base class.
    uint64_t offset = 0;
    const Type* type = nullptr;
  };

  Kind kind = Kind::Opaque;
  std::string name;
  uint64_t size = 1;
  ElementType scalar = ElementType::U8;
  const Type* element = nullptr;  // Of an array, or what a pointer points to.
  bool points_to_const = false;
  std::vector<Member> members;

  /// The type itself, or an array's innermost element.
  const Type& without_extents() const { return kind == Kind::Array ? element->without_extents() : *this; }
};

/// A part of a type that is neither a struct nor an array, or an array of scalars.
struct Leaf {
  std::string path;  // As in ".cell.faces[2]". Empty for the whole.
  uint64_t offset = 0;
  const Type* type = nullptr;
  uint64_t count = 1;

  uint64_t bytes() const { return count * type->size; }
};

std::vector<Leaf> leaves_of(const Type& type);

/// The scalar type that fills the whole type, as f32 fills a float4.
std::optional<ElementType> sole_scalar_of(const Type& type);

struct Declaration {
  std::string name;  // A variable's is mangled.
  const Type* type = nullptr;
};

struct KernelInterface {
  KernelInterface() = default;
  KernelInterface(KernelInterface&&) = default;  // A copy's declarations would point into the original.

  std::deque<Type> types;
  std::vector<Declaration> parameters;
  std::vector<Declaration> variables;  // The __constant__ and __device__ ones that the kernel uses, unless const.
};

}  // namespace autotune::capture
