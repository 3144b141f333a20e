#include "capture/source/completion.hpp"

#include <algorithm>

#include "capture/source/kernel_source.hpp"
#include "capture/source/variables.hpp"
#include "compile/report.hpp"
#include "manifest/template.hpp"
#include "process/interrupt.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

/// The compiler's log for the manifest's first values, or nothing if they compile.
std::string compile_draft(const std::filesystem::path& path, const std::string& text, Builder& builder) {
  const manifest::Manifest draft = manifest::read_manifest(manifest::Files(path, text));
  Settings sizes;
  for (const std::string& name : draft.vocabulary.sizes()) sizes.push_back({name, int64_t{4}});
  Config config;
  for (const auto& [name, values] : draft.vocabulary.parameters()) config.push_back({name, values[0]});
  const Plan plan = manifest::KernelTemplate(draft, sizes, typical_device("sm_90")).plan(config);
  std::string log = PlanBuild(plan, builder).failure_log();
  throw_if_interrupted();
  return log;
}

void add_undefined_names(const std::string& log, std::vector<std::string>& names) {
  // nvcc knows names that NVRTC does not.
  for (const std::string& error : reported_errors(log.substr(0, log.find(nvrtc_attempt_label)))) {
    const std::vector<std::string> pieces = split(error, "\"");
    if (pieces.size() == 3 && pieces[0].ends_with("identifier ") && pieces[2] == " is undefined" &&
        std::ranges::count(names, pieces[1]) == 0) {
      names.push_back(pieces[1]);
    }
  }
}

/// Asks the compiler for the kernel's types. Returns why it could not tell them, or nothing.
std::string probe_types(const manifest::KernelInstance& kernel, manifest::StarterRequest& request, Builder& builder) {
  try {
    const ProbedKernel probed =
        probe_kernel({request.source, kernel.include_dirs, kernel.options}, kernel.entry, kernel.parameter_types, 90,
                     absolute(request.manifest).parent_path(), builder);
    request.is_overloaded = probed.is_overloaded;
    request.compiled = compiled_types_of(probed.interface);
    return {};
  } catch (const Failure& failure) {
    throw_if_interrupted();
    return failure.what();
  }
}

CompletedStarter complete_in_rounds(manifest::StarterRequest request, Builder& builder) {
  constexpr int most_rounds = 6;  // A compiler stops after a hundred errors.
  CompletedStarter made{manifest::starter_manifest(request)};
  auto& [starter, log] = made;
  try {
    for (int round = 1; round <= most_rounds; ++round) {
      log.clear();
      if (!request.compiled) {
        log = probe_types(starter.instance, request, builder);
        if (request.compiled) starter = manifest::starter_manifest(request);
      }
      if (starter.is_complete) log = compile_draft(request.manifest, starter.text, builder);
      add_undefined_names(log, request.undefined);
      request.is_overloaded |= reports_overload(log);
      if (round == most_rounds) break;
      manifest::Starter next = manifest::starter_manifest(request);
      if (next.text == starter.text) break;
      starter = std::move(next);
    }
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::Interrupted) throw;
    log = failure.what();
  }
  if (log.empty() && !request.compiled)
    starter.doubts.emplace_back("whether the types are right, since the kernel does not compile with -G");
  return made;
}

}  // namespace

CompletedStarter complete_starter(manifest::StarterRequest request, Builder& builder) {
  CompletedStarter made = complete_in_rounds(request, builder);
  if (made.log.empty()) return made;

  // A template whose types were guessed may index with them, or shift them.
  const std::string with_floats = manifest::starter_manifest(request).text;
  request.prefers_integers = true;
  if (manifest::starter_manifest(request).text != with_floats) {
    if (CompletedStarter other = complete_in_rounds(request, builder); other.log.empty()) return other;
  }
  if (!made.starter.guard_doubt.empty()) made.starter.doubts.push_back(made.starter.guard_doubt);
  return made;
}

}  // namespace autotune::capture
