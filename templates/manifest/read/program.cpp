#include "manifest/read/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "manifest/letters.hpp"
#include "manifest/read/signature.hpp"
#include "manifest/source/declarations.hpp"
#include "manifest/source/overrides.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

/// Increment this with every change to the text that this file or includes.cpp generates.
constexpr int assembly_version = 1;

constexpr const char* main_file = "autotune/main";

SourceFile device_header(const std::string& name) {
  const std::string path = "manifest/device/" + name;
  return {"autotune/" + name, std::string(std::ranges::find(embedded_files(), path, &EmbeddedFile::path)->text)};
}

class Mentions {
 public:
  void add(std::string text) {
    pastes_tokens_ |= text.find("##") != std::string::npos;
    std::ranges::replace_if(text, std::not_fn(is_word_letter), ' ');
    for (std::string& word : split(text, " ")) words_.insert(std::move(word));
  }

  bool has(const std::string& word) const { return words_.contains(word); }
  bool pastes_tokens() const { return pastes_tokens_; }
  bool may_have(const std::string& word) const { return pastes_tokens_ || has(word); }

 private:
  std::set<std::string> words_;
  bool pastes_tokens_ = false;
};

class Assembler {
 public:
  void define(const std::string& name, bool is_constant) {
    if (is_constant) {
      constants_ += fmt::format("constexpr auto {0} = {1}{0};\n", name, macro_prefix);
    } else {
      hide_ += fmt::format("#undef {}\n", name);
      show_ += fmt::format("#define {0} {1}{0}\n", name, macro_prefix);
    }
  }

  void define_after_source(const std::string& name) {
    checks_ += fmt::format("#define {0} {1}{0}\n", name, macro_prefix);
  }

  /// The compiler's messages about the line name that place in the manifest.
  void add_after_source(const Place& place, const std::string& line) {
    places_ += fmt::format("#define AUTOTUNE_PLACE_{} {} {}\n", ++count_, place.line, c_string(place.file));
    checks_ += fmt::format("#line AUTOTUNE_PLACE_{}\n{}", count_, line);
  }

  std::shared_ptr<const Program> finish(Sources sources) const {
    const std::string main = fmt::format(
        "#include \"{}\"\n#include \"autotune/signature.cuh\"\n{}#include \"autotune/show\"\n#include \"{}\"\n{}",
        Program::places_file, constants_, sources.files[0].name, checks_);
    std::vector<SourceFile> files{{main_file, main},
                                  {std::string(Program::places_file), places_},
                                  {"autotune/hide", hide_ + "\n"},
                                  {"autotune/show", show_ + "\n"},
                                  device_header("signature.cuh"),
                                  device_header("standard.cuh")};
    std::ranges::move(sources.files, std::back_inserter(files));
    std::ranges::move(sources.shims, std::back_inserter(files));
    return std::make_shared<const Program>(std::move(files), sources.uses_toolkit);
  }

 private:
  std::string constants_;
  std::string hide_;
  std::string show_;
  std::string places_;
  std::string checks_;
  int count_ = 0;
};

/// Applies the parameters to the source's own definitions, and looks for the entries.
void inspect_source(Routine& routine, const Manifest& manifest, Sources& sources, const Mentions& mentions) {
  const SourceScan scan = scan_sources(sources.files);
  Overrides overrides = override_definitions(sources.files, scan, manifest, routine.launches);
  routine.own_definitions = std::move(overrides.definitions);
  routine.notes = std::move(overrides.notes);
  for (const LaunchSpec& launch : routine.launches) {
    const auto is_entry = [&](size_t macro) {
      return has_token(tokens_of(launch.entry.substr(0, launch.entry.find('<'))), manifest.vocabulary.name(macro));
    };
    if (std::ranges::any_of(manifest.vocabulary.macros(), is_entry)) continue;
    std::optional<std::string> cause = why_out_of_scope(launch.entry, scan);
    if (!cause && !mentions.has(launch.entry)) cause = why_not_a_kernel(launch.entry, scan);
    if (!cause) continue;
    // Only the compiler knows what token pasting, options and other people's headers declare.
    if (!mentions.pastes_tokens() && !sources.uses_toolkit && manifest.options.empty()) launch.place.refuse(*cause);
    routine.notes.push_back(launch.place.text() + ": " + *cause);
  }
  sources.files = std::move(overrides.files);
}

}  // namespace

