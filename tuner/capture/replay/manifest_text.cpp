#include "capture/replay/manifest_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "capture/replay/comparison.hpp"
#include "manifest/manifest.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

std::string in_quotes(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string quoted_list(std::span<const std::string> texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), in_quotes);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string extents_list(const std::array<uint32_t, 3>& extents) {
  return fmt::format("[{}]", fmt::join(std::span(extents).first(extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1), ", "));
}

/// "cells_faces_2" for "cells[].faces[2]".
std::string identifier_for(std::string path) {
  std::ranges::replace_if(
      path, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
  return fmt::format("{}", fmt::join(split(path, " "), "_"));
}

/// Names that differ in more than their letter case, since some are also those of files.
class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !taken_.insert(lower_case(name)).second; ++number) name = fmt::format("{}_{}", wanted, number);
    return name;
  }

  bool has(const std::string& name) const { return taken_.contains(lower_case(name)); }

 private:
  std::set<std::string> taken_;
};

/// Nothing unless TOML can spell the value, so that it reads back as the same bits.
std::optional<std::string> literal_of(ElementType type, const char* bytes) {
  const int64_t spare_bits = 64 - info_of(type).bits;
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, static_cast<size_t>(size_of(type)));
  if (is_unsigned(type)) {
    const uint64_t most = type == ElementType::Bool ? 1 : INT64_MAX;
    return bits <= most ? std::optional(std::to_string(bits)) : std::nullopt;
  }
  if (is_integer(type)) {
    const int64_t value = static_cast<int64_t>(bits << spare_bits) >> spare_bits;
    return value > INT64_MIN ? std::optional(std::to_string(value)) : std::nullopt;
  }
  if (size_of(type) < 4) return std::nullopt;
  const auto single = std::bit_cast<float>(static_cast<uint32_t>(bits));
  const double value = type == ElementType::F32 ? single : std::bit_cast<double>(bits);
  if (!std::isnormal(value) && bits != 0) return std::nullopt;
  std::string text = fmt::format("{}", value);
  if (const std::string shorter = fmt::format("{}", single);
      type == ElementType::F32 && static_cast<float>(std::stod(shorter)) == single)
    text = shorter;
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

class ManifestWriter {
 public:
  ManifestWriter(Snapshot snapshot, const ManifestHead& head) : snapshot_(std::move(snapshot)), head_(head) {}

  CaptureFiles write() {
    made_.notes = snapshot_.notes;
    name_everything();
    std::string arguments;
    for (size_t i = 0; i < snapshot_.arguments.size(); ++i) arguments += argument_line(i);
    for (size_t i = 0; i < snapshot_.buffers.size(); ++i) {
      if (std::ranges::count(argument_names_, buffer_names_[i]) == 0) arguments += buffer_line(i);
    }
    if (made_.outputs.empty()) {
      refuse_input(
          fmt::format("{} changed none of its buffers, so no config could be verified. An earlier launch may "
                      "have written the same values; choose another with --launch",
                      head_.origin));
    }
    made_.manifest = fmt::format(
        "{}# Each output is restored before every call, which counts in the time of every config. Remove `restore` "
        "from\n"
        "# one whose contents do not change what the kernel does.\narguments = [\n{}]\n\n{}\n{}{}",
        preamble(), arguments, parameters(), launch(), checks());
    return std::move(made_);
  }

