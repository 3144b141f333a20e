#include "manifest/read/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "manifest/generator.hpp"
#include "manifest/read/vector_types.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

using ArgumentKind = ArgumentSpec::Kind;

class ArgumentReader {
 public:
  ArgumentReader(const Node& node, const Vocabulary& vocabulary) : node_(node), vocabulary_(vocabulary) {}

  ArgumentSpec read(std::string name) {
    spec_.name = std::move(name);
    spec_.place = node_.place;
    const std::string_view type = read_type();
    if (type == "tensor_map") {
      read_map();
    } else if (type == "pointer") {
      read_pointer();
    } else if (type == "struct") {
      keep_to("a struct", "fields bytes size");
      spec_.kind = ArgumentKind::Struct;
    } else if (node_.find("count") != nullptr || node_.find("access") != nullptr) {
      read_memory();
    } else {
      read_scalar();
    }
    return std::move(spec_);
  }

 private:
  /// Returns the type's name, or nothing for a vector.
  std::string_view read_type() {
    const Node& node = node_.at("type");
    if (const std::optional<VectorType> vector = find_vector_type(node.text())) {
      spec_.type = vector->element;
      spec_.lanes = vector->lanes;
      spec_.alignment = vector->alignment();
      is_vector_ = true;
      return {};
    }
    std::vector<std::string_view> types(scalar_type_names.begin(), scalar_type_names.end());
    types.insert(types.end(), {"tensor_map", "bytes", "pointer", "struct"});
    const size_t type = node.choice(types);
    spec_.type = type < scalar_type_names.size() ? static_cast<ElementType>(type) : ElementType::U8;
    spec_.is_untyped = types[type] == "bytes";
    spec_.alignment = size_of(spec_.type);
    return types[type];
  }

  void keep_to(std::string_view what, const std::string& keys) const {
    const std::vector<std::string> allowed = split("name type at " + keys, " ");
    for (const Node& item : node_.items) {
      if (std::ranges::count(allowed, lower_case(item.key)) == 0) refuse_key(what, item);
    }
  }

