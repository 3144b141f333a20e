#include "manifest/read/t1/t1.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/generator.hpp"
#include "manifest/read/program.hpp"
#include "manifest/read/t1/parts.hpp"
#include "manifest/source/declarations.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr std::array<const char*, 3> t1_axes{"X", "Y", "Z"};

class T1Reader {
 public:
  T1Reader(const Node& t1, Files& files)
      : t1_(t1), space_(t1.at("ConfigurationSpace")), kernel_(t1.at("KernelSpecification")), files_(files) {}

  T1Translation read() {
    findings_.read_only(t1_, {"$schema", "General", "ConfigurationSpace", "KernelSpecification", "Search", "Budget"});
    findings_.read_only(space_, {"TuningParameters", "Conditions", "Constraints"});
    findings_.read_only(kernel_, {"Language", "CompilerOptions", "BenchmarkName", "KernelName", "KernelTypeNames",
                                  "KernelFile", "GlobalSizeType", "GlobalSize", "LocalSize", "ProblemSize", "GridDivX",
                                  "GridDivY", "GridDivZ", "SharedMemory", "Arguments", "ReferenceArguments"});
    findings_.attempt([&] { choice_at(kernel_, "Language", {"CUDA"}, "only CUDA is"); });
    findings_.attempt([&] { read_name(); });
    read_space();
    read_launch();
    findings_.attempt([&] { read_source(); });
    const RunSettings run = read_t1_run(t1_, findings_);
    return {std::move(made_), run, findings_.finish(t1_.place.file)};
  }

 private:
  void read_name() {
    const Node* name = given(kernel_, "BenchmarkName");
    if (const Node* general = given(t1_, "General")) {
      findings_.read_only(*general, {"BenchmarkName"});
      if (const Node* own = given(*general, "BenchmarkName")) name = own;
    }
    const std::string wanted = name != nullptr ? name->text() : std::filesystem::path(t1_.place.file).stem().string();
    const Node& origin = name != nullptr ? *name : t1_;
    made_.items.push_back(text_node("name", origin, usable_name(wanted)));
    if (usable_name(wanted) != wanted) findings_.remark(origin, "its winners are stored as " + usable_name(wanted));
  }

  void read_space() {
    Node parameters = table_node("parameters", space_);
    Node constants = list_node("constants", space_);
    const Node* sizes = given(kernel_, "ProblemSize");
    if (sizes != nullptr) has_all_names_ &= findings_.attempt([&] { read_shape(*sizes); });
    has_all_names_ &= findings_.attempt([&] { space_.at("TuningParameters"); });
    for (const Node& parameter : space_.list_at("TuningParameters")) {
      has_all_names_ &= findings_.attempt([&] {
        const Node& added = parameters.items.emplace_back(read_parameter(parameter));
        vocabulary_.add_parameter(added);
        if (added.key.starts_with("loop_unroll_factor"))
          constants.items.push_back(text_node("constants", added, added.key));
      });
    }
    if (const Node* derived = made_.find("derived"))
      has_all_names_ &= findings_.attempt([&] { vocabulary_.add_derived(derived->items[0]); });

    // A condition's own list of parameters may be incomplete, so its expression alone counts. Files from before
    // version 1.0.0 of the schema say Constraints.
    for (const char* key : {"Conditions", "Constraints"}) {
      for (const Node& condition : given(space_, key) != nullptr ? space_.list_at(key) : std::span<const Node>()) {
        findings_.attempt([&] {
          findings_.read_only(condition, {"Expression", "Parameters"});
          check_formula(constraints_.items.emplace_back(condition.at("Expression")));
        });
      }
    }
    made_.items.insert(made_.items.end(), {parameters, constants, constraints_});
  }

  /// The manifest's reader would find these problems too, but only the first of them.
  void check_formula(const Node& formula) {
    if (has_all_names_) findings_.attempt([&] { vocabulary_.formula(formula); });
  }

  /// A T1 kernel is written for its ProblemSize, so that is the only shape that it has.
  void read_shape(const Node& sizes) {
    if (sizes.list().empty() || sizes.list().size() > 3) sizes.place.refuse("ProblemSize must have one to three sizes");
    Node names = list_node("shape", sizes);
    Node shape = table_node("default_shape", sizes);
    std::vector<std::string> all;
    for (const Node& size : sizes.list()) {
      const std::string& name = all.emplace_back("problem_size_" + lower_case(t1_axes.at(all.size())));
      vocabulary_.add_size(names.items.emplace_back(text_node("shape", size, name)));
      shape.items.push_back(renamed(name, size));
      constraints_.items.push_back(text_node("constraints", size, fmt::format("{} == ({})", name, size.scalar)));
    }
    Node derived = table_node("derived", sizes);
    derived.items = {text_node("ProblemSize", sizes, fmt::format("[{}]", fmt::join(all, ", ")))};
    made_.items.insert(made_.items.end(), {names, shape, derived});
  }

