#include "capture/source/interface.hpp"

#include <algorithm>
#include <ranges>

#include "capture/source/cubin.hpp"
#include "capture/source/dwarf.hpp"
#include "capture/source/names.hpp"
#include "support/failure.hpp"

namespace autotune::capture {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Tag;

Type scalar_type(ElementTypeInfo::Kind kind, uint64_t size, const std::string& name) {
  for (size_t i = 0; i < element_types.size(); ++i) {
    const auto each = static_cast<ElementType>(i);
    if (info_of(each).kind == kind && size_of(each) == static_cast<int64_t>(size))
      return {Type::Kind::Scalar, name, size, each};
  }
  return {Type::Kind::Opaque, name, size};
}

/// The types of CUDA's whose definitions hide what they are.
std::optional<Type> well_known_type(const std::string& name) {
  using enum Type::Kind;
  if (name == "__half") return Type{Scalar, name, 2, ElementType::F16};
  if (name == "__nv_bfloat16") return Type{Scalar, name, 2, ElementType::BF16};
  if (name == "__nv_fp8_e4m3") return Type{Scalar, name, 1, ElementType::E4M3};
  if (name == "cudaTextureObject_t" || name == "CUtexObject") return Type{Texture, name, 8};
  if (name == "cudaSurfaceObject_t" || name == "CUsurfObject") return Type{Unsupported, "a surface object", 8};
  if (name == "CUtensorMap_st" || name == "CUtensorMap") return Type{Unsupported, "a tensor map", 128};
  return std::nullopt;
}

class InterfaceReader {
 public:
  explicit InterfaceReader(std::string_view cubin)
      : cubin_(cubin),
        entries_(dwarf::read_entries(section_of(cubin, ".debug_info"), section_of(cubin, ".debug_abbrev"))) {}

  KernelInterface read(const std::string& kernel) {
    const auto all = entries_ | std::views::values;
    const auto function = std::ranges::find_if(all, [&](const Entry& entry) {
      return entry.tag == Tag::Function && entry.text(Attribute::LinkageName) == kernel;
    });
    if (function == all.end()) throw Failure(Cause::Compiler, "the compiler gave no debug information for " + kernel);
    for (const Entry* child : (*function).children) {
      if (child->tag == Tag::Parameter) made_.parameters.push_back({child->text(Attribute::Name), type_of(*child)});
    }

    constexpr uint64_t constant_space = 4;
    constexpr uint64_t global_space = 5;
    const std::optional<std::set<std::string>> words = words_reached_from(cubin_, kernel);
    for (const Entry& entry : all) {
      const uint64_t space = entry.number(Attribute::AddressClass);
      const std::string name =
          entry.text(entry.texts.contains(Attribute::LinkageName) ? Attribute::LinkageName : Attribute::Name);
      if (entry.tag == Tag::Variable && (space == constant_space || space == global_space) && !has_const_type(entry) &&
          (!words || words->contains(name)))
        made_.variables.push_back({name, type_of(entry)});
    }
    // NVRTC gives no debug information for these.
    for (const std::string& name : zeroed_statics_in(cubin_)) {
      if (!words || words->contains(name)) made_.variables.push_back({name, add({})});
    }
    return std::move(made_);
  }

 private:
  static bool only_qualifies(Tag tag) {
    return tag == Tag::Typedef || tag == Tag::Const || tag == Tag::Volatile || tag == Tag::Restrict;
  }

  /// Null for void.
  const Entry* referred_by(const Entry& entry) const {
    const auto found = entries_.find(entry.number(Attribute::Type));
    return found != entries_.end() ? &found->second : nullptr;
  }

  bool has_const_type(const Entry& entry) const {
    const Entry* type = referred_by(entry);
    return type != nullptr && (type->tag == Tag::Const ||
                               ((only_qualifies(type->tag) || type->tag == Tag::Array) && has_const_type(*type)));
  }

  /// The type that an entry refers to. A pointer's target is read last, so that every struct's size is known by then.
  const Type* type_of(const Entry& user) {
    const Type* type = layout_of(user);
    while (!unfinished_pointers_.empty()) {
      const auto [pointer, entry] = unfinished_pointers_.back();
      unfinished_pointers_.pop_back();
      pointer->element = layout_of(*entry);
    }
    return type;
  }

