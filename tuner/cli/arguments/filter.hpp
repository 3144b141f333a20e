#pragma once

#include <set>

#include "cli/arguments/kernels.hpp"

namespace autotune {

/// Selects stored rows. An empty member keeps everything.
struct Filter {
  struct Variant {
    Field field;
    std::vector<std::string> values;

    bool applies_to(const Settings& variant) const;
  };

  std::vector<std::string> gpus;  // Substrings of GPU labels, in lower case.
  Kernels kernels;
  std::vector<Variant> variants;
  SizeRange sizes;  // Only the sizes that the user named, in lower case.
  Workload workload;
  std::set<std::pair<std::string, std::string>> problems;  // The workload's variants and sizes.
  std::vector<std::string> templates;
  bool only_stale = false;

  bool keeps_variant(const Problem& problem) const;
  bool keeps(const Winners& stored, const db::Key& key, const db::Winner* winner) const;

  /// Throws if it names a template that is neither built in nor stored.
  void require_known_templates(const Winners& winners) const;
};

void add_variant_filters(OptionList& options);
std::vector<Filter::Variant> read_variant_filters(const Flags& flags);

void add_problem_filters(OptionList& options);

void add_row_filters(OptionList& options);

Filter read_filter(const Flags& flags, const DatabaseList& databases, BareNames bare_names);

}  // namespace autotune
