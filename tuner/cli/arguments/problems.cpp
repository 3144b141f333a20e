#include "cli/arguments/problems.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/arguments/kernels.hpp"
#include "operations.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "text/format.hpp"
#include "workload/workload.hpp"
#include "workload/workload_file.hpp"

namespace autotune {
namespace {

void require_fields(const FieldValues& values, const Operation& operation) {
  for (const auto& [name, text] : values) {
    const auto own = std::ranges::find(operation.fields(), name, &Field::name);
    if (own == operation.fields().end() || own->kind == Field::Kind::Size)
      refuse_input(fmt::format("--{} has no use with {}", Field{name}.flag(), operation.name()));
  }
}

}  // namespace

std::vector<Field> flag_fields() {
  std::vector<Field> fields;
  for (const Operation* operation : built_in_operations()) {
    for (const Field& field : operation->fields()) {
      const bool has_flag = field.kind == Field::Kind::Option || field.kind == Field::Kind::Switch;
      if (has_flag && std::ranges::count(fields, field.name, &Field::name) == 0) fields.push_back(field);
    }
  }
  return fields;
}

FieldValues read_fields(const Flags& flags) {
  FieldValues values;
  for (const Field& field : flag_fields()) {
    if (flags.has(field.flag()))
      values.emplace_back(field.name, field.kind == Field::Kind::Switch ? "yes" : flags.text(field.flag()));
  }
  return values;
}

void add_problem_options(OptionList& options, Shapes shapes) {
  options.one("shape", "MxNxK", "C is MxN, and K is summed over; one number is a cube; with --kernel: NAME=SIZE,...");
  options.many("kernel", "FILE",
               "your own kernel's manifest or T1 file, or its name in a pack; or one of: " + built_in_names());
  if (shapes == Shapes::List) {
    options.one("workload", "FILE",
                "a CSV file with columns m, n and k, and any of label and the next options, or one of PyTorch's "
                "TunableOp; here and in --shape, M may be a range such as 1..512");
  }
  for (const Field& field : flag_fields()) {
    if (field.kind == Field::Kind::Switch) options.flag(field.flag().c_str(), field.help);
    if (field.kind == Field::Kind::Option) options.one(field.flag().c_str(), field.value_name, field.help);
  }
}

Workload read_problems(const Flags& flags, const DatabaseList& databases, Shapes shapes) {
  if (flags.all("kernel").size() > 1) refuse_input("give --kernel only once");
  flags.allow_only_one_of({"shape", "workload"});
  const Kernels kernels = read_kernels(flags, databases);
  const Operations operations =
      kernels.names.empty() ? unnamed_operations() : Operations{kernels.find(kernels.names[0])};
  Description description{read_fields(flags)};
  const Operation& operation = operation_for(operations, description.flags);
  Workload workload{&operation};
  if (!kernels.manifests.empty()) workload = {&operation, kernels.manifests[0], flags.all("kernel")[0]};

  // Any other operation may have a default shape, or else names the size that is missing.
  if (!flags.has("shape") && !flags.has("workload") && std::ranges::count(unnamed_operations(), &operation) > 0)
    refuse_input("--shape is missing, as in: --shape 2048x2048x2048. See --help");
  require_fields(description.flags, operation);
  if (!flags.has("workload")) description.shape = flags.text("shape");
  const DescribedProblems described = operation.read(description);
  if (described.is_range && shapes == Shapes::One) refuse_input("this command takes one shape, not a range");
  if (flags.has("workload")) {
    workload.cases = read_workload(flags.path("workload"), operations, description.flags, note);
    workload.list_name = workload.path = *workload.cases.at(0).file;
    workload.operation = workload.cases[0].operation;
  } else {
    if (described.is_range) workload.list_name = flags.text("shape");
    workload.cases = cases_of(operation, described);
  }
  // A manifest's formulas may fail for a shape. That is bad input, and so is found before a GPU is looked for.
  for (const Case& each : workload.cases) {
    if (workload.kernel) static_cast<void>(each.work());
  }
  return workload;
}

void check_kernel_inputs(const Workload& workload) {
  if (workload.kernel && workload.path.empty())
    static_cast<void>(workload.kernel->inputs(workload.cases[0].problem(), typical_device("sm_90")));
}

void apply_shard(const Flags& flags, Workload& workload) {
  if (!flags.has("shard")) return;
  const std::string text = flags.text("shard");
  const size_t slash = text.find('/');
  const int64_t index = parse_integer(text.substr(0, slash)).value_or(-1);
  const int64_t count = slash == std::string::npos ? 0 : parse_integer(text.substr(slash + 1)).value_or(0);
  if (count < 1 || index < 0 || index > count) {
    refuse_input(fmt::format("--shard is '{}'; write I/N, as in 0/4, with I from 0 to N-1 or from 1 to N", text));
  }
  keep_shard(workload.cases, static_cast<size_t>(index), static_cast<size_t>(count));
  if (workload.list_name.empty()) workload.list_name = workload.kernel ? workload.kernel->name() : flags.text("shape");
  workload.list_name += fmt::format(" (shard {}/{})", index, count);
}

std::string tune_command_for(const Flags& flags) {
  std::string command = "autotune" + flags.quoted("kernel") + flags.quoted("shape");
  for (const Field& field : flag_fields()) {
    if (flags.has(field.flag()))
      command += field.kind == Field::Kind::Switch ? " --" + field.flag() : flags.quoted(field.flag());
  }
  return command + flags.quoted("device") + flags.quoted("db");
}

}  // namespace autotune
