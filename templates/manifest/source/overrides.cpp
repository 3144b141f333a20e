#include "manifest/source/overrides.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "manifest/read/program.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

class Overrider {
 public:
  Overrider(std::span<const SourceFile> files, const SourceScan& scan, const Manifest& manifest,
            std::span<const LaunchSpec> launches)
      : files_(files), scan_(scan), manifest_(manifest) {
    for (const LaunchSpec& launch : launches) entries_ += launch.entry + " ";
    for (const size_t index : manifest.vocabulary.macros()) switches_.push_back(manifest.vocabulary.name(index));
    for (const Pattern& option : manifest.options) {
      for (const std::string& word : split(option.texts[0], " ="))
        switches_.push_back(word.substr(word.starts_with("-D") ? 2 : 0));
    }
  }

  Overrides make() {
    for (const Parameter& parameter : manifest_.vocabulary.parameters()) {
      std::vector<const Definition*> own;
      for (const Definition& definition : scan_.definitions) {
        if (definition.name == parameter.name && !is_switched(definition)) own.push_back(&definition);
      }
      override_macros(parameter, own);
      override_declarations(parameter, own);
    }
    made_.files = {files_.begin(), files_.end()};
    // From the end, so that the places of the others do not move.
    std::ranges::sort(edits_, std::greater(), &Edit::offset);
    for (const auto& [file, offset, length, text] : edits_) made_.files[file].text.replace(offset, length, text);
    return std::move(made_);
  }

 private:
  using Kind = Definition::Kind;

  struct Edit {
    size_t file;
    size_t offset;
    size_t length;
    std::string text;
  };

  /// Under any test of its own name, or where a parameter or an option's macro is absent, a definition is the
  /// author's default for builds without a tuner.
  bool is_switched(const Definition& definition) const {
    const auto stem_of = [](std::string_view word) { return word.substr(0, word.find("_is_")); };
    const auto is_own = [&](std::string_view word) {
      return definition.name == word || definition.name == stem_of(word);
    };
    const auto is_switch = [&](std::string_view word) {
      return std::ranges::count(switches_, stem_of(word)) > 0 || std::ranges::count(switches_, word) > 0;
    };
    const size_t condition = definition.name.condition;
    if (std::ranges::any_of(scan_.conditions[condition], is_own)) return true;
    const bool is_in_every_branch = definition.kind == Kind::Macro && definition.is_certain;
    return !is_in_every_branch && std::ranges::any_of(scan_.absent[condition], is_switch);
  }

  Place place_of(const Definition& definition) const {
    return {files_[definition.name.file].name, definition.name.line};
  }

  void replace_value(const Definition& definition) {
    const Token& first = definition.value.front();
    const std::string_view last = definition.value.back().text;
    const std::string_view old(first.text.data(), last.data() + last.size());
    std::string text = fmt::format(" {}{}", macro_prefix, definition.name.text);
    for (auto lines = std::ranges::count(old, '\n'); lines > 0; --lines) text += " \\\n";
    edits_.push_back({first.file, static_cast<size_t>(old.data() - files_[first.file].text.data()), old.size(), text});
  }

  void override_macros(const Parameter& parameter, std::span<const Definition* const> own) {
    const bool is_undefined = std::ranges::count(own, Kind::Undefinition, &Definition::kind) > 0;
    for (const Definition* each : own) {
      if (each->kind != Kind::Macro) continue;
      if (parameter.values.size() == 1 && to_text(parameter.values[0]) == spelling_of(each->value)) continue;
      const bool takes_arguments =
          !each->value.empty() && each->value[0].text.data() == each->name.text.data() + each->name.text.size();
      if (each->is_certain && !is_undefined && !each->value.empty() && !takes_arguments) {
        replace_value(*each);
        made_.definitions.push_back({parameter.name, place_of(*each), false});
      } else {
        made_.notes.push_back(fmt::format(
            "{0}: where this #define is compiled, the parameter {1} has no effect; put it under #ifndef {1}{2}",
            place_of(*each).text(), parameter.name, is_undefined ? ", and remove the #undef" : ""));
      }
    }
  }

