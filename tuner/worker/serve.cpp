#include "worker/serve.hpp"

#include <thread>

#include "baseline/baseline.hpp"
#include "cuda/device.hpp"
#include "database.hpp"
#include "measure/ceilings.hpp"
#include "measure/interface_benches.hpp"
#include "measure/separator.hpp"
#include "operations.hpp"
#include "process/child.hpp"
#include "select/keys.hpp"
#include "select/verified.hpp"
#include "ship/pack.hpp"

namespace autotune {
namespace {

constexpr Rounds screening_rounds{1, Seconds(1e-3)};
constexpr Rounds rough_rounds{.count = 2, .sample = Seconds(0.3e-3), .rotation = Rotation::Partial};
constexpr size_t rough_algorithms = 4;
// The warm-ups let the clocks settle at the power limit, where they are under a real workload.
constexpr Rounds heuristic_rounds{9, Seconds(4e-3), Seconds(0.5)};
constexpr Rounds bench_rounds{21, Seconds(10e-3), Seconds(0.8)};

constexpr size_t most_loaded_kernels = 1000;

/// A shorter pause does not let the clocks recover.
constexpr Seconds cooling_time{0.1};

std::vector<FoundGpu> describe_gpus() {
  std::vector<FoundGpu> gpus(static_cast<size_t>(device_count()));
  for (size_t i = 0; i < gpus.size(); ++i) {
    try {
      gpus[i].facts = read_facts(device_at(static_cast<int>(i)));
    } catch (const Failure& failure) {
      gpus[i].why_unusable = failure.what();
    }
  }
  return gpus;
}

CUdevice start_gpu(int ordinal) {
  try {
    const CUdevice device = device_at(ordinal);
    use_device(device);
    return device;
  } catch (const Failure& failure) {
    throw Failure(Cause::NoGpu, failure.what());
  }
}

Library library_of(const std::string& databases) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.background_jobs = 0;  // Compilers would disturb the timing.
  if (!databases.empty()) options.databases = databases.c_str();
  return Library(options);
}

/// Opens the library on a database with only this winner, since opening the tuner's own gets slower with every problem.
/// A user's kernel is packed in, since its files may have been edited during tuning.
Library library_with_only(const Problem& problem, const DeviceFacts& device, const Contestant& winner,
                          const manifest::KernelOperation* kernel) {
  db::Database database = db::Database::create_temporary();
  database.add_race(to_key(problem, device), {.finalists = {{{winner.template_name, to_text(winner.config)}}}});
  if (kernel != nullptr) {
    database.add_verifications(
        {{make_verification(*kernel, problem, device, to_text(winner.config), db::Verification::passed, "")}});
    add_manifest(database, *kernel);
    database.make_pack({}, {});
  }
  return library_of(database.path());
}

/// The plan must be prepared. A count that the driver refuses is not the config's fault, and stays 0.
db::Residency residency_of(const Plan& plan, Loader& loader, CUdevice device) {
  const Launch& launch = plan.launches[plan.main_launch];
  db::Residency residency{.threads = launch.block.count()};
  CUfunction function = nullptr;
  check(driver().cuKernelGetFunction(&function, loader.load(launch.kernel, launch.name)), "load a kernel on the GPU");
  try {
    residency.blocks_per_sm = blocks_per_sm(launch, function);
    residency.blocks_per_gpu = resident_clusters(launch, function, device) * launch.cluster_blocks();
  } catch (const Failure&) {
    return residency;
  }
  return residency;
}

class GpuSession {
 public:
  GpuSession(const Order& start, const Compiler& compiler)
      : kernel_(start.kernel.files.empty()
                    ? nullptr
                    : std::make_unique<const manifest::KernelOperation>(manifest::Files(start.kernel))),
        device_(start_gpu(start.device)),
        facts_(read_facts(device_)),
        bench_loader_([&compiler](const Kernel& kernel) { return compiler.cubin(kernel); }) {}