 private:
  /// A buffer that only one argument points into, and at its start, is that argument.
  void name_everything() {
    names_.take("failures");
    buffer_names_.resize(snapshot_.buffers.size());
    for (size_t i = 0; i < snapshot_.buffers.size(); ++i) {
      if (snapshot_.buffers[i].is_variable) names_.take(buffer_names_[i] = snapshot_.buffers[i].name);
    }
    const auto is_shared = [&](size_t buffer) {
      return std::ranges::count(snapshot_.buffers[buffer].views, true, &View::is_in_argument) > 1;
    };
    for (const SavedArgument& argument : snapshot_.arguments) {
      argument_names_.push_back(names_.take(identifier_for(argument.name)));
      if (argument.type->kind != Type::Kind::Pointer || argument.links.empty()) continue;
      if (const Link& link = argument.links[0]; link.offset == 0 && !is_shared(link.buffer))
        buffer_names_[link.buffer] = argument_names_.back();
    }
    for (size_t i = 0; i < snapshot_.buffers.size(); ++i) {
      if (!buffer_names_[i].empty()) continue;
      const std::string name = identifier_for(snapshot_.buffers[i].name);
      buffer_names_[i] = names_.take(is_shared(i) ? "allocation" : names_.has(name) ? name + "_memory" : name);
    }
  }

  std::string add_file(const std::string& stem, std::string_view suffix, std::string bytes) {
    const std::string name = file_names_.take(identifier_for(stem) + std::string(suffix)) + ".bin";
    made_.others[name] = std::move(bytes);
    return in_quotes(name);
  }

  std::string buffer_line(size_t index) {
    SavedBuffer& buffer = snapshot_.buffers[index];
    const std::string& name = buffer_names_[index];
    const Comparison comparison = plan_comparison(buffer);
    const bool is_output = !buffer.after.empty() && !buffer.is_variable;
    std::ranges::copy(comparison.notes, std::back_inserter(made_.notes));
    note_what_is_unchecked(buffer, name);

    std::string keys = fmt::format(R"(name = {}, type = "{}", count = {}, access = "{}")", in_quotes(name),
                                   comparison.type ? name_of(*comparison.type) : "bytes",
                                   std::ssize(buffer.before) / size_of(comparison.type.value_or(ElementType::U8)),
                                   buffer.is_variable ? "constant"
                                   : is_output        ? "readwrite"
                                                      : "read");
    keys += ", file = " + add_file(name, "", std::move(buffer.before));
    if (is_output) {
      made_.outputs.push_back(name);
      keys += ", expected = " + add_file(name, ".after", std::move(buffer.after)) + ", restore = true";
    }
    if (comparison.atol) keys += fmt::format(", atol = {:.2e}", *comparison.atol);
    if (comparison.rtol) keys += fmt::format(", rtol = {:.2e}", *comparison.rtol);
    if (!comparison.check_statements.empty()) {
      keys += R"(, compare = "check")";
      checks_.emplace_back(name, comparison.check_statements);
    }
    return fmt::format("  {{ {}{} }},\n", keys, pointers_key(buffer, name));
  }

  void note_what_is_unchecked(const SavedBuffer& buffer, const std::string& name) {
    const auto may_write = [](const View& view) { return view.is_in_argument && !view.is_const; };
    if (buffer.is_variable && !buffer.after.empty()) {
      made_.notes.push_back(fmt::format("The kernel changes the variable '{}', which is not checked", name));
    } else if (buffer.after.empty() && std::ranges::any_of(buffer.views, may_write)) {
      unchanged_.push_back(name);
    }
  }

  std::string pointers_key(const SavedBuffer& buffer, const std::string& name) {
    std::map<size_t, std::string> pairs;  // By their targets.
    for (const Link& link : buffer.links) pairs[link.buffer] += Message::of(link.at, link.offset);
    std::vector<std::string> entries;
    entries.reserve(pairs.size());
    for (auto& [target, bytes] : pairs) {
      entries.push_back(fmt::format(R"({{ to = "{}", file = {} }})", buffer_names_[target],
                                    add_file(name, ".to." + buffer_names_[target], std::move(bytes))));
    }
    return entries.empty() ? "" : fmt::format(", pointers = [{}]", fmt::join(entries, ", "));
  }

