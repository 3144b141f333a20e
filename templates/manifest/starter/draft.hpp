#pragma once

#include "manifest/source/declarations.hpp"
#include "manifest/starter/types.hpp"

namespace autotune::manifest {

/// A first manifest in the making, and what is known of its kernel.
struct Draft {
  struct Parameter {
    std::string name;
    std::vector<int64_t> values;  // The default first.
    std::string remark;
    bool is_undefined = false;  // The source does not compile without it.
  };

  const SourceScan& scan;
  const KernelDeclaration& kernel;
  TypeReader types{scan};
  std::vector<Token> code;  // Of the kernel, and of the functions and macros that it uses.

  std::vector<Tokens> given_arguments;  // The user's, for the template's first parameters.
  bool prefers_integers = false;        // For the template's types that the source does not tell.

  std::string entry;
  std::vector<Tokens> signature = kernel.parameters;                         // Without those of an empty pack.
  std::vector<std::pair<std::string_view, std::string>> template_arguments;  // Each after its parameter's name.
  std::vector<Parameter> parameters;
  std::vector<std::string> fixed;  // Other numbers of the source's own that could be parameters.
  std::vector<std::string> block;
  std::vector<std::string> sizes;
  std::string arguments;            // As lines of TOML.
  std::vector<std::string> doubts;  // What could not be worked out.
  bool is_complete = true;          // If not, the manifest does not load until the user fills in a "?".

  std::string count() const;
};

/// Whether the name, in any letter case, contains one of the parts, which spaces separate.
bool has_part(std::string_view name, std::string_view parts);

/// Sets the entry, the parameters and the block. `undefined` are names that the compiler has found no meaning for.
void draft_parameters(Draft& draft, std::span<const std::string> undefined);

/// Sets the sizes and the arguments, after the parameters. The `compiled` types, if there are any yet, overrule the
/// text.
void draft_arguments(Draft& draft, const CompiledTypes& compiled);

}  // namespace autotune::manifest
