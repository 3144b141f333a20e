#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// Every argument, each followed by its fields or components.
std::vector<ArgumentSpec> read_arguments(std::span<const Node> nodes, const Vocabulary& vocabulary);

/// One argument, without its fields or components and without the buffers that it names.
ArgumentSpec read_argument(const Node& node, std::string name, const Vocabulary& vocabulary);

/// The index of the argument that the node names, among those that `is_allowed`. `kind` says what they are.
size_t find_argument(std::span<const ArgumentSpec> arguments, const Node& name, std::string_view kind,
                     const std::function<bool(const ArgumentSpec&)>& is_allowed);

}  // namespace autotune::manifest
