#include "manifest/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/letters.hpp"
#include "manifest/read/arguments.hpp"
#include "manifest/read/check.hpp"
#include "manifest/read/program.hpp"
#include "manifest/read/t1/t1.hpp"
#include "manifest/source/overrides.hpp"
#include "operations.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr size_t most_launches = 64;
constexpr size_t most_kernel_parameters = 64;

class ManifestReader {
 public:
  ManifestReader(Files& files, const Node& root) : files_(files), root_(root) {}

  Manifest read() {
    root_.allow_only({"name", "source", "shape", "default_shape", "verify_shapes", "constraints", "include_dirs",
                      "options", "constants", "flops", "bytes", "arguments", "parameters", "derived", "launch",
                      "reference", "check", "interface", "time_per"});
    read_name();
    read_vocabulary();
    read_shapes();
    read_options();
    for (const Node& node : root_.list_at("constraints")) {
      made_.constraints.push_back({vocabulary_.formula(node),
                                   fmt::format("it breaks the constraint `{}` ({})", node.scalar, node.place.text())});
    }
    made_.flops = figure("flops");
    made_.bytes = figure("bytes");
    if (const Node* units = root_.find("time_per")) {
      made_.time_per = vocabulary_.formula(*units);
      vocabulary_.keep_to_interface(*made_.time_per, "time_per");
    }
    made_.arguments = read_arguments(root_.at("arguments").list(), vocabulary_);
    if (std::ranges::none_of(made_.arguments, &ArgumentSpec::is_output))
      root_.at("arguments").place.refuse("no argument has the access write or readwrite, so nothing could be verified");

    made_.candidate = read_routine(root_.at("launch"), false);
    if (const Node* reference = root_.find("reference")) made_.reference = read_routine(*reference, true);
    if (const Node* check = root_.find("check")) {
      add_check_inputs(made_, *check);
      made_.check = read_routine(*check, true);
    }
    require_check_of_outputs(made_);
    describe_edition();
    return std::move(made_);
  }

 private:
  void read_name() {
    const Node* node = root_.find("name");
    made_.name = node != nullptr ? node->text() : std::filesystem::path(files_.bundle().files[0].name).stem().string();
    if (made_.name != usable_name(made_.name)) {
      (node != nullptr ? *node : root_)
          .place.refuse(fmt::format(
              "the name is '{}'; set name to at most 100 letters, digits, _ and -, and not to a built-in operation's",
              made_.name));
    }
  }

  void read_vocabulary() {
    for (const Node& name : root_.list_at("shape")) {
      if (vocabulary_.sizes().size() == most_sizes)
        name.place.refuse(fmt::format("there are more than {} sizes", most_sizes));
      vocabulary_.add_size(name);
    }
    const auto entries = [&](const char* key) {
      const Node* node = root_.find(key);
      for (const char* stray : {"arguments", "constraints", "options", "source"}) {
        if (const Node* found = node != nullptr ? node->find(stray) : nullptr;
            found != nullptr && root_.find(stray) == nullptr)
          found->place.refuse(
              fmt::format("{} is below [{}], so TOML makes it part of that; move it above", stray, key));
      }
      return node != nullptr ? node->table() : std::span<const Node>();
    };
    for (const Node& values : entries("parameters")) vocabulary_.add_parameter(values);
    for (const Node& formula : entries("derived")) vocabulary_.add_derived(formula);
    for (const Node& name : root_.list_at("interface")) vocabulary_.add_to_interface(name);

    std::vector<std::string> macros;
    for (const size_t name : vocabulary_.macros()) macros.push_back(vocabulary_.name(name));
    for (const Node& name : root_.list_at("constants")) {
      if (std::ranges::count(macros, name.text()) == 0)
        name.place.refuse(unknown_name("parameter", name.text(), macros));
      made_.constants.push_back(name.text());
    }
  }

  Settings read_shape(const Node& node) const {
    const std::vector<std::string>& names = vocabulary_.sizes();
    for (const Node& size : node.table()) {
      if (std::ranges::count(names, lower_case(size.key), lower_case) == 0)
        size.place.refuse(unknown_name("size", size.key, names));
    }
    const Vocabulary none;
    Settings sizes;
    for (const std::string& name : names) {
      const Formula formula = none.formula(node.at(name));
      const int64_t size = formula.expression.uses().empty() ? Scope(none, {}, {}).integer(formula) : 0;
      if (size < 1) formula.place.refuse(fmt::format("{} must be a whole number from 1 up", name));
      sizes.push_back({name, size});
    }
    return sizes;
  }

  void read_shapes() {
    if (vocabulary_.sizes().empty()) made_.default_shape.emplace();
    if (const Node* node = root_.find("default_shape")) made_.default_shape = read_shape(*node);
    if (root_.find("verify_shapes") != nullptr) made_.verify_shapes.emplace();
    for (const Node& node : root_.list_at("verify_shapes")) made_.verify_shapes->push_back(read_shape(node));
  }

  /// The compiler must read no file, and make no binary, that a kernel's id does not cover.
  void read_options() {
    for (const Node& folder : root_.list_at("include_dirs")) include_dirs_.push_back(folder.text());
    for (const Node& node : root_.list_at("options")) {
      const std::string& text = node.text();
      const std::vector<std::string> words = split(text, " =");
      if (words.empty()) continue;
      if (words[0].starts_with("-I") || words[0] == "--include-path") {
        const size_t start = text.find_first_not_of(" =", text.find('-') + (words[0][1] == 'I' ? 2 : words[0].size()));
        if (start == std::string::npos) node.place.refuse(text + " needs its folder within the same quotes");
        include_dirs_.push_back(text.substr(start));
      } else if (words[0] == "-include" || words[0] == "--pre-include") {
        node.place.refuse(words[0] + " is not supported; include the file in the source");
      } else if (words[0] == "-arch" || words[0] == "--gpu-architecture") {
        node.place.refuse(words[0] + " is not supported; kernels are compiled for the GPU that runs them");
      } else {
        made_.options.push_back(vocabulary_.pattern(node));
      }
    }
  }

