#include "capture/source/variables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "capture/source/names.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

using manifest::Variable;

Variable variable_of(const Type& type);

/// Debug information has no alignments, so this is the largest that the size allows, up to that of a float4.
int64_t safe_alignment(int64_t bytes) { return bytes == 0 ? 1 : std::min<int64_t>(bytes & -bytes, 16); }

Variable pointer_to(const Type& target, bool is_const) {
  Variable made{.pointers = target.kind == Type::Kind::Pointer ? 2 : 1, .is_const = is_const};
  if (target.kind != Type::Kind::Opaque) made.bytes = static_cast<int64_t>(target.size);
  made.alignment = safe_alignment(made.bytes);
  if (const std::optional<ElementType> element = made.bytes > 0 ? sole_scalar_of(target) : std::nullopt) {
    made.kind = Variable::Kind::Scalar;
    made.element = *element;
  }
  return made;
}

Variable struct_of(const Type& type) {
  Variable made{.kind = Variable::Kind::Struct, .bytes = static_cast<int64_t>(type.size)};
  for (const Leaf& leaf : leaves_of(type)) {
    Variable field = variable_of(*leaf.type);
    if (field.kind == Variable::Kind::Unknown && field.pointers == 0) return {};
    field.name = fmt::format("{}", fmt::join(split(leaf.path, ".[]"), "_"));
    // A base class may have a member of the same name.
    while (std::ranges::count(made.fields, field.name, &Variable::name) > 0) field.name += "_";
    field.spelling = field.pointers > 0 ? leaf.type->element->name + "*" : leaf.type->name;
    field.offset = static_cast<int64_t>(leaf.offset);
    if (leaf.count > 1) field.length = static_cast<int64_t>(leaf.count);
    made.fields.push_back(std::move(field));
  }
  return made;
}

Variable variable_of(const Type& type) {
  switch (type.kind) {
    case Type::Kind::Scalar:
      return {.kind = Variable::Kind::Scalar, .element = type.scalar, .bytes = size_of(type.scalar)};
    case Type::Kind::Pointer:
      return pointer_to(*type.element, type.points_to_const);
    case Type::Kind::Struct:
      return struct_of(type);
    case Type::Kind::Texture:
      return {.kind = Variable::Kind::Texture, .bytes = 8};
    default:
      return {};
  }
}

/// A variable is described as memory, like what a pointer points to.
Variable constant_of(const Declaration& declaration) {
  const Type& element = declaration.type->without_extents();
  Variable made = pointer_to(element, false);
  made.name = source_name(declaration.name);
  made.pointers -= 1;
  made.alignment = 1;
  made.length = static_cast<int64_t>(declaration.type->size / element.size);
  return made;
}

}  // namespace

manifest::CompiledTypes compiled_types_of(const KernelInterface& interface) {
  manifest::CompiledTypes made;
  for (const Declaration& each : interface.parameters) made.parameters.push_back(variable_of(*each.type));
  for (const Declaration& each : interface.variables) {
    if (each.type->without_extents().kind != Type::Kind::Opaque) made.constants.push_back(constant_of(each));
  }
  return made;
}

}  // namespace autotune::capture
