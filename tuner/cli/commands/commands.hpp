#pragma once

#include "cli/arguments/common.hpp"

namespace autotune {

/// A command declares its options, reads them into a struct of its own, and runs.
struct CommandSpec {
  /// The arguments that belong to no option. `Program`: a command line, which follows `--` if there are options.
  enum class Files : uint8_t { None, One, OneOrMore, Any, Program };

  std::string_view name;
  std::string_view help;  // Its first line is its usage.
  void (*add_options)(OptionList&);
  void (*run)(const Flags&, const CommonOptions&);
  Files files = Files::None;
};

extern const CommandSpec tune_command;
extern const CommandSpec run_command;
extern const CommandSpec calibrate_command;
extern const CommandSpec bench_command;
extern const CommandSpec query_command;
extern const CommandSpec explain_command;
extern const CommandSpec report_command;
extern const CommandSpec compile_command;
extern const CommandSpec init_command;
extern const CommandSpec capture_command;
extern const CommandSpec replay_command;
extern const CommandSpec list_command;
extern const CommandSpec pack_command;
extern const CommandSpec merge_command;
extern const CommandSpec export_command;
extern const CommandSpec import_command;
extern const CommandSpec check_command;
extern const CommandSpec prune_command;

}  // namespace autotune
