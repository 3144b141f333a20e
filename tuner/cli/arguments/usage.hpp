// The commands, and the options and help of each.
#pragma once

#include <boost/program_options/options_description.hpp>

#include "cli/arguments/invocation.hpp"

namespace autotune {

struct CommandSpec {
  std::string_view name;
  Verb verb;
  std::string_view help;  // Its first line is its usage.
  size_t most_files = 0;
};

/// Takes the command's words off the front. Throws a BadInput failure if they name none.
const CommandSpec& take_command(std::vector<std::string>& arguments);

boost::program_options::options_description options_of(Verb verb);

}  // namespace autotune
