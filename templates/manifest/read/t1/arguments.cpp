#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "manifest/read/t1/parts.hpp"
#include "manifest/read/vector_types.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr int64_t most_custom_bytes = 4096;

struct T1Type {
  ElementType element = ElementType::U8;
  int64_t lanes = 1;  // How many of those make one value.
  bool is_custom = false;

  int64_t bytes() const { return size_of(element) * lanes; }
};

T1Type t1_type(const Node& argument) {
  const Node& type = argument.at("Type");
  if (lower_case(type.text()) == "custom") {
    const int64_t bytes = parse_integer(argument.at("TypeSize").scalar).value_or(0);
    if (bytes < 1 || bytes > most_custom_bytes)
      type.place.refuse(fmt::format("a custom Type needs a TypeSize from 1 to {}", most_custom_bytes));
    return {ElementType::U8, bytes, true};
  }
  constexpr std::array<std::string_view, 14> names{"float", "half",  "",      "",       "double", "int8",   "int16",
                                                   "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool"};
  for (size_t i = 0; i < names.size(); ++i) {
    const auto element = static_cast<ElementType>(i);
    for (const int64_t lanes : {1, 2, 3, 4, 8, 16}) {
      if (names[i].empty() || (lanes > 1 && is_integer(element))) continue;
      if (lower_case(type.text()) == std::string(names[i]) + (lanes > 1 ? std::to_string(lanes) : ""))
        return {element, lanes};
    }
  }
  type.place.refuse(fmt::format(
      "Type '{}' is not supported; use bool, int8 to uint64, half, float, double or their vectors", type.text()));
}

/// Stands where a manifest has a file's name.
Node formula_node(std::string key, const Node& formula) {
  Node table = table_node(std::move(key), formula);
  table.items = {renamed("formula", formula)};
  return table;
}

class T1ArgumentReader {
 public:
  T1ArgumentReader(const Node& kernel, Files& files, T1Findings& findings)
      : files_(files), findings_(findings), made_{list_node("arguments", kernel), list_node("arguments", kernel)} {}

  T1Arguments read(const Node& kernel) {
    bool is_whole = true;
    for (const Node& argument : kernel.list_at("Arguments")) is_whole &= findings_.attempt([&] { add(argument); });
    for (const Node& reference : kernel.list_at("ReferenceArguments"))
      findings_.attempt([&] { add_reference(reference, is_whole); });
    if (const Node* arguments = kernel.find("Arguments")) made_.all.place = arguments->place;
    return std::move(made_);
  }

 private:
  void add(const Node& argument) {
    ++count_;
    findings_.read_only(argument, {"Name", "Type", "Size", "TypeSize", "FillType", "FillValue", "DataSource",
                                   "AccessType", "MemoryType", "MemType", "Output"});
    const std::string memory = choice_at(argument, "MemoryType", {"Scalar", "Vector", "Symbol", "Local"},
                                         "use Scalar, Vector, Symbol or Local");
    const T1Type type = t1_type(argument);
    if (const Node* size = given(argument, "TypeSize"); size != nullptr && size->scalar != std::to_string(type.bytes()))
      findings_.pass_over(*size);
    if (memory == "local") {
      made_.local_bytes += fmt::format(" + ({}) * {}", argument.at("Size").scalar, type.bytes());
      return;
    }
    Node made = table_node("arguments", argument);
    made.items = {text_node("name", argument, name_for(argument)),
                  text_node("type", argument, std::string(name_of(type.element)))};
    if (memory == "scalar") {
      add_scalar(argument, type, made);
    } else {
      add_memory(argument, type, memory == "symbol", made);
    }
    if (memory != "symbol") made_.taken.items.push_back(made.items[0]);
    made_.all.items.push_back(std::move(made));
  }

  Node* find(const std::string& name) {
    const auto found = std::ranges::find(made_.all.items, name, [](const Node& each) { return each.items[0].scalar; });
    return found != made_.all.items.end() ? &*found : nullptr;
  }

  std::string name_for(const Node& argument) {
    const Node* name = given(argument, "Name");
    return name != nullptr && find(name->text()) == nullptr ? name->text() : fmt::format("argument_{}", count_);
  }

  /// As in the other tuners, a fraction is cut off for an integer type.
  static Node fill_value(std::string key, const Node& argument, const T1Type& type) {
    const Node* value = given(argument, "FillValue");
    if (value == nullptr) return {Node::Kind::Integer, std::move(key), argument.place, "0"};
    if (type.is_custom && value->number() != 0) value->place.refuse("a custom Type can be filled only with 0");
    const bool is_cut =
        is_integer(type.element) && value->kind == Node::Kind::Real && std::trunc(value->number()) != value->number();
    return is_cut ? text_node(std::move(key), *value, "int(" + value->scalar + ")") : renamed(std::move(key), *value);
  }

  void add_scalar(const Node& argument, const T1Type& type, Node& made) {
    const std::string fill = choice_at(argument, "FillType", {"Constant", "Random"}, "a Scalar takes its FillValue");
    if (fill == "random") findings_.remark(argument.at("FillType"), "a Random Scalar is given its FillValue");
    if (const Node* size = given(argument, "Size"); size != nullptr && size->scalar != "1") findings_.pass_over(*size);
    if (given(argument, "FillValue") == nullptr) findings_.remark(argument, "a Scalar without a FillValue is given 0");
    const Node value = fill_value("value", argument, type);
    if (type.is_custom) {
      made.items[1].scalar = "struct";
      made.items.push_back(text_node("bytes", argument, std::string(static_cast<size_t>(2 * type.lanes), '0')));
    } else if (type.lanes > 1) {
      if (find_vector_type(argument.at("Type").text())) made.items[1].scalar = argument.at("Type").text();
      made.items.push_back(list_node("value", value));
      made.items.back().items.assign(static_cast<size_t>(type.lanes), value);
    } else {
      made.items.push_back(value);
    }
  }