  /// A positive integer becomes a size, so that the grid can be written in terms of it.
  std::string value_for(const Leaf& leaf, const std::string& literal, const std::string& name) {
    if (!is_integer(leaf.type->scalar) || leaf.type->size < 4 || leaf.type->name == "enum" ||
        parse_integer(literal).value_or(0) < 1 || *parse_integer(literal) > INT32_MAX ||
        sizes_.size() == manifest::most_sizes || find_value(head_.parameters, name) != nullptr)
      return literal;
    try {
      const manifest::Node node{.kind = manifest::Node::Kind::Text, .scalar = name};
      vocabulary_.add_size(node);
      vocabulary_.formula(node);
    } catch (const Failure&) {
      return literal;  // The name is taken, or is a keyword.
    }
    sizes_.emplace_back(name, literal);
    return in_quotes(name);
  }

  /// Nothing if only its bytes can describe the leaf.
  std::optional<std::string> keys_of(SavedArgument& argument, const Leaf& leaf, const std::string& name) {
    if (const auto texture = argument.textures.find(leaf.offset); texture != argument.textures.end())
      return texture->second.keys +
             ", file = " + add_file(argument.name + leaf.path, "", std::move(texture->second.texels));
    const auto link = std::ranges::lower_bound(argument.links, leaf.offset, {}, &Link::at);
    if (link != argument.links.end() && link->at < leaf.offset + leaf.bytes())
      return leaf.type->kind == Type::Kind::Pointer ? std::optional(pointer_keys(*link)) : std::nullopt;
    if (leaf.type->kind == Type::Kind::Pointer && is_zero(argument, leaf)) return R"(type = "pointer")";
    if (leaf.type->kind != Type::Kind::Scalar || leaf.count > 1) return std::nullopt;
    const std::optional<std::string> literal = literal_of(leaf.type->scalar, &argument.bytes[leaf.offset]);
    if (!literal) return std::nullopt;
    return fmt::format(R"(type = "{}", value = {})", name_of(leaf.type->scalar), value_for(leaf, *literal, name));
  }

  static bool is_zero(const SavedArgument& argument, const Leaf& leaf) {
    return argument.bytes.find_first_not_of('\0', leaf.offset) >= leaf.offset + leaf.bytes();
  }

  std::string pointer_keys(const Link& link) const {
    return fmt::format(R"(type = "pointer", to = "{}"{})", buffer_names_[link.buffer],
                       link.offset > 0 ? fmt::format(", offset = {}", link.offset) : "");
  }

  std::string argument_line(size_t index) {
    SavedArgument& argument = snapshot_.arguments[index];
    const std::string& name = argument_names_[index];
    if (const auto own = std::ranges::find(buffer_names_, name); own != buffer_names_.end())
      return buffer_line(static_cast<size_t>(own - buffer_names_.begin()));
    const bool is_struct = argument.type->kind == Type::Kind::Struct;
    if (const auto keys = is_struct ? std::nullopt : keys_of(argument, {"", 0, argument.type}, name))
      return fmt::format("  {{ name = \"{}\", {} }},\n", name, *keys);

    constexpr size_t most_plain_fields = 32;  // A manifest has only so many arguments and fields.
    std::string fields;
    UniqueNames field_names;
    bool needs_bytes = !is_struct;
    for (size_t count = 0; const Leaf& leaf : is_struct ? leaves_of(*argument.type) : std::vector<Leaf>()) {
      const std::string field = field_names.take(identifier_for(leaf.path));
      const bool is_listed =
          leaf.type->kind != Type::Kind::Scalar || (count++ < most_plain_fields && leaf.offset % leaf.type->size == 0);
      if (const auto keys = is_listed ? keys_of(argument, leaf, field) : std::nullopt) {
        fields += fmt::format("    {{ name = \"{}\", at = {}, {} }},\n", field, leaf.offset, *keys);
        std::erase_if(argument.links, [&](const Link& link) { return link.at == leaf.offset; });
      } else {
        needs_bytes |= !is_zero(argument, leaf);
      }
    }
    for (const Link& link : argument.links)
      fields += fmt::format("    {{ at = {}, {} }},\n", link.at, pointer_keys(link));
    const std::span bytes(reinterpret_cast<const unsigned char*>(argument.bytes.data()), argument.bytes.size());
    return fmt::format("  {{ name = \"{}\", type = \"struct\", {}{} }},\n", name,
                       needs_bytes || fields.empty() ? fmt::format("bytes = \"{:02x}\"", fmt::join(bytes, ""))
                                                     : fmt::format("size = {}", bytes.size()),
                       fields.empty() ? "" : ", fields = [\n" + fields + "  ]");
  }

