#include "capture/source/types.hpp"

#include <fmt/core.h>

namespace autotune::capture {
namespace {

void add_leaves(const Type& type, const std::string& path, uint64_t offset, std::vector<Leaf>& leaves) {
  if (type.kind == Type::Kind::Struct) {
    for (const Type::Member& member : type.members)
      add_leaves(*member.type, member.name.empty() ? path : path + "." + member.name, offset + member.offset, leaves);
  } else if (type.kind != Type::Kind::Array) {
    leaves.push_back({path, offset, &type});
  } else if (const Type& inner = type.without_extents(); inner.kind == Type::Kind::Scalar) {
    if (type.size > 0) leaves.push_back({path, offset, &inner, type.size / inner.size});
  } else {
    for (uint64_t at = 0; at < type.size; at += type.element->size)
      add_leaves(*type.element, fmt::format("{}[{}]", path, at / type.element->size), offset + at, leaves);
  }
}

}  // namespace

std::vector<Leaf> leaves_of(const Type& type) {
  std::vector<Leaf> leaves;
  add_leaves(type, "", 0, leaves);
  return leaves;
}

std::optional<ElementType> sole_scalar_of(const Type& type) {
  const Type& element = type.without_extents();
  const std::vector<Leaf> leaves = leaves_of(element);
  uint64_t filled = 0;
  for (const Leaf& leaf : leaves) {
    if (leaf.type->kind != Type::Kind::Scalar || leaf.type->scalar != leaves[0].type->scalar) return std::nullopt;
    filled += leaf.bytes();
  }
  return filled == element.size ? std::optional(leaves[0].type->scalar) : std::nullopt;
}

}  // namespace autotune::capture
