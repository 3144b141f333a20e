// Flattens structs and vectors into one list of arguments, and resolves the names by which those refer to each other.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "manifest/read/arguments.hpp"
#include "manifest/read/vector_types.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

/// The driver's limit on all of a kernel's parameters, before CUDA 12.1.
constexpr int64_t most_struct_bytes = 4096;

std::vector<uint8_t> read_hexadecimal(const Node& node) {
  std::string digits = node.text();
  std::erase_if(digits, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::vector<uint8_t> bytes;
  try {
    boost::algorithm::unhex(digits, std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    node.place.refuse("bytes must be pairs of hexadecimal digits, as in \"0000803f\"");
  }
  return bytes;
}

int64_t read_byte_count(const Node& node) {
  const int64_t bytes = parse_integer(node.scalar).value_or(-1);
  if (bytes < 0 || bytes > most_struct_bytes)
    node.place.refuse(fmt::format("{} must be a whole number of bytes from 0 to {}", node.key, most_struct_bytes));
  return bytes;
}

class ArgumentList {
  using Kind = ArgumentSpec::Kind;

 public:
  explicit ArgumentList(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  std::vector<ArgumentSpec> read(std::span<const Node> nodes) {
    for (const Node& node : nodes) {
      allow_argument_keys(node);
      if (const Node* at = node.find("at")) at->place.refuse("only a struct's field has the key at");
      add(node, node.at("name").text());
    }
    for (size_t i = 0; i < all_.size(); ++i) resolve(all_[i], nodes_[i]);
    return std::move(all_);
  }

 private:
  static void allow_argument_keys(const Node& node) {
    node.allow_only({"name",
                     "type",
                     "count",
                     "access",
                     "align",
                     "value",
                     "sample",
                     "fill",
                     "range",
                     "file",
                     "restore",
                     "expected",
                     "rtol",
                     "atol",
                     "compare",
                     "record",
                     "pointers",
                     "of",
                     "extents",
                     "strides",
                     "box",
                     "swizzle",
                     "to",
                     "offset",
                     "fields",
                     "bytes",
                     "size",
                     "at",
                     "pitch",
                     "filter",
                     "address",
                     "normalized_coordinates",
                     "normalized_values"});
  }

  size_t add(const Node& node, const std::string& name) {
    if (all_.size() == most_arguments)
      node.place.refuse(fmt::format("there are more than {} arguments and fields", most_arguments));
    ArgumentSpec spec = read_argument(node, name, vocabulary_);
    if (std::ranges::count(all_, name, &ArgumentSpec::name) > 0)
      node.place.refuse(fmt::format("there are two arguments '{}'", name));
    if (spec.is_callers()) spec.slot = slots_++;
    const size_t index = all_.size();
    all_.push_back(std::move(spec));
    nodes_.push_back(node);
    if (all_[index].kind != Kind::Struct) return index;
    lower_case(node.at("type").text()) == "struct" ? add_fields(index, node) : add_components(index, node);
    if (const int64_t bytes = all_[index].passed_bytes(); bytes < 1 || bytes > most_struct_bytes)
      node.place.refuse(fmt::format("'{}' has {} bytes; it must have 1 to {}", name, bytes, most_struct_bytes));
    return index;
  }

  void add_components(size_t index, const Node& node) {
    const Node& values = node.at(node.find("value") != nullptr ? "value" : "sample");
    const ElementType type = all_[index].type;
    const bool is_vector = find_vector_type(node.at("type").text()).has_value();
    StructLayout layout;
    for (const Node& value : values.list()) {
      if (value.kind == Node::Kind::List) value.place.refuse(values.key + " must not hold another list");
      const size_t lane = layout.members.size();
      const Node type_node{Node::Kind::Text, "type", value.place, std::string(name_of(type))};
      const size_t component = add({.kind = Node::Kind::Table, .place = value.place, .items = {type_node, value}},
                                   all_[index].name + (is_vector ? fmt::format(".{}", std::string_view("xyzw")[lane])
                                                                 : fmt::format("[{}]", lane)));
      all_[component].is_indirect = true;
      layout.members.push_back({component, std::ssize(layout.bytes)});
      layout.bytes.resize(layout.bytes.size() + static_cast<size_t>(size_of(type)));
    }
    all_[index].layout = std::move(layout);
  }

  void add_fields(size_t index, const Node& node) {
    const std::string name = all_[index].name;
    const Node* bytes = node.find("bytes");
    if (bytes == nullptr && node.list_at("fields").empty())
      node.place.refuse(fmt::format("'{}' is a struct, which needs fields or bytes", name));
    StructLayout layout;
    int64_t alignment = 1;
    int64_t next = 0;
    int64_t end = 0;
    for (const Node& field : node.list_at("fields")) {
      allow_argument_keys(field);
      const Node* own_name = field.find("name");
      const size_t member =
          add(field, name + "." + (own_name != nullptr ? own_name->text() : std::to_string(layout.members.size() + 1)));
      ArgumentSpec& spec = all_[member];
      if (spec.kind == Kind::Symbol || spec.kind == Kind::Map)
        field.place.refuse("a field cannot be a symbol or a tensor map");
      spec.is_indirect = true;
      const int64_t its_alignment = spec.kind == Kind::Struct ? spec.alignment : spec.passed_bytes();
      const Node* at = field.find("at");
      const int64_t offset = at != nullptr ? read_byte_count(*at) : round_up(next, its_alignment);
      if (offset % std::min<int64_t>(its_alignment, 8) != 0)
        field.place.refuse(fmt::format("'{}' must be at a multiple of {} bytes", spec.name, its_alignment));
      next = offset + spec.passed_bytes();
      for (const auto& [other, start] : layout.members) {
        if (start < next && offset < start + all_[other].passed_bytes())
          field.place.refuse(fmt::format("'{}' overlaps '{}'", spec.name, all_[other].name));
      }
      layout.members.push_back({member, offset});
      alignment = std::max(alignment, its_alignment);
      end = std::max(end, next);
    }

    if (bytes != nullptr) layout.bytes = read_hexadecimal(*bytes);
    int64_t size = bytes != nullptr ? std::ssize(layout.bytes) : round_up(end, alignment);
    if (const Node* stated = node.find("size")) {
      if (bytes != nullptr && read_byte_count(*stated) != size)
        stated->place.refuse(fmt::format("the size of '{}' is {}, but bytes holds {}", name, stated->scalar, size));
      size = read_byte_count(*stated);
    }
    if (end > size) node.place.refuse(fmt::format("'{}' has {} bytes, but its fields need {}", name, size, end));
    layout.bytes.resize(static_cast<size_t>(size));
    all_[index].layout = std::move(layout);
    all_[index].alignment = alignment;
    all_[index].is_untyped = bytes != nullptr;
  }

  size_t point_into(const Node& name, bool allows_scratch) {
    const size_t buffer = find_argument(all_, name, "buffer", [&](const ArgumentSpec& each) {
      return each.kind == Kind::Buffer || (allows_scratch && each.kind == Kind::Scratch);
    });
    all_[buffer].is_indirect = true;
    return buffer;
  }

  void resolve(ArgumentSpec& spec, const Node& node) {
    if (const Node* to = node.find("to")) spec.pointer.buffer = point_into(*to, true);
    for (size_t i = 0; const Node& run : node.list_at("pointers"))
      spec.contents.pointers[i++].target = point_into(run.at("to"), false);
    if (spec.kind != Kind::Map) return;
    spec.map.buffer = find_argument(all_, node.at("of"), "buffer",
                                    [](const ArgumentSpec& each) { return each.count && each.kind != Kind::Texture; });
    all_[spec.map.buffer].alignment = std::max<int64_t>(all_[spec.map.buffer].alignment, 16);
  }

  const Vocabulary& vocabulary_;
  std::vector<ArgumentSpec> all_;
  std::vector<Node> nodes_;  // One for each of `all_`.
  size_t slots_ = 0;
};

}  // namespace

std::vector<ArgumentSpec> read_arguments(std::span<const Node> nodes, const Vocabulary& vocabulary) {
  return ArgumentList(vocabulary).read(nodes);
}

size_t find_argument(std::span<const ArgumentSpec> arguments, const Node& name, std::string_view kind,
                     const std::function<bool(const ArgumentSpec&)>& is_allowed) {
  std::vector<std::string> names;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_allowed(arguments[i])) continue;
    if (arguments[i].name == name.text()) return i;
    names.push_back(arguments[i].name);
  }
  name.place.refuse(unknown_name(kind, name.text(), names));
}

}  // namespace autotune::manifest
