#pragma once

#include "compile/compiler.hpp"
#include "select/winners.hpp"

namespace autotune {

struct Environment {
  DatabaseList databases;
  CompilerSettings compiler;
};

/// The one place that reads environment variables.
Environment read_environment();

/// From paths separated by colons.
DatabaseList database_list(std::string_view paths, DatabaseList::Origin origin);

}  // namespace autotune
