#include "cli/invocation.hpp"

#include <autotune/autotune.h>
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "cli/shape.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"
#include "search/strategy.hpp"

namespace autotune {
namespace {

namespace po = boost::program_options;

constexpr std::string_view overview =
    R"(Finds the fastest CUDA kernel for a problem on this GPU, and stores it for libautotune.

Usage:
  autotune --shape MxNxK [options]      tune, store and print the winner
  autotune --workload FILE [options]    the same for each row of a CSV file
  autotune bench --shape MxNxK          time what the library runs, beside cuBLAS
  autotune query --shape MxNxK          say what the library would run, and why
  autotune compile --shape MxNxK        build candidates and list their resources
  autotune db list                      list the stored winners

bench and query take --workload too, and each command has its own --help.
Exit status: 0 done, 1 failed, 2 bad usage or input, 3 no usable GPU, 130 interrupted.
)";

struct CommandSpec {
  std::string_view name;
  Verb verb;
  std::string_view help;
};

constexpr std::array<CommandSpec, 5> commands{{
    {"", Verb::Tune, overview},
    {"bench", Verb::Bench,
     "Usage: autotune bench (--shape MxNxK | --workload FILE) [options]\nTimes what the library runs, beside "
     "cuBLAS.\n"},
    {"query", Verb::Query,
     "Usage: autotune query (--shape MxNxK | --workload FILE) [options]\n"
     "Says what the library would run. With --gpu or --arch it needs no GPU.\n"},
    {"compile", Verb::Compile,
     "Usage: autotune compile --shape MxNxK [options]\nBuilds candidates and lists their resources. With --arch or "
     "--gpu "
     "it needs no GPU.\n"},
    {"db list", Verb::ListWinners, "Usage: autotune db list [options]\nLists the stored winners.\n"},
}};

[[noreturn]] void refuse(const std::string& message) { throw Failure(Cause::BadInput, message); }

po::typed_value<std::string>* one(const char* name) { return po::value<std::string>()->value_name(name); }

po::typed_value<std::vector<std::string>>* many(const char* name) {
  return po::value<std::vector<std::string>>()->value_name(name);
}

po::options_description options_of(Verb verb) {
  po::options_description options("Options", 110);
  auto add = options.add_options();
  if (verb != Verb::ListWinners) {
    add("shape", one("MxNxK"), "C is MxN, and K is summed over; one number is a cube");
    if (verb != Verb::Compile)
      add("workload", one("FILE"), "a CSV file with columns m, n and k, and any of label and the next options");
    add("dtype", one("TYPE"), "f32 (default), f16, bf16 or e4m3");
    add("math", one("MATH"), "for f32: fma, split or tf32; left out: fma and split");
    add("layout", one("LAYOUT"), "nn (default), nt, tn or tt; row-major; nt: B is stored NxK");
    add("batch", one("N"), "strided batches (default 1)");
    add("epilogue", one("STEPS"), "bias, and relu, gelu or silu, as in bias+gelu");
    add("out-dtype", one("TYPE"), "f32, if C is not of the usual type");
    add("reads-c", "the calls have a beta that is not 0");
    add("align", one("A,B,C"), "bytes that the operands' rows start on (default: as when packed)");
    add("device", one("N"), "which GPU, counted from 0");
  }
  if (verb == Verb::Query || verb == Verb::Compile) {
    add("gpu", one("NAME"), "a GPU in the databases, by any unique part of its name");
    add("arch", one("ARCH"), "a typical GPU of an architecture, such as sm_90a");
  }
  if (verb == Verb::Tune || verb == Verb::Compile) {
    add("template", many("NAME"), "keep only these of hopper, mma, simt, sliced, gemv and direct");
    add("set", many("NAME=V,V"), "keep only these values of a parameter");
    add("strategy", one("NAME"), "model (default), random or exhaustive");
    add("trials", one("N"), "how many configs to try for each problem");
    add("seed", one("N"), "for the strategy (default 0)");
    add("jobs", one("N"), "compilers to run at once (default: one a core, at most 32)");
  }
  if (verb == Verb::Tune) {
    add("budget", one("TIME"), "stop searching after this long in all, as in 30s or 5m");
    add("force", "measure again what is already stored");
  }
  if (verb == Verb::Tune || verb == Verb::Bench)
    add("cache", one("MODE"), "cold (default): operands come from memory; warm: from L2");
  if (verb == Verb::Bench) add("separate-calls", "run a small kernel between the calls, so that no two overlap");
  add("db", one("FILE"), "the database, or several separated by colons; tuning writes to the first");
  add("json", "print the results as JSON");
  add("help,h", "print this help");
  add("version", "print the version");
  return options;
}

/// Takes the command's words off the front.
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
  for (const CommandSpec& command : commands) {
    if (command.name == name) return command;
    if (!command.name.empty()) names.emplace_back(command.name);
  }
  refuse(unknown_name("command", name, names) + " (tuning needs no command: autotune --shape MxNxK)");
}

class Flags {
 public:
  Flags(const std::vector<std::string>& arguments, const po::options_description& options) {
    // An abbreviation that works today could become ambiguous in a later release.
    constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    try {
      const po::parsed_options parsed = po::command_line_parser(arguments).options(options).style(style).run();
      for (const std::string& stray : po::collect_unrecognized(parsed.options, po::include_positional)) {
        refuse(fmt::format("unexpected '{}'; a command comes first, and a value with spaces needs quotes", stray));
      }
      po::store(parsed, values_);
    } catch (const po::unknown_option& error) {
      std::vector<std::string> names;
      for (const auto& option : options.options()) names.push_back("--" + option->long_name());
      const std::string given = error.get_option_name();
      refuse(unknown_name("option", given.substr(0, given.find('=')), names));
    } catch (const po::error& error) {
      refuse(error.what());
    }
  }

