#include "baseline/baseline.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

void throw_unless_ok(autotune_status status) {
  if (status != AUTOTUNE_OK)
    throw Failure(status == AUTOTUNE_ERROR_COMPILER ? Cause::Compiler : Cause::Internal, autotune_last_error());
}

class DefaultBaseline final : public Baseline {
 public:
  explicit DefaultBaseline(BaselineSetting setting) : setting_(std::move(setting)) {}

  Comparison compare(const Library& library, const std::string& kernel_name, Rounds rounds) const override {
    const UserKernel loaded = library.load(kernel_name);
    TestBench& bench = setting_.bench;
    const std::vector<int64_t> sizes = numbers_in(setting_.problem.sizes);
    autotune_selection selection = AUTOTUNE_SELECTION_INIT;
    throw_unless_ok(autotune_kernel_select(loaded.handle(), sizes.data(), sizes.size(), bench.stream(), &selection));
    Comparison comparison{static_cast<Match>(selection.match), selection.template_name, selection.config,
                          selection.database};

    const UserKernel kernel = loaded.bind(selection.config);
    std::vector<Runner> runners{{[&](Slots slots, CUdeviceptr /*scratch*/, CUstream stream) {
      std::vector<void*> args;
      for (const uint64_t& slot : slots) args.push_back(const_cast<uint64_t*>(&slot));  // They are only read.
      throw_unless_ok(autotune_launch(kernel.handle(), sizes.data(), sizes.size(), args.data(), args.size(), stream));
    }}};
    runners[0] = setting_.other_benches->staged(runners[0], parse_settings(selection.config));
    try {
      const Runner usual = setting_.make_default();
      comparison.why_no_baseline = bench.verify(usual, TestBench::Scratch::Poisoned).fault;
      if (comparison.why_no_baseline.empty()) runners.push_back(usual);
    } catch (const ContextLost&) {
      throw;
    } catch (const Failure& failure) {
      comparison.why_no_baseline = split(failure.what(), "\n").at(0);
    }
    if (runners.size() == 1) comparison.why_no_baseline.insert(0, "the default config fails: ");
    for (Runner& runner : runners) runner = setting_.as_timed(runner);

    const std::vector<Outcome> outcomes = time_together(bench, runners, rounds);
    if (outcomes[0].status != Status::Timed)
      throw Failure(Cause::Internal, "what the library runs gave a wrong result: " + outcomes[0].message);
    comparison.benchmark.timing = outcomes[0].timing;
    if (outcomes.size() > 1) comparison.benchmark = {outcomes[0].timing, "default_config", outcomes[1].timing};
    return comparison;
  }

 private:
  BaselineSetting setting_;
};

}  // namespace

std::unique_ptr<Baseline> make_default_baseline(BaselineSetting setting) {
  return std::make_unique<DefaultBaseline>(std::move(setting));
}

}  // namespace autotune