  std::optional<Formula> figure(const char* key) const {
    const Node* node = root_.find(key);
    if (node == nullptr) return std::nullopt;
    Formula formula = vocabulary_.formula(*node);
    if (formula.uses_parameters)
      node->place.refuse(fmt::format("{} must not depend on a parameter; give it for one unit of time_per", key));
    return formula;
  }

  std::vector<Formula> read_extents(const Node& node) const {
    if (node.list().empty() || node.list().size() > 3) node.place.refuse(node.key + " must have one to three extents");
    std::vector<Formula> extents;
    for (const Node& extent : node.list()) extents.push_back(vocabulary_.formula(extent));
    return extents;
  }

  LaunchSpec read_launch(const Node& node) const {
    const Node& entry = node.at("entry");
    LaunchSpec launch{entry.text(), entry.place, read_extents(node.at("grid")), read_extents(node.at("block"))};
    if (launch.entry.empty() || launch.entry.find_first_of("\n\"\\;{}") != std::string::npos)
      entry.place.refuse("entry must be a function's name, as in \"blur\" or \"blur<float, tile>\"");
    if (const Node* overload = node.find("overload")) {
      launch.overload = overload->text();
      launch.signature_place = overload->place;
      if (overload->text().find_first_of("\n\"\\;{}") != std::string::npos)
        overload->place.refuse("overload must list the entry's parameter types, as in \"float*, int\"");
    }
    if (const Node* cluster = node.find("cluster")) launch.cluster = read_extents(*cluster);
    if (const Node* bytes = node.find("shared_bytes")) launch.shared_bytes = vocabulary_.formula(*bytes);
    launch.is_cooperative = node.flag("cooperative");

    for (size_t i = 0; i < made_.arguments.size() && node.find("arguments") == nullptr; ++i) {
      const ArgumentSpec& argument = made_.arguments[i];
      if (argument.kind != ArgumentSpec::Kind::Symbol && !argument.is_indirect) launch.arguments.push_back(i);
    }
    for (const Node& name : node.list_at("arguments"))
      launch.arguments.push_back(find_argument(made_.arguments, name, "argument", [](const auto&) { return true; }));
    if (launch.arguments.size() > most_kernel_parameters)
      entry.place.refuse(fmt::format("the launch has more than {} arguments", most_kernel_parameters));
    return launch;
  }

  Routine read_routine(const Node& launches, bool is_reference) {
    if (launches.list().empty() || launches.list().size() > most_launches)
      launches.place.refuse(fmt::format("there must be 1 to {} of [[{}]]", most_launches, launches.key));
    Routine routine;
    const Node* source = &root_.at("source");
    for (const Node& node : launches.list()) {
      node.allow_only(
          {"entry", "overload", "grid", "block", "cluster", "shared_bytes", "cooperative", "arguments", "source"});
      if (const Node* own = node.find("source")) {
        if (!is_reference || !routine.launches.empty())
          own->place.refuse("only the first [[reference]] or [[check]] may name a source");
        source = own;
      }
      routine.launches.push_back(read_launch(node));
    }
    assemble_program(routine, made_, gather_sources(files_, *source, include_dirs_), is_reference);
    return routine;
  }

  void describe_edition() {
    std::string conditions = made_.reference ? made_.reference->program->hash() : "";
    if (made_.check) conditions += made_.check->program->hash();
    // A winner serves other shapes because it passed under these keys, so any change to them invalidates it.
    for (const char* key : {"arguments", "constraints", "derived", "launch", "options", "reference", "verify_shapes",
                            "check", "interface", "time_per"}) {
      for (const Node& node : root_.list_at(key)) conditions += node.dump();
    }
    // The default config computes the right result, unless a reference does.
    for (const auto& [name, values] : vocabulary_.parameters())
      conditions += made_.reference ? "" : to_text(values[0]) + " ";
    made_.conditions = hash_text(conditions);
    made_.edition = hash_text(files_.bundle().files[0].text + made_.candidate.program->hash() + made_.conditions);
    made_.bundle = files_.bundle();
    if (files_.is_on_disk()) made_.data_hashes = std::make_unique<DataHashes>(made_.bundle.path);
  }

  Files& files_;
  const Node& root_;
  Manifest made_;
  Vocabulary& vocabulary_ = made_.vocabulary;
  std::vector<std::string> include_dirs_;
};

}  // namespace

std::string usable_name(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter != '-' && !is_word_letter(letter); }, '_');
  return name.empty() || find_operation(lower_case(name)) != nullptr ? "my_" + lower_case(name) : name.substr(0, 100);
}

Manifest read_manifest(Files files) {
  const auto [name, text] = files.bundle().files[0];
  const std::string path = files.bundle().path;
  const auto [root, run, notes] = lower_case(name).ends_with(".json") ? translate_t1(parse_json(text, path), files)
                                                                      : T1Translation{parse_toml(text, path)};
  Manifest manifest = ManifestReader(files, root).read();
  manifest.run = run;
  manifest.notes = notes;
  std::ranges::move(source_notes(root, manifest), std::back_inserter(manifest.notes));
  return manifest;
}

}  // namespace autotune::manifest