  void add_memory(const Node& argument, const T1Type& type, bool is_symbol_only, Node& made) {
    const std::string access = choice_at(argument, "AccessType", {"ReadOnly", "WriteOnly", "ReadWrite"},
                                         "use ReadOnly, WriteOnly or ReadWrite");
    const bool is_symbol =
        choice_at(argument, "MemType", {"Constant", "Global"}, "use Constant or Global") == "constant" ||
        is_symbol_only;
    const Node* output = given(argument, "Output");
    const bool is_read_only = access == "readonly" && (output == nullptr || output->scalar == "0");
    // A kernel may count on how its output was filled.
    const bool is_filled =
        access != "writeonly" || given(argument, "FillType") != nullptr || given(argument, "FillValue") != nullptr;
    made.items.push_back(text_node("access", argument,
                                   is_symbol      ? "constant"
                                   : is_read_only ? "read"
                                   : is_filled    ? "readwrite"
                                                  : "write"));
    const Node size = size_of_memory(argument, type, is_symbol_only);
    made.items.push_back(
        text_node("count", size, type.lanes > 1 ? fmt::format("({}) * {}", size.scalar, type.lanes) : size.scalar));
    if (is_filled || is_symbol) add_fill(argument, type, made);
  }

  Node size_of_memory(const Node& argument, const T1Type& type, bool is_symbol) {
    if (const Node* size = given(argument, "Size")) return *size;
    const Node* fill = given(argument, "FillType");
    if (fill == nullptr || lower_case(fill->scalar) != "binaryraw")
      return is_symbol ? text_node("", argument, "1") : argument.at("Size");
    const Node& file = argument.at("DataSource");
    const std::optional<int64_t> bytes = files_.size_of(file.text());
    if (!bytes) file.place.refuse(fmt::format("there is no file '{}', and no Size", file.text()));
    return text_node("", file, std::to_string(*bytes / type.bytes()));
  }

  void add_fill(const Node& argument, const T1Type& type, Node& made) {
    std::string fill = choice_at(argument, "FillType", {"Constant", "Random", "Generator", "BinaryRaw"},
                                 "use Constant, Random, Generator or BinaryRaw");
    const Node* value = given(argument, "FillValue");
    if (fill.empty()) fill = value != nullptr ? "constant" : "random";
    const bool has_source = fill == "binaryraw" || fill == "generator";
    if (const Node* unused = given(argument, has_source ? "FillValue" : "DataSource")) findings_.pass_over(*unused);

    if (fill == "binaryraw") {
      made.items.push_back(text_node("file", argument, without_formulas(argument.at("DataSource").text())));
    } else if (fill == "generator") {
      if (type.is_custom) argument.place.refuse("a custom Type cannot have a Generator");
      made.items.push_back(formula_node("file", argument.at("DataSource")));
    } else if (fill == "constant" || (value != nullptr && value->kind != Node::Kind::Text && value->number() == 0)) {
      made.items.push_back(fill_value("fill", argument, type));
    } else if (value != nullptr && !type.is_custom) {
      Node& range = made.items.emplace_back(list_node("range", *value));
      range.items = {text_node("range", *value, "0"), fill_value("range", argument, type)};
      if (value->scalar.starts_with('-')) std::ranges::reverse(range.items);
    }
  }

  void add_reference(const Node& reference, bool has_all_arguments) {
    findings_.read_only(reference, {"Name", "TargetName", "FillType", "FillValue", "DataSource", "ValidationMethod",
                                    "ValidationThreshold"});
    const std::string fill = choice_at(reference, "FillType", {"Constant", "Generator", "BinaryRaw"},
                                       "a reference must be Constant, Generator or BinaryRaw");
    const std::string method = choice_at(
        reference, "ValidationMethod", {"AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"},
        "use AbsoluteDifference, SideBySideComparison or SideBySideRelativeComparison");
    const Node& name = reference.at("TargetName");
    Node* target = find(name.text());
    if (target == nullptr && !has_all_arguments) return;
    if (target == nullptr) {
      std::vector<std::string> names;
      std::ranges::transform(made_.all.items, std::back_inserter(names),
                             [](const Node& each) { return each.items[0].scalar; });
      name.place.refuse(unknown_name("argument", name.text(), names));
    }
    std::vector<Node>& keys = target->items;
    keys.push_back(fill == "constant" ? formula_node("expected", reference.at("FillValue"))
                   : fill == "generator"
                       ? formula_node("expected", reference.at("DataSource"))
                       : text_node("expected", reference, without_formulas(reference.at("DataSource").text())));
    const Node* threshold = given(reference, "ValidationThreshold");
    if (threshold == nullptr) return;
    if (method == "absolutedifference")
      findings_.remark(*threshold, "the threshold is applied to each element's difference, and not to their sum");
    const bool is_relative = method == "sidebysiderelativecomparison";
    keys.push_back(renamed(is_relative ? "rtol" : "atol", *threshold));
    keys.push_back({Node::Kind::Integer, is_relative ? "atol" : "rtol", threshold->place, "0"});
  }

  Files& files_;
  T1Findings& findings_;
  T1Arguments made_;
  size_t count_ = 0;
};

}  // namespace

T1Arguments read_t1_arguments(const Node& kernel, Files& files, T1Findings& findings) {
  return T1ArgumentReader(kernel, files, findings).read(kernel);
}

}  // namespace autotune::manifest