  [[nodiscard]] bool has(const char* name) const { return values_.count(name) > 0; }

  [[nodiscard]] std::string text(const char* name, const std::string& otherwise = "") const {
    return has(name) ? values_[name].as<std::string>() : otherwise;
  }

  [[nodiscard]] std::vector<std::string> all(const char* name) const {
    return has(name) ? values_[name].as<std::vector<std::string>>() : std::vector<std::string>();
  }

  [[nodiscard]] std::optional<int64_t> number(const char* name, int64_t least, int64_t most) const {
    if (!has(name)) return std::nullopt;
    const std::optional<int64_t> value = parse_integer(text(name));
    if (!value || *value < least || *value > most) {
      refuse(fmt::format("--{} is '{}'; it must be a whole number from {} to {}", name, text(name), least, most));
    }
    return value;
  }

  [[nodiscard]] size_t choice(const char* name, std::span<const std::string_view> names) const {
    return has(name) ? index_of_name(name, text(name), names) : 0;
  }

 private:
  po::variables_map values_;
};

std::vector<Case> read_cases(const Flags& flags) {
  if (flags.has("shape") && flags.has("workload")) refuse("give only one of --shape and --workload");
  if (!flags.has("shape") && !flags.has("workload")) {
    refuse("--shape is missing, as in: --shape 2048x2048x2048. See --help");
  }
  Description description;
  if (flags.has("shape")) description.set_shape(flags.text("shape"));
  for (const char* name : {"batch", "dtype", "math", "layout", "epilogue", "align"}) {
    if (flags.has(name)) description.set(name, flags.text(name));
  }
  if (flags.has("out-dtype")) description.set("out_dtype", flags.text("out-dtype"));
  if (flags.has("reads-c")) description.set("reads_c", "yes");
  if (flags.has("shape")) return cases_of(description);
  if (flags.text("workload").empty()) refuse("--workload needs a file's name");
  return read_workload(flags.text("workload"), description);
}

Narrowing read_narrowing(const Flags& flags) {
  Narrowing narrowing;
  for (const std::string& names : flags.all("template")) {
    const std::vector<std::string> pieces = split(lower_case(names), ", ");
    if (pieces.empty()) refuse("--template needs a name");
    narrowing.templates.insert(narrowing.templates.end(), pieces.begin(), pieces.end());
  }
  for (const std::string& setting : flags.all("set")) {
    const std::vector<std::string> sides = split(lower_case(setting), "=");
    const std::vector<std::string> values = split(sides.size() == 2 ? sides[1] : "", ", ");
    if (values.empty())
      refuse(fmt::format("--set is '{}'; write NAME=VALUE or NAME=VALUE,VALUE, as in tile_k=8,16", setting));
    Parameter& parameter = narrowing.parameters.emplace_back(Parameter{sides[0], {}});
    for (const std::string& value : values) parameter.values.push_back(parse_value(value));
    if (std::ranges::count(narrowing.parameters, sides[0], &Parameter::name) > 1) {
      refuse(fmt::format("--set names {0} twice; list its values once, as in {0}=A,B", sides[0]));
    }
  }
  return narrowing;
}

SearchOptions read_search(const Flags& flags) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  return {.narrowing = read_narrowing(flags),
          .strategy = std::string(strategy_names[flags.choice("strategy", strategy_names)]),
          .trials = flags.number("trials", 1, most),
          .seed = static_cast<uint64_t>(flags.number("seed", 0, most).value_or(0)),
          .cache = static_cast<CacheMode>(flags.choice("cache", cache_mode_names)),
          .budget = flags.has("budget") ? std::optional(parse_duration(flags.text("budget"))) : std::nullopt,
          .force = flags.has("force")};
}

}  // namespace

Invocation parse_invocation(std::vector<std::string> arguments, const Environment& environment) {
  const CommandSpec& command = take_command(arguments);
  const po::options_description options = options_of(command.verb);
  const Flags flags(arguments, options);
  if (flags.has("version")) return {.verb = Verb::Print, .text = fmt::format("autotune {}\n", autotune_version())};
  if (flags.has("help")) {
    std::ostringstream help;
    help << command.help << '\n' << options;
    return {.verb = Verb::Print, .text = help.str()};
  }

  Invocation invocation{.verb = command.verb, .environment = environment, .json = flags.has("json")};
  if (flags.has("db")) {
    invocation.environment.databases = database_list(flags.text("db"), DatabaseList::Origin::Caller);
    if (invocation.environment.databases.paths.empty()) refuse("--db needs a file's name");
  }
  if (command.verb == Verb::ListWinners) return invocation;

  invocation.workload = flags.text("workload");
  invocation.cases = read_cases(flags);
  invocation.separate_calls = flags.has("separate-calls");
  invocation.search = read_search(flags);
  // The templates' parameters are the same on every GPU.
  check_narrowing(gemm::operation().templates(gemm::to_problem(invocation.cases[0].problem), {}),
                  invocation.search.narrowing);
  invocation.jobs = static_cast<size_t>(flags.number("jobs", 1, 256).value_or(default_jobs()));

  if (int{flags.has("device")} + int{flags.has("gpu")} + int{flags.has("arch")} > 1) {
    refuse("give only one of --device, --gpu and --arch");
  }
  invocation.device = static_cast<int>(flags.number("device", 0, 1023).value_or(0));
  if (flags.has("gpu")) invocation.stored_gpu = flags.text("gpu");
  if (flags.has("arch")) invocation.typical_gpu = typical_device(flags.text("arch"));
  return invocation;
}

}  // namespace autotune
