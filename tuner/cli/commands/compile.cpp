#include <fmt/format.h>

#include "cli/arguments/gpus.hpp"
#include "cli/arguments/problems.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/results/failures.hpp"
#include "compile/nvcc.hpp"
#include "manifest/template.hpp"
#include "process/interrupt.hpp"
#include "search/strategy.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

struct CompileOptions {
  Workload workload;
  GpuChoice gpu;
  CompilerOptions compilers;
  SearchOptions search;
};

void add_compile_options(OptionList& options) {
  add_problem_options(options, Shapes::One);
  add_gpu_options(options);
  add_search_options(options);
  add_compiler_options(options);
}

CompileOptions read_compile_options(const Flags& flags, const CommonOptions& common) {
  CompileOptions options{read_problems(flags, common.databases(), Shapes::One), read_gpu_choice(flags),
                         read_compiler_options(flags)};
  options.search = read_search(flags, options.workload);
  return options;
}

constexpr int64_t default_builds = 8;

struct Compiled {
  Case problem;
  std::string template_name;
  Config config;
  PlanBuild build;
};

/// The configs that a search would start with.
void submit_candidates(const SearchOptions& options, const Case& problem, const DeviceFacts& device, Builder& builder,
                       std::vector<Compiled>& all) {
  const Templates templates = problem.operation->templates(problem.problem(), device);
  const Space space(templates, options.narrowing);
  const auto strategy = make_strategy(options.strategy, space, options.seed);
  std::vector<Point> points;
  while (std::ssize(points) < options.trials.value_or(default_builds)) {
    throw_if_interrupted();
    const std::optional<Point> point = strategy->propose();
    if (!point) break;
    points.push_back(*point);
  }
  note(fmt::format("{}: compiling {} of {} valid configs for {}", problem.name().text(), points.size(),
                   to_text(strategy->count()), architecture_name(device)));
  for (const Point point : points) {
    const Template& source = space.template_of(point);
    const Config config = space.config(point);
    all.push_back({problem, std::string(source.name()), config, PlanBuild(source.plan(config), builder)});
  }
}

void run_compile(const Flags& flags, const CommonOptions& common) {
  const CompileOptions options = read_compile_options(flags, common);
  const DeviceFacts device = options.gpu.facts(read_winners(common.databases()));
  const Compiler compiler(common.environment.compiler);
  catch_interrupts();
  const std::unique_ptr<CompilePool> pool = options.compilers.start_pool(compiler);
  std::vector<Compiled> all;
  throw_if_any(options.workload, for_each_problem(options.workload, device, [&](const Case& problem) {
                 submit_candidates(options.search, problem, device, *pool, all);
               }));

  Table table{{options.workload.type_title(), "threads", "registers", "spills", "shared", "config"}};
  Json results = Json::array();
  std::string first_failure;
  CompilerNames compilers(pool->compiler_name());
  for (const auto& [problem, template_name, config, build] : all) {
    const std::string log = build.failure_log();
    throw_if_interrupted();
    if (first_failure.empty()) first_failure = log;
    for (const auto& [id, cubin] : build.cubins()) compilers.add(cubin);
    const int64_t threads = build.plan().launches[build.plan().main_launch].block.count();
    const Resources resources = build.resources();
    table.push_back({problem.name().type, std::to_string(threads),
                     log.empty() ? std::to_string(resources.registers) : "failed", format_bytes(resources.spill_bytes),
                     format_bytes(build.shared_bytes()),
                     format_config(problem.operation->name(), template_name, to_text(config))});
    Json json = result_json(problem.problem(), template_name, config);
    json.update({{"compiled", log.empty()},
                 {"message", log},
                 {"threads", threads},
                 {"registers", resources.registers},
                 {"spill_bytes", resources.spill_bytes},
                 {"shared_bytes", build.shared_bytes()}});
    results.push_back(json);
  }
  if (!compilers.empty()) note("Compiled with " + compilers.text());
  if (common.json) {
    print_json({{"gpu", gpu_json(device)}, {"compiler", compilers.text()}, {"results", results}});
  } else {
    fmt::print("{}", format_table(table));
  }
  if (!first_failure.empty())
    throw Failure(Cause::Compiler, "a config did not compile. The first to fail said:\n" + first_failure);
  if (!options.workload.kernel) return;
  const manifest::Manifest& manifest = options.workload.kernel->manifest();
  const manifest::KernelTemplate source(manifest, options.workload.cases[0].problem().sizes, device);
  const auto require_build = [&](const Plan& plan, const std::string& title) {
    if (const std::string log = PlanBuild(plan, *pool).failure_log(); !log.empty())
      throw Failure(Cause::Compiler, title + " does not compile:\n" + log);
  };
  if (manifest.reference) require_build(source.reference(), "the reference kernel");
  if (manifest.check) require_build(source.check(), "the check kernel");
}

}  // namespace

constinit const CommandSpec compile_command{
    "compile",
    "Usage: autotune compile --shape MxNxK [options]\n"
    "Builds candidates and lists their resources. With --arch or --gpu it needs no GPU.\n",
    add_compile_options, run_compile};

}  // namespace autotune