  /// Whether the declaration would not compile if the parameter were a macro.
  bool clashes(const Parameter& parameter, const Definition& definition) const {
    const auto is_word = [](const Value& value) { return is_identifier(to_text(value)); };
    if (!definition.is_certain || definition.kind == Kind::Macro) return false;
    if (definition.kind == Kind::Constant) return true;
    return std::ranges::count(manifest_.constants, parameter.name) == 0 &&
           (definition.kind == Kind::Type || std::ranges::none_of(parameter.values, is_word));
  }

  void override_declarations(const Parameter& parameter, std::span<const Definition* const> own) {
    const auto clash = std::ranges::find_if(own, [&](const Definition* each) { return clashes(parameter, *each); });
    // An #if would silently read 0 for a name that is no macro, so there the compiler must report the clash.
    if (clash == own.end() || scan_.is_tested(parameter.name)) return;
    const Definition* shown = *clash;
    for (const Definition* each : own) {
      if (each->kind != Kind::Constant) continue;
      replace_value(*each);
      if (shown->kind != Kind::Constant) shown = each;
    }
    made_.definitions.push_back({parameter.name, place_of(*shown), true, shown->kind == Kind::Constant});
    if (shown->kind == Kind::Constant || has_token(tokens_of(entries_), parameter.name)) return;
    made_.notes.push_back(
        fmt::format("{}: the source declares {} itself, and not as a constant with a literal value, so that parameter "
                    "reaches only the manifest's expressions",
                    place_of(*shown).text(), parameter.name));
  }

  std::span<const SourceFile> files_;
  const SourceScan& scan_;
  const Manifest& manifest_;
  std::string entries_;
  std::vector<std::string> switches_;
  std::vector<Edit> edits_;
  Overrides made_;
};

/// The words between <<< and >>>, and those of the dim3 variables that are named there.
std::set<std::string_view> words_of_launches(Tokens tokens) {
  std::set<std::string_view> words;
  for (size_t i = 3; i < tokens.size(); ++i) {
    if (tokens[i - 3] != "<" || tokens[i - 2] != "<" || tokens[i - 1] != "<") continue;
    const auto end = std::ranges::search_n(tokens.subspan(i), 3, ">", {}, &Token::text).begin();
    for (const Token& token : Tokens(tokens.subspan(i).begin(), end)) words.insert(token.text);
  }
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1] != "dim3" || !words.contains(tokens[i].text)) continue;
    for (; i < tokens.size() && tokens[i] != ";"; ++i) words.insert(tokens[i].text);
  }
  return words;
}

}  // namespace

Overrides override_definitions(std::span<const SourceFile> files, const SourceScan& scan, const Manifest& manifest,
                               std::span<const LaunchSpec> launches) {
  return Overrider(files, scan, manifest, launches).make();
}

std::vector<std::string> source_notes(const Node& root, const Manifest& manifest) {
  std::string uses;
  for (const Node& key : root.table()) {
    if (!is_among(lower_case(key.key), " parameters constants constraints ")) uses += key.dump();
  }
  const auto sources = std::span(manifest.bundle.files).subspan(1);
  std::vector<std::string> notes = manifest.candidate.notes;
  for (const std::string& note : manifest.reference ? manifest.reference->notes : std::vector<std::string>()) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  std::set<std::string_view> launched_with;
  for (const SourceFile& file : sources) {
    if (file.text.find("<<<") != std::string::npos) launched_with.merge(words_of_launches(tokens_of(file.text)));
  }
  for (const auto& [name, values] : manifest.vocabulary.parameters()) {
    const auto has_name = [&name = name](const std::string& text) { return text.find(name) != std::string::npos; };
    if (values.size() == 1 || has_name(uses)) continue;
    const std::span<const Node> nodes = root.at("parameters").table();
    const std::string place = std::ranges::find(nodes, name, &Node::key)->place.text();
    if (launched_with.contains(name)) {
      notes.push_back(
          fmt::format("{}: a <<<>>> in the source depends on {}, but the manifest's launch does not, so your "
                      "program may run a grid or block that was never verified",
                      place, name));
    } else if (std::ranges::none_of(sources, has_name, &SourceFile::text)) {
      notes.push_back(fmt::format("{}: neither the source nor the launch names the parameter {}, so it has no effect",
                                  place, name));
    }
  }
  return notes;
}

}  // namespace autotune::manifest