  std::string preamble() {
    if (!unchanged_.empty()) {
      made_.notes.push_back(fmt::format("Not const, but unchanged by this launch, and so taken as input: {}",
                                        fmt::join(unchanged_, ", ")));
    }
    std::string text =
        fmt::format("# Captured from {}. The expected files are the program's own results.\n", head_.origin);
    for (const std::string& note : made_.notes) text += "# " + note + ".\n";
    text += fmt::format("name = {}\nsource = {}\n", in_quotes(head_.name), in_quotes(head_.source));
    if (!head_.include_dirs.empty()) text += fmt::format("include_dirs = {}\n", quoted_list(head_.include_dirs));
    std::vector<std::string> options;
    for (const std::string& option : head_.options) {
      std::string& escaped = options.emplace_back();
      for (const char letter : option) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
    }
    if (!options.empty()) text += fmt::format("options = {}\n", quoted_list(options));
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const auto& [name, value] : sizes_) {
      names.push_back(name);
      values.push_back(fmt::format("{} = {}", name, value));
    }
    if (!sizes_.empty())
      text += fmt::format("shape = {}\ndefault_shape = {{ {} }}\n", quoted_list(names), fmt::join(values, ", "));
    return text;
  }

  std::string parameters() const {
    std::string text = "# Each is a macro in the source. Add values to try; the first is the default.\n[parameters]\n";
    for (const auto& [name, value] : head_.parameters) text += fmt::format("{} = [{}]\n", name, to_text(value));
    return text;
  }

  std::string launch() const {
    const LaunchShape& shape = head_.shape;
    std::string text = fmt::format(
        "# Say how these numbers follow from the parameters, as in grid = [\"ceil_div(n, BLOCK)\"].\n"
        "[[launch]]\nentry = {}\ngrid = {}\nblock = {}\n",
        in_quotes(head_.entry), extents_list(shape.grid), extents_list(shape.block));
    if (head_.overload) text += fmt::format("overload = {}\n", in_quotes(*head_.overload));
    if (std::ranges::max(shape.cluster) > 1) text += fmt::format("cluster = {}\n", extents_list(shape.cluster));
    if (shape.shared_bytes > 0) text += fmt::format("shared_bytes = {}\n", shape.shared_bytes);
    if (shape.is_cooperative) text += "cooperative = true\n";
    return text + fmt::format("arguments = {}\n", quoted_list(argument_names_));
  }

  std::string checks() {
    std::string text;
    for (auto& [name, statements] : checks_) {
      text += fmt::format(
          "\n[[check]]\n{0}entry = \"check_{1}\"\ngrid = [\"8 * sm_count\"]\nblock = [256]\n"
          "arguments = [\"{1}\", \"{1}.expected\", \"failures\"]\n",
          text.empty() ? "source = \"check.cu\"\n" : "", name);
      name.insert(0, "check_");
    }
    if (!checks_.empty()) made_.others["check.cu"] = check_source(checks_);
    return text;
  }

  Snapshot snapshot_;
  const ManifestHead& head_;
  CaptureFiles made_;
  UniqueNames names_;
  UniqueNames file_names_;
  std::vector<std::string> argument_names_;
  std::vector<std::string> buffer_names_;
  std::vector<std::string> unchanged_;
  manifest::Vocabulary vocabulary_;
  std::vector<std::pair<std::string, std::string>> sizes_;
  std::vector<std::pair<std::string, std::string>> checks_;
};

}  // namespace

CaptureFiles describe_snapshot(Snapshot snapshot, const ManifestHead& head) {
  return ManifestWriter(std::move(snapshot), head).write();
}

}  // namespace autotune::capture