  Answer carry_out(const Order& order) {
    switch (order.verb) {
      case Order::Verb::Prepare:
        prepare(order);
        return {};
      case Order::Verb::FindBaseline:
        find_baseline();
        return {};
      case Order::Verb::Confirm:
        return {.comparison = confirm(order)};
      case Order::Verb::CompareRoughly:
        return {.comparison = compare_roughly(order)};
      case Order::Verb::Bench:
        return {.comparison = bench(order)};
      case Order::Verb::QuickBench:
        return {.comparison = compare_briefly(library_of(order.databases), order.kernel_name, warm_up_for(order))};
      case Order::Verb::FindCeilings:
        return {.ceilings = measure_ceilings(device_, bench_loader_)};
      default:
        return {.outcomes = try_out(order)};
    }
  }

 private:
  void prepare(const Order& order) {
    baseline_.reset();
    raced_at_ = {};
    problem_ = order.problem;
    operation_ = kernel_ ? kernel_.get() : find_operation(problem_.operation);
    if (operation_ == nullptr) throw Failure(Cause::Internal, "there is no operation " + problem_.operation);
    templates_ = operation_->templates(problem_, facts_);
    other_benches_.reset();
    bench_.emplace(operation_->test_case(problem_, facts_), order.method.cache, device_, stream_.get(), bench_loader_);
    other_benches_.emplace(*operation_, problem_, order.method.cache, *bench_, device_, bench_loader_);
    method_ = order.method;
    if (method_.separate_calls && !separator_) separator_.emplace(device_, bench_loader_);
  }

  Runner as_timed(Runner runner) const {
    return method_.separate_calls ? separator_.value().after(std::move(runner)) : runner;
  }

  /// Built-in kernels stay loaded, up to a limit, since many trials share one. A user's kernel is loaded afresh for
  /// each order, so that its variables start as its source says.
  Loader& candidate_loader() {
    if (!candidate_loader_ || kernel_ || loaded_kernels_ > most_loaded_kernels) {
      loaded_kernels_ = 0;
      candidate_loader_.emplace([this](const Kernel& kernel) {
        ++loaded_kernels_;
        return contestant_->cubins.at(kernel.id());
      });
    }
    return *candidate_loader_;
  }

  std::vector<Outcome> try_out(const Order& order) {
    Loader& loader = candidate_loader();
    std::vector<Runner> runners;
    std::vector<db::Residency> residencies;
    for (const Contestant& contestant : order.contestants) {
      contestant_ = &contestant;
      const Plan plan = find_template(templates_, contestant.template_name)->plan(contestant.config);
      runners.push_back(
          other_benches_->staged(as_timed(runner_of(PreparedPlan(plan, loader, device_))), contestant.config));
      residencies.push_back(residency_of(plan, loader, device_));
    }
    std::vector<Outcome> outcomes;
    if (order.verb == Order::Verb::Measure) {
      outcomes = {measure_quickly(*bench_, runners.at(0), Seconds(order.seconds_to_beat))};
    } else if (order.verb == Order::Verb::Verify) {
      outcomes = {verify_twice(*bench_, runners.at(0))};
    } else {
      outcomes = race(*bench_, runners, {warm_up_for(order), Seconds(order.race_seconds), order.keeps_losers});
      raced_at_ = Clock::now();
    }
    for (size_t i = 0; i < outcomes.size(); ++i) outcomes[i].residency = residencies[i];
    return outcomes;
  }

  Seconds warm_up_for(const Order& order) const {
    return Seconds(order.warm_up_seconds) * (Clock::now() - raced_at_ < cooling_time ? 0.1 : 1);
  }

  BaselineSetting baseline_setting() {
    const auto make_default = [this] {
      const std::vector<Config> defaults = templates_[0]->defaults();
      if (defaults.empty()) refuse_input("none was found that is valid");
      return runner_of(PreparedPlan(templates_[0]->plan(defaults[0]), bench_loader_, device_));
    };
    const auto make_bench = [this](const TestCase& test_case) {
      return std::make_shared<TestBench>(test_case, method_.cache, device_, stream_.get(), bench_loader_);
    };
    return {problem_, *bench_,   std::bind_front(&GpuSession::as_timed, this), make_default, &*other_benches_,
            facts_,   make_bench};
  }

