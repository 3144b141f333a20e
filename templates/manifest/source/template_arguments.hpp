// Finds the arguments with which a source instantiates its templates.
#pragma once

#include "manifest/source/scan.hpp"

namespace autotune::manifest {

struct TemplateParameter {
  Tokens declaration;  // Without the default.
  Tokens default_value;
  std::string_view name;
  bool is_type = false;
  bool is_pack = false;

  explicit TemplateParameter(Tokens whole);
};

/// What the source passes at `place` in the template arguments of `name`. Where an enclosing template passes on a
/// parameter of its own, the result has what that template gets. Other dependent arguments are left out.
std::vector<Tokens> template_arguments_of(std::string_view name, size_t place, const SourceScan& scan);

}  // namespace autotune::manifest