  /// The parameter's values, with the default first.
  Node read_parameter(const Node& parameter) {
    findings_.read_only(parameter, {"Name", "Type", "Values", "Default"});
    choice_at(parameter, "Type", {"int", "uint", "float", "bool", "string"}, "use int, uint, float, bool or string");
    Node values = renamed(parameter.at("Name").text(), parameter.at("Values"));
    const Node* preferred = given(parameter, "Default");
    if (preferred == nullptr || preferred->list().empty()) return values;

    Vocabulary alone;
    alone.add_parameter(values);
    Node list = list_node(values.key, values);
    const Node& wanted = preferred->list()[0];
    for (const Value& value : alone.parameters()[0].values) {
      const std::string text = to_text(value);
      const bool is_number = text.find_first_not_of("0123456789.e+-") == std::string::npos && text[0] != 'e' &&
                             lower_case(parameter.at("Type").text()) != "string";
      list.items.push_back({is_number ? Node::Kind::Real : Node::Kind::Text, list.key, list.place, text});
    }
    const auto found = std::ranges::find_if(list.items, [&](const Node& item) {
      const bool are_numbers =
          item.kind == Node::Kind::Real && (wanted.kind == Node::Kind::Real || wanted.kind == Node::Kind::Integer);
      return item.scalar == wanted.scalar || (are_numbers && item.number() == wanted.number());
    });
    if (found == list.items.end()) {
      findings_.remark(wanted,
                       fmt::format("the Default of {} is not among its Values, so the first of those is", list.key));
    } else {
      std::rotate(list.items.begin(), found, found + 1);
    }
    return list;
  }

  Node extent(const char* key, size_t axis) {
    const Node& sizes = kernel_.at(key);
    findings_.read_only(sizes, {"X", "Y", "Z"});
    const Node* found = given(sizes, t1_axes[axis]);
    return found != nullptr ? *found : text_node(t1_axes[axis], sizes, "1");
  }

  Node grid_extent(size_t axis) {
    const Node block = extent("LocalSize", axis);
    const auto divisors = [&](const char* name) {
      const Node* node = given(kernel_, std::string("GridDiv") + name);
      return node == nullptr || node->list().empty() ? nullptr : node;
    };
    if (std::ranges::any_of(t1_axes, divisors)) {
      const Node& sizes = kernel_.at("ProblemSize");
      if (axis >= sizes.list().size()) return text_node("grid", sizes, "1");
      const Node& own = divisors(t1_axes[axis]) != nullptr ? *divisors(t1_axes[axis]) : block;
      std::string product = "1";
      for (const Node& divisor : own.list()) product += fmt::format(" * ({})", divisor.scalar);
      return text_node("grid", own, fmt::format("ceil(ProblemSize[{}] / ({}))", axis, product));
    }
    const Node global = extent("GlobalSize", axis);
    const bool counts_threads = choice_at(kernel_, "GlobalSizeType", {"CUDA", "OpenCL", "Vulkan"},
                                          "use CUDA for blocks or OpenCL for threads") == "opencl";
    return text_node("grid", global,
                     fmt::format("ceil(({}) / ({}))", global.scalar, counts_threads ? block.scalar : "1"));
  }

  void read_launch() {
    const auto [arguments, taken, local_bytes] = read_t1_arguments(kernel_, files_, findings_);
    for (const Node& argument : arguments.items) {
      if (const Node* count = argument.find("count")) check_formula(*count);
      for (const Node& key : argument.items) {
        if (key.kind == Node::Kind::Table) findings_.attempt([&] { read_generator(key); });
      }
    }
    for (size_t axis = 0; axis < t1_axes.size(); ++axis) {
      findings_.attempt([&] {
        const Node threads = extent("LocalSize", axis);
        check_formula(grid_.items.emplace_back(grid_extent(axis)));
        check_formula(block_.items.emplace_back(threads));
      });
    }
    Node launch = table_node("launch", kernel_);
    findings_.attempt([&] { launch.items = {read_entry(), grid_, block_, taken}; });
    const Node* bytes = given(kernel_, "SharedMemory");
    if (!local_bytes.empty()) {
      launch.items.push_back(text_node("shared_bytes", kernel_,
                                       fmt::format("({}){}", bytes != nullptr ? bytes->scalar : "0", local_bytes)));
    } else if (bytes != nullptr) {
      check_formula(launch.items.emplace_back(renamed("shared_bytes", *bytes)));
    }
    made_.items.insert(made_.items.end(), {arguments, launch});
  }