  std::unique_ptr<Baseline> screened_baseline(size_t count) {
    std::unique_ptr<Baseline> baseline = make_baseline(*operation_, baseline_setting());
    baseline->keep_fastest(count, screening_rounds);
    return baseline;
  }

  void find_baseline() {
    if (!baseline_) baseline_ = screened_baseline(2);
  }

  Comparison confirm(const Order& order) {
    find_baseline();  // First, since the time that it takes decides the warm-up.
    const Library library = library_with_only(problem_, facts_, order.contestants.at(0), kernel_.get());
    return compare_briefly(library, problem_.operation, warm_up_for(order));
  }

  Comparison compare_roughly(const Order& order) {
    const Library library = library_with_only(problem_, facts_, order.contestants.at(0), kernel_.get());
    BaselineSetting setting = baseline_setting();
    setting.most_algorithms = rough_algorithms;
    return make_baseline(*operation_, std::move(setting))->compare(library, problem_.operation, rough_rounds);
  }

  Comparison compare_briefly(const Library& library, const std::string& kernel_name, Seconds warm_up) {
    find_baseline();
    return baseline_->compare(library, kernel_name,
                              {warm_up > Seconds(0) ? 9U : 5U, Seconds(2e-3), warm_up, Seconds(0.25)});
  }

  Comparison bench(const Order& order) {
    const Library library = library_of(order.databases);
    const std::unique_ptr<Baseline> baseline = screened_baseline(3);
    baseline->keep_fastest(1, heuristic_rounds);
    return baseline->compare(library, order.kernel_name, bench_rounds);
  }

  std::unique_ptr<const manifest::KernelOperation> kernel_;
  const Operation* operation_ = nullptr;
  CUdevice device_;
  DeviceFacts facts_;
  /// For all benches. Some later streams add 0.7 us to every call, so times from two streams cannot be compared.
  Stream stream_ = make_stream();
  Loader bench_loader_;
  std::optional<Loader> candidate_loader_;
  size_t loaded_kernels_ = 0;
  const Contestant* contestant_ = nullptr;  // The one that is being loaded.
  Problem problem_;
  Templates templates_;
  TimingMethod method_;
  std::optional<Separator> separator_;
  std::optional<TestBench> bench_;
  std::optional<InterfaceBenches> other_benches_;
  std::unique_ptr<Baseline> baseline_;
  Clock::time_point raced_at_;
};

/// A kernel that is too large is never launched, so the worker stays sound and nobody is blamed for a crash.
Answer answer_unless_too_large(const std::function<Answer(const Order&)>& carry_out, const Order& order) {
  try {
    return carry_out(order);
  } catch (const KernelTooLarge& failure) {
    if (order.verb == Order::Verb::Prepare) refuse_input(std::string("the reference cannot run: ") + failure.what());
    if (order.verb != Order::Verb::Measure && order.verb != Order::Verb::Verify) throw;
    return {.outcomes = {{Status::DoesNotFit, {}, failure.what()}}};
  }
}

}  // namespace

void serve_orders(const std::function<Answer(const Order&)>& carry_out) {
  answer_parent([&](const std::string& question) {
    try {
      return encode(answer_unless_too_large(carry_out, decode<Order>(question)));
    } catch (const Failure& failure) {
      return encode(Answer{.failed = true, .cause = failure.cause(), .message = failure.what()});
    } catch (const std::exception& error) {
      return encode(Answer{.failed = true, .message = error.what()});
    }
  });
}

void serve_gpu(const Compiler& compiler) {
  // The worker's own calls of the library must not be recorded or logged.
  for (const char* name : {"AUTOTUNE_RECORD", "AUTOTUNE_LOG"})
    unsetenv(name);  // NOLINT(concurrency-mt-unsafe): no thread has started
  std::optional<GpuSession> session;
  std::jthread preloader;
  serve_orders([&](const Order& order) -> Answer {
    if (order.verb == Order::Verb::Describe) return {.gpus = describe_gpus()};
    if (order.verb != Order::Verb::Start) return session.value().carry_out(order);
    if (order.kernel.files.empty()) preloader = std::jthread(preload_baselines);
    session.emplace(order, compiler);
    return {};
  });
}

}  // namespace autotune