  void refuse_keys(std::string_view what, std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (const Node* item = node_.find(key)) refuse_key(what, *item);
    }
  }

  [[noreturn]] void refuse_key(std::string_view what, const Node& item) const {
    item.place.refuse(fmt::format("'{}' is {}, which has no use for {}", spec_.name, what, item.key));
  }

  /// Configs with the same interface values work on the same data.
  Formula fixed(const Node& node) const {
    Formula formula = vocabulary_.formula(node);
    vocabulary_.keep_to_interface(formula, fmt::format("the {} of '{}'", node.key, spec_.name));
    return formula;
  }

  std::optional<Formula> fixed_if_given(const Node& table, const char* key) const {
    const Node* node = table.find(key);
    return node != nullptr ? std::optional(fixed(*node)) : std::nullopt;
  }

  std::optional<Pattern> file_name(const Node& table, const char* key) const {
    const Node* node = table.find(key);
    if (node == nullptr) return std::nullopt;
    if (node->kind == Node::Kind::Table && &table == &node_) return Pattern{.generator = read_generator(*node)};
    Pattern pattern = vocabulary_.pattern(*node);
    for (const Formula& formula : pattern.formulas)
      vocabulary_.keep_to_interface(formula, fmt::format("the {} of '{}'", key, spec_.name));
    return pattern;
  }

  std::optional<double> tolerance(const char* key) const {
    const Node* node = node_.find(key);
    if (node != nullptr && node->number() < 0) node->place.refuse(fmt::format("{} must not be negative", key));
    return node != nullptr ? std::optional(node->number()) : std::nullopt;
  }

  void read_scalar() {
    if (spec_.is_untyped) {
      node_.place.refuse(fmt::format(
          "'{}' needs count and access; a value in hexadecimal has type = \"struct\" and the key bytes", spec_.name));
    }
    const bool is_computed = node_.find("value") != nullptr;
    const Node* value = node_.find(is_computed ? "value" : "sample");
    if (value == nullptr) {
      node_.place.refuse(
          fmt::format("'{}' needs count and access if it is a buffer, value if it is computed, or sample "
                      "if the caller gives it",
                      spec_.name));
    }
    keep_to(is_computed ? "a computed scalar" : "a given scalar", lower_case(value->key));
    if (spec_.type == ElementType::E4M3)
      node_.place.refuse(fmt::format("a scalar cannot be e4m3; pass '{}' as f32, or its bits as u8", spec_.name));
    if (is_vector_ && std::ssize(value->list()) != spec_.lanes) {
      value->place.refuse(fmt::format("'{}' is a {}, so its {} must be a list of {}", spec_.name,
                                      node_.at("type").text(), value->key, spec_.lanes));
    }
    if (is_vector_ || value->kind == Node::Kind::List) {
      spec_.kind = ArgumentKind::Struct;
      return;
    }
    spec_.kind = is_computed ? ArgumentKind::Computed : ArgumentKind::Given;
    spec_.value = is_computed ? vocabulary_.formula(*value) : fixed(*value);
  }

  void read_pointer() {
    const bool is_null = node_.find("to") == nullptr;
    keep_to(is_null ? "a null pointer" : "a pointer", is_null ? "" : "to offset");
    spec_.kind = ArgumentKind::Pointer;
    if (const Node* offset = node_.find("offset")) {
      spec_.pointer.offset = vocabulary_.formula(*offset);
      spec_.pointer.objection = fmt::format("the offset of '{}' must lie within {} ({})", spec_.name,
                                            node_.at("to").text(), offset->place.text());
    }
  }

  void read_memory() {
    constexpr std::array<std::string_view, 6> accesses{"read", "write", "readwrite", "constant", "scratch", "texture"};
    const size_t access = node_.at("access").choice(accesses);
    if (accesses[access] == "scratch") return read_scratch();
    if (accesses[access] == "texture") return read_texture();
    if (accesses[access] == "constant") {
      spec_.kind = ArgumentKind::Symbol;
    } else {
      spec_.access = static_cast<Buffer::Access>(access);
    }
    const std::string input_keys = " fill range file pointers";
    const std::string output_keys = " expected rtol atol compare record";
    if (spec_.access == Buffer::Access::Read) keep_to("only read", "count access align" + input_keys);
    if (spec_.access == Buffer::Access::Write) keep_to("only written", "count access align" + output_keys);
    keep_to("a buffer", "count access align restore" + input_keys + output_keys);
    spec_.count = fixed(node_.at("count"));
    if (const Node* align = node_.find("align")) {
      const int64_t bytes = parse_integer(align->scalar).value_or(0);
      if (bytes < spec_.alignment || bytes > 256 || !std::has_single_bit(static_cast<uint64_t>(bytes)))
        align->place.refuse(fmt::format("align must be a power of two from {} to 256", spec_.alignment));
      spec_.alignment = bytes;
    }
    read_fill();
    for (const Node& run : node_.list_at("pointers")) read_pointer_run(run);
    spec_.contents.is_restored = node_.flag("restore");
    read_expectation();
  }

  void read_expectation() {
    constexpr std::array<std::string_view, 4> comparisons{"elements", "unordered", "check", "none"};
    Expectation& expectation = spec_.contents.expectation;
    if (const Node* compare = node_.find("compare"))
      expectation.comparison = static_cast<Expectation::Comparison>(compare->choice(comparisons));
    if (!expectation.is_compared()) refuse_keys("not compared", {"rtol", "atol"});
    if (expectation.comparison == Expectation::Comparison::None) refuse_keys("not compared", {"expected"});
    if (expectation.comparison != Expectation::Comparison::Unordered) refuse_keys("not unordered", {"record"});
    expectation.record = spec_.lanes;
    if (const Node* record = node_.find("record")) {
      const int64_t length = parse_integer(record->scalar).value_or(0);
      if (length < 1 || length > 4096) record->place.refuse("record must be a whole number from 1 to 4096");
      expectation.record *= length;
    }
    spec_.contents.expected = file_name(node_, "expected");
    expectation.relative = tolerance("rtol").value_or(info_of(spec_.type).usual_tolerance);
    expectation.absolute = tolerance("atol");
  }

  void read_pointer_run(const Node& node) {
    node.allow_only({"to", "at", "offset", "repeat", "stride", "step", "file"});
    PointerRun run{.place = node.at("to").place,
                   .at = fixed_if_given(node, "at"),
                   .offset = fixed_if_given(node, "offset"),
                   .repeat = fixed_if_given(node, "repeat"),
                   .stride = fixed_if_given(node, "stride"),
                   .step = fixed_if_given(node, "step"),
                   .file = file_name(node, "file")};
    if (run.file ? node.items.size() > 2 : !run.at)
      node.place.refuse("each of pointers needs to, and either at or nothing but a file");
    spec_.contents.pointers.push_back(std::move(run));
  }

  void read_texture() {
    spec_.kind = ArgumentKind::Texture;
    const std::string keys = "access fill range file normalized_values ";
    if (const Node* extents = node_.find("extents")) {
      keep_to("a texture with extents", keys + "extents pitch filter address normalized_coordinates");
      if (extents->list().empty() || extents->list().size() > 3)
        extents->place.refuse("a texture has one to three extents");
      for (const Node& extent : extents->list()) spec_.texture.extents.push_back(fixed(extent));
      if (extents->list().size() != 2) refuse_keys("not two-dimensional", {"pitch"});
      spec_.texture.pitch = fixed_if_given(node_, "pitch");
    } else {
      keep_to("a texture without extents", keys + "count");
      spec_.count = fixed(node_.at("count"));
    }
    const bool is_small_integer = is_integer(spec_.type) && size_of(spec_.type) <= 2;
    if (spec_.is_untyped || spec_.lanes == 3 || size_of(spec_.type) > 4 || spec_.type == ElementType::BF16 ||
        spec_.type == ElementType::E4M3 || spec_.type == ElementType::Bool) {
      node_.at("type").place.refuse("a texel has 1, 2 or 4 channels of f32, f16, or an integer of up to 32 bits");
    }
    constexpr std::array<std::string_view, 4> addresses{"wrap", "clamp", "mirror", "border"};
    constexpr std::array<std::string_view, 2> filters{"point", "linear"};
    TextureView& view = spec_.texture.view;
    view.channels = spec_.lanes;
    view.has_normalized_coordinates = node_.flag("normalized_coordinates");
    view.has_normalized_values = node_.flag("normalized_values");
    if (view.has_normalized_values && !is_small_integer)
      node_.at("normalized_values").place.refuse("only integers of 8 or 16 bits have normalized_values");
    if (const Node* address = node_.find("address"))
      view.address = static_cast<TextureView::Address>(address->choice(addresses));
    if (const Node* filter = node_.find("filter")) view.filters_linearly = filter->choice(filters) == 1;
    if (view.filters_linearly && is_integer(spec_.type) && !view.has_normalized_values)
      node_.at("filter").place.refuse("a linear filter needs floats, or normalized_values = true");
    read_fill();
  }

  void read_scratch() {
    keep_to("scratch", "count access fill");
    spec_.kind = ArgumentKind::Scratch;
    spec_.count = vocabulary_.formula(node_.at("count"));
    const Node* fill = node_.find("fill");
    if (fill != nullptr && fill->number() != 0) fill->place.refuse("scratch can be filled only with 0");
    spec_.is_cleared = fill != nullptr;
  }

  void read_fill() {
    Contents& contents = spec_.contents;
    const Node* fill = node_.find("fill");
    const Node* range = node_.find("range");
    contents.file = file_name(node_, "file");
    if (contents.file) {
      refuse_keys("filled from a file", {"fill", "range"});
      contents.fill = Fill::Kind::File;
      return;
    }
    if (range != nullptr && range->list().size() != 2) range->place.refuse("range must be [low, high]");
    for (const Node& end : node_.list_at("range")) contents.range.push_back(fixed(end));
    const std::string word = fill != nullptr ? lower_case(fill->scalar) : "random";
    if (word == "random" && range == nullptr && !is_integer(spec_.type)) return;
    contents.fill = word == "sequence" ? Fill::Kind::Sequence : Fill::Kind::Uniform;
    if (word == "random" || word == "sequence") return;

    refuse_keys("filled with a constant", {"range"});
    const std::vector<std::string>& sizes = vocabulary_.sizes();
    if (is_identifier(fill->scalar) && std::ranges::count(sizes, fill->scalar) == 0 &&
        std::ranges::count(vocabulary_.interface(), fill->scalar, &Parameter::name) == 0)
      fill->place.refuse(unknown_name("fill", fill->scalar, std::vector<std::string>{"random", "sequence"}) +
                         " (or a number)");
    contents.range.push_back(fixed(*fill));
  }

  void read_map() {
    keep_to("a tensor map", "of extents strides box swizzle");
    spec_.kind = ArgumentKind::Map;
    MapLayout& map = spec_.map;
    for (const Node& each : node_.at("extents").list()) map.extents.push_back(vocabulary_.formula(each));
    for (const Node& each : node_.at("box").list()) map.box.push_back(vocabulary_.formula(each));
    for (const Node& each : node_.list_at("strides")) map.strides.push_back(vocabulary_.formula(each));
    if (const Node* swizzle = node_.find("swizzle")) map.swizzle = vocabulary_.formula(*swizzle);
    const size_t rank = map.extents.size();
    if (rank < 1 || rank > TensorMap::most_dimensions || map.box.size() != rank ||
        (!map.strides.empty() && map.strides.size() != rank - 1)) {
      node_.place.refuse("a tensor map has 1 to 5 extents, as many sizes in its box, and one stride fewer or none");
    }
  }

  const Node& node_;
  const Vocabulary& vocabulary_;
  ArgumentSpec spec_;
  bool is_vector_ = false;
};

}  // namespace

ArgumentSpec read_argument(const Node& node, std::string name, const Vocabulary& vocabulary) {
  return ArgumentReader(node, vocabulary).read(std::move(name));
}

std::vector<const Pattern*> Contents::files() const {
  std::vector<const Pattern*> all;
  if (file && !file->generator) all.push_back(&*file);
  if (expected && !expected->generator) all.push_back(&*expected);
  for (const PointerRun& run : pointers) {
    if (run.file) all.push_back(&*run.file);
  }
  return all;
}

}  // namespace autotune::manifest
