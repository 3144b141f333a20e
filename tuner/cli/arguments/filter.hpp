#pragma once

#include <set>

#include "cli/arguments/flags.hpp"
#include "cli/arguments/shape.hpp"
#include "cli/problems/workload.hpp"
#include "database.hpp"

namespace autotune {

/// One name may stand for several SM counts, as with the slices of a partitioned GPU.
std::string label_of(const db::Gpu& gpu);

/// The stored rows that a `db` command is to keep. Whatever is left empty keeps all.
struct Filter {
  std::vector<std::string> gpus;    // Parts of labels, in lower case.
  std::vector<Parameter> variants;  // The values that each may have.
  std::optional<ShapeRange> shape;
  std::set<std::pair<std::string, std::string>> workload;  // Variants and sizes.
  std::vector<std::string> templates;
  bool only_stale = false;

  [[nodiscard]] bool keeps_variant(const Problem& problem) const;
  [[nodiscard]] bool keeps(const db::Key& key, const db::Winner* winner) const;
};

Filter read_filter(const Flags& flags, const std::vector<Case>& workload);

}  // namespace autotune
