#include "cli/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "autotune/autotune.h"
#include "cli/commands/commands.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "temporary_file.hpp"
#include "text/format.hpp"
#include "worker/compile_pool.hpp"
#include "worker/serve.hpp"

namespace autotune {
namespace {

constexpr const char* without_a_gpu = R"(
These commands work without one. With --arch or --gpu, compile and query also take your own --kernel:
  autotune compile --shape 2048x2048x2048 --arch sm_90a   build candidates and list their resources
  autotune query --shape 2048x2048x2048 --arch sm_90a     what would run; --gpu NAME for a GPU in the database
  autotune explain --shape 2048x2048x2048 --gpu H100      why a stored winner wins
  autotune db list                                        the stored and the shipped winners)";

constexpr std::array commands{&tune_command,    &run_command,    &calibrate_command, &bench_command, &query_command,
                              &explain_command, &report_command, &compile_command,   &init_command,  &capture_command,
                              &replay_command,  &list_command,   &pack_command,      &merge_command, &export_command,
                              &import_command,  &check_command,  &prune_command};

const CommandSpec& take_command(std::vector<std::string>& arguments) {
  std::string name;
  const auto take_word = [&] {
    if (arguments.empty() || arguments[0].starts_with('-')) return;
    name += (name.empty() ? "" : " ") + arguments[0];
    arguments.erase(arguments.begin());
  };
  take_word();
  if (name == "db") take_word();
  if (name == "db" && arguments == std::vector<std::string>{"--help"}) name = "db list";

  std::vector<std::string> names;
  for (const CommandSpec* command : commands) {
    if (command->name == name) return *command;
    if (!command->name.empty()) names.emplace_back(command->name);
  }
  refuse_input(unknown_name("command", name, names) + " (tuning needs no command: autotune --shape MxNxK)");
}

void dispatch(std::vector<std::string> arguments) {
  const Environment environment = read_environment();
  if (arguments.size() == 1 && arguments[0] == compiler_role) return serve_compiler(Compiler(environment.compiler));
  if (arguments.size() == 1 && arguments[0] == worker_role) {
    // If a program under `autotune run` started this one, the baseline must still be the real cuBLAS.
    setenv("AUTOTUNE_SERVE", "never", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started
    return serve_gpu(Compiler(environment.compiler));
  }

  using enum CommandSpec::Files;
  const CommandSpec& command = take_command(arguments);
  OptionList options;
  command.add_options(options);
  add_common_options(options, command.files != Program);  // A program's output is its own.
  if (command.files == Program && !arguments.empty() && !arguments[0].starts_with('-'))
    arguments.insert(arguments.begin(), "--");
  const size_t most_files = command.files == None ? 0 : command.files == One ? 1 : arguments.size();
  const Flags flags(arguments, options, most_files);
  // Without the dashes, a program's own options could be taken for ours.
  const auto after_dashes = std::max<ptrdiff_t>(arguments.end() - std::ranges::find(arguments, "--") - 1, 0);
  if (command.files == Program && std::ssize(flags.files()) != after_dashes)
    refuse_input("put -- between the options and the program, as in: autotune run --tune -- python train.py");
  if (flags.has("version")) return fmt::print("autotune {}\n", autotune_version());
  if (flags.has("help")) {
    std::cout << command.help << '\n' << options.all;
    return;
  }
  if (flags.files().empty() && (command.files == One || command.files == OneOrMore))
    refuse_input(fmt::format("the file is missing. {}", command.help.substr(0, command.help.find('\n'))));

  std::error_code unknown;
  db::remove_abandoned_files(std::filesystem::temp_directory_path(unknown));
  command.run(flags, read_common_options(flags, environment));
}

int report(const Failure& failure) {
  const std::string message = failure.what();
  switch (failure.cause()) {
    case Cause::NoGpu:
      note("autotune: no usable GPU: " + message + without_a_gpu);
      return 3;
    case Cause::Interrupted:
      note(
          "autotune: interrupted. What was finished is kept, and the same command, without any --force, goes on from "
          "there");
      return 130;
    default:
      note("autotune: " + message);
      return failure.cause() == Cause::BadInput ? 2 : 1;
  }
}

}  // namespace

int run_program(const std::vector<std::string>& arguments) {
  try {
    dispatch(arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    return 0;
  } catch (const Failure& failure) {
    return report(failure);
  } catch (const std::exception& error) {
    return report({Cause::Internal, error.what()});
  }
}

}  // namespace autotune