  Node read_entry() const {
    Node entry = renamed("entry", kernel_.at("KernelName"));
    std::vector<std::string> types;
    std::ranges::transform(kernel_.list_at("KernelTypeNames"), std::back_inserter(types), &Node::text);
    if (!types.empty()) entry.scalar += fmt::format("<{}>", fmt::join(types, ", "));
    return entry;
  }

  void read_source() {
    // Kernels written for this format test that macro before they set their own defaults.
    Node options = list_node("options", kernel_);
    options.items.push_back(text_node("options", kernel_, "-Dkernel_tuner=1"));
    std::vector<std::string> include_dirs;
    for (const Node& option :
         given(kernel_, "CompilerOptions") != nullptr ? kernel_.list_at("CompilerOptions") : std::span<const Node>()) {
      if (option.text().starts_with("-arch") || option.text().starts_with("--gpu-architecture")) {
        findings_.remark(option,
                         "ignoring " + option.text() + ", since kernels are compiled for the GPU that runs them");
        continue;
      }
      options.items.push_back(text_node("options", option, without_formulas(option.text())));
      if (option.text().starts_with("-I")) include_dirs.push_back(option.text().substr(2));
    }

    // Kernel Tuner also looks in the folder above.
    Node source = renamed("source", kernel_.at("KernelFile"));
    if (!files_.find(source.text()) && files_.find("../" + source.text())) source.scalar.insert(0, "../");
    const Sources sources = gather_sources(files_, source, include_dirs);
    const SourceScan scan = scan_sources(sources.files);
    for (size_t axis = 0; axis < std::min(block_.items.size(), grid_.items.size()); ++axis) {
      add_size_macro("block_size_" + lower_case(t1_axes[axis]), block_.items[axis], scan, options);
      add_size_macro("grid_size_" + lower_case(t1_axes[axis]), grid_.items[axis], scan, options);
    }
    pass_constants_without_variables(scan);
    made_.items.insert(made_.items.end(), {source, options});
  }

  /// A Constant vector for which the source has no variable reaches the kernel only as an argument.
  void pass_constants_without_variables(const SourceScan& scan) {
    const Node* taken = made_.at("launch").find("arguments");
    if (taken == nullptr || kernels_in(scan).empty()) return;
    for (Node& argument : std::ranges::find(made_.items, "arguments", &Node::key)->items) {
      const std::string& name = argument.at("name").scalar;
      const auto access = std::ranges::find(argument.items, "access", &Node::key);
      if (std::ranges::count(taken->items, name, &Node::scalar) == 0 || access == argument.items.end() ||
          access->scalar != "constant" || may_be_variable(name, scan))
        continue;
      access->scalar = "read";
      findings_.remark(argument, fmt::format("the source has no variable {}, so it is an ordinary buffer", name));
    }
  }

  /// Kernel Tuner defines the launch's extents. Only those that the source needs are defined here, since each value of
  /// one is another binary.
  void add_size_macro(const std::string& name, const Node& extent, const SourceScan& scan, Node& options) const {
    bool is_read = has_token(scan.tokens, name) || scan.is_tested(name);
    for (const Definition& definition : scan.definitions) {
      is_read |= has_token(definition.value, name);
      if (definition.name != name || scan.is_guarded_by(definition.name, "kernel_tuner")) continue;
      if (!scan.is_guarded_by(definition.name, name) || spelling_of(definition.value) == extent.scalar) return;
    }
    const auto defines_it = [&](const Node& option) { return option.scalar.starts_with("-D" + name + "="); };
    if (is_read && std::ranges::count(vocabulary_.parameters(), name, &Parameter::name) == 0 &&
        std::ranges::none_of(options.items, defines_it)) {
      options.items.push_back(text_node("options", extent, fmt::format("-D{}={{int({})}}", name, extent.scalar)));
    }
  }

  const Node& t1_;
  const Node& space_;
  const Node& kernel_;
  Files& files_;
  T1Findings findings_;
  Vocabulary vocabulary_;
  bool has_all_names_ = true;
  Node made_ = table_node("", t1_);
  Node constraints_ = list_node("constraints", space_);
  Node grid_ = list_node("grid", kernel_);
  Node block_ = list_node("block", kernel_);
};

}  // namespace

T1Translation translate_t1(const Node& t1, Files& files) {
  if (t1.kind != Node::Kind::Table)
    t1.place.refuse("a T1 file is an object, with ConfigurationSpace and KernelSpecification");
  return T1Reader(t1, files).read();
}

}  // namespace autotune::manifest