  const Type* layout_of(const Entry& user) {
    const Entry* entry = referred_by(user);
    if (known_.contains(entry)) return known_[entry];
    if (entry == nullptr) return known_[entry] = add({Type::Kind::Opaque, "void"});
    const std::string name = source_name(entry->text(Attribute::Name));
    if (const std::optional<Type> type = well_known_type(name)) return known_[entry] = add(*type);
    return known_[entry] = only_qualifies(entry->tag) ? layout_of(*entry) : define(*entry, name);
  }

  const Type* define(const Entry& entry, const std::string& name) {
    using enum ElementTypeInfo::Kind;
    const uint64_t size = entry.number(Attribute::ByteSize);
    switch (entry.tag) {
      case Tag::Base: {
        const uint64_t encoding = entry.number(Attribute::Encoding);  // As DW_ATE numbers them.
        if (encoding == 2) return add({Type::Kind::Scalar, name, 1, ElementType::Bool});
        return add(scalar_type(encoding == 4 ? Float : encoding == 5 || encoding == 6 ? Signed : Unsigned, size, name));
      }
      case Tag::Enumeration:
        return add(scalar_type(Signed, size, "enum"));
      case Tag::Pointer:
      case Tag::Reference:
        return define_pointer(entry);
      case Tag::Array:
        return define_array(entry);
      case Tag::Struct:
      case Tag::Class:
        if (size > 0) return define_struct(entry, name);
        [[fallthrough]];
      default:
        return add({Type::Kind::Opaque, entry.tag == Tag::Union ? "a union" : name, std::max<uint64_t>(size, 1)});
    }
  }

  const Type* define_pointer(const Entry& entry) {
    const Entry* target = referred_by(entry);
    while (target != nullptr && only_qualifies(target->tag)) target = referred_by(*target);
    if (target != nullptr && target->tag == Tag::FunctionType)
      return add({Type::Kind::Unsupported, "a function pointer", 8});
    Type* pointer =
        add({.kind = Type::Kind::Pointer, .name = "pointer", .size = 8, .points_to_const = has_const_type(entry)});
    unfinished_pointers_.emplace_back(pointer, &entry);
    return pointer;
  }

  const Type* define_array(const Entry& entry) {
    const Type* type = layout_of(entry);
    for (size_t i = entry.children.size(); i-- > 0;) {
      const Entry& extent = *entry.children[i];
      const uint64_t count = extent.has(Attribute::UpperBound) ? extent.number(Attribute::UpperBound) + 1
                                                               : extent.number(Attribute::Count);
      type = add({.kind = Type::Kind::Array, .name = type->name, .size = count * type->size, .element = type});
    }
    return type;
  }

  const Type* define_struct(const Entry& entry, const std::string& name) {
    Type made{Type::Kind::Struct, name, entry.number(Attribute::ByteSize)};
    for (const Entry* child : entry.children) {
      if ((child->tag != Tag::Member && child->tag != Tag::Inheritance) || !child->has(Attribute::MemberOffset))
        continue;
      Type::Member member{child->text(Attribute::Name), child->number(Attribute::MemberOffset), layout_of(*child)};
      if (member.name.starts_with("__b_")) member.name.clear();  // The compiler's name for a base class.
      if (member.name.starts_with("__vptr")) member.type = add({Type::Kind::Unsupported, "a vtable pointer", 8});
      if (child->has(Attribute::BitSize)) member.type = add({Type::Kind::Opaque, "a bit field", member.type->size});
      if (member.offset + member.type->size <= made.size) made.members.push_back(member);
    }
    return add(std::move(made));
  }

  Type* add(Type type) { return &made_.types.emplace_back(std::move(type)); }

  std::string_view cubin_;
  std::map<uint64_t, Entry> entries_;
  std::map<const Entry*, const Type*> known_;
  std::vector<std::pair<Type*, const Entry*>> unfinished_pointers_;
  KernelInterface made_;
};

}  // namespace

KernelInterface read_interface(std::string_view cubin, const std::string& mangled_name) {
  return InterfaceReader(cubin).read(mangled_name);
}

}  // namespace autotune::capture