void assemble_program(Routine& routine, const Manifest& manifest, Sources sources, bool is_reference) {
  Mentions mentions;
  for (const SourceFile& file : sources.files) mentions.add(file.text);
  for (const Pattern& option : manifest.options) mentions.add(fmt::format("{}", fmt::join(option.texts, " ")));
  inspect_source(routine, manifest, sources, mentions);
  for (const LaunchSpec& launch : routine.launches) mentions.add(launch.entry + " " + launch.overload.value_or(""));

  Assembler assembler;
  const Vocabulary& vocabulary = manifest.vocabulary;
  for (const size_t index : vocabulary.macros()) {
    const std::string& name = vocabulary.name(index);
    bool is_read = mentions.may_have(name);
    const auto declares_it = [&](const OwnDefinition& own) { return own.name == name && own.is_declaration; };
    if (std::ranges::any_of(routine.own_definitions, declares_it)) {
      assembler.define_after_source(name);
    } else if (is_read) {
      assembler.define(name, std::ranges::count(manifest.constants, name) > 0);
    }
    for (const std::string& word : vocabulary.identifiers_of(index)) {
      const std::string question = fmt::format("{}_is_{}", name, word);
      if (!mentions.may_have(question)) continue;
      assembler.define(question, false);
      is_read = true;
    }
    if (is_read) routine.macros.push_back(index);
  }

  for (size_t i = 0; i < manifest.arguments.size(); ++i) {
    const ArgumentSpec& argument = manifest.arguments[i];
    if (argument.kind != ArgumentSpec::Kind::Symbol) continue;
    const std::vector<std::string> path = split(argument.name, ":");
    if (path.empty() || !std::ranges::all_of(path, is_identifier))
      argument.place.refuse("a symbol must have its variable's name");
    // A reference with a source of its own may take the symbol as a pointer instead.
    const auto takes_it = [&](const LaunchSpec& launch) { return std::ranges::count(launch.arguments, i) > 0; };
    if (is_reference && sources.files[0].name != manifest.candidate.source &&
        (!mentions.has(path.back()) || std::ranges::any_of(routine.launches, takes_it))) {
      continue;
    }
    routine.symbols.push_back(i);
  }
  for (const LaunchSpec& launch : routine.launches) {
    if (launch.overload) assembler.add_after_source(launch.signature_place, overload_declaration(launch));
  }
  for (const auto& [place, condition, message] : signature_checks(routine, manifest.arguments))
    assembler.add_after_source(place, fmt::format("static_assert({}, {});\n", condition, c_string(message)));
  routine.source = sources.files[0].name;
  routine.program = assembler.finish(std::move(sources));
}

bool is_assembled(const Program& program) { return program.files()[0].name == main_file; }

std::shared_ptr<const Program> with_implicit_headers(const Program& program) {
  std::vector<SourceFile> files = program.files();
  files[0].text.insert(0, "#include \"autotune/implicit.cuh\"\n");
  files.push_back(device_header("implicit.cuh"));
  if (std::ranges::count(files, "cub/cub.cuh", &SourceFile::name) == 0)
    files.push_back({"cub/cub.cuh", device_header("cub.cuh").text});
  return std::make_shared<const Program>(std::move(files), program.uses_toolkit(), program.hash());
}

std::string assembly_signature() {
  return hash_text(
      fmt::format("{}{}{}", assembly_version, device_header("signature.cuh").text, device_header("standard.cuh").text));
}

}  // namespace autotune::manifest
