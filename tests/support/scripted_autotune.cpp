// The autotune program, with stand-ins for its compilers and its GPU worker. A config's time is near its template's
// estimate. The variable SCRIPT holds settings, as in SCRIPT='gpus=2 trial_ms=50':
//
// - gpus=N: how many GPUs there are. From other_kind=N on they are A100s, and broken=N does not start.
// - trial_ms=N: how long a trial takes.
// - call_us=N: the time that a quick bench finds.
// - faults=N, dies=N, hangs=N, is_wrong=N, too_large=N: what happens to the configs whose block_x is N.
// - is_fast=N, is_wrong_if_odd=N: the same for a user's kernel, which has no estimate; the second if a size is odd.
// - writes_more=N: such a config of a user's kernel writes elements that the default does not.
// - leaves_tail=1: where a size is odd, the reference leaves an element unwritten. reference_faults=1: it crashes.
// - planted=FILE: faults of a user's kernel. A line "BLOCK_X SIZE LOW HIGH" makes those configs wrong where that size
//   is from LOW to HIGH.
// - compiler_hangs=ENTRY, compiler_fails=ENTRY: the kernels that the compiler never finishes, or refuses.
// - no_ceilings=1: they cannot be measured.
// - noisy=1: races have a wide spread.
// - log=FILE: gets a line for each order and kernel, with the verb, the process, the GPU and the config.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "cli/program.hpp"
#include "core/occupancy.hpp"
#include "launch/prepared_plan.hpp"
#include "manifest/operation.hpp"
#include "process/channel.hpp"
#include "process/child.hpp"
#include "support/text.hpp"
#include "support/toy_operation.hpp"
#include "worker/serve.hpp"

namespace autotune {
namespace {

constexpr int64_t memory_bytes = int64_t{80} << 30;
constexpr int64_t registers = 32;

class StandIn {
 public:
  explicit StandIn(const char* script) : script_(parse_settings(script != nullptr ? script : "")) {}

  Build compile(const Kernel& kernel) const {
    log("compile", kernel.id());
    if (text("compiler_hangs") == kernel.entry) hang();
    if (text("compiler_fails") == kernel.entry) return {.log = kernel.entry + ".cu(3): error: it is scripted to"};
    return {"cubin", {.registers = registers}};
  }

  Answer carry_out(const Order& order) {
    switch (order.verb) {
      case Order::Verb::Describe:
        return {.gpus = describe()};
      case Order::Verb::Start:
        device_ = order.device;
        if (!order.kernel.files.empty()) kernel_.emplace(manifest::Files(order.kernel));
        if (device_ == number("broken", -1)) throw Failure(Cause::NoGpu, "the GPU is broken");
        return {};
      case Order::Verb::Prepare:
        log("method", order.method.separate_calls ? "separate" : "back_to_back");
        prepare(order.problem);
        return {};
      case Order::Verb::Measure:
        log("measure", to_text(order.contestants.at(0).config));
        std::this_thread::sleep_for(std::chrono::milliseconds(number("trial_ms", 0)));
        return {.outcomes = {outcome_of(order.contestants[0])}};
      case Order::Verb::Verify: {
        log("verify", to_text(order.contestants.at(0).config));
        Outcome outcome = outcome_of(order.contestants[0]);
        if (number("leaves_tail", 0) != 0 && is_ragged_)
          outcome.unwritten["out"] = "its last element was never written";
        return {.outcomes = {outcome}};
      }
      case Order::Verb::Race:
        return {.outcomes = race(order.contestants)};
      case Order::Verb::Confirm:
      case Order::Verb::CompareRoughly:
        return {.comparison = confirm(order.contestants.at(0))};
      case Order::Verb::QuickBench: {
        log("bench", fmt::format("warm_up={}", order.warm_up_seconds));
        const db::Timing timing{.seconds = static_cast<double>(number("call_us", 10)) * 1e-6};
        return {.comparison = {.benchmark = {timing, "scripted", timing}}};
      }
      case Order::Verb::FindCeilings:
        log("ceilings", "all");
        if (number("no_ceilings", 0) != 0) throw Failure(Cause::OutOfMemory, "there is no room");
        return {.ceilings = {{"memory", 3e12}, {"fma", 6e13}, {"tf32", 4e14}, {"f16", 8e14}, {"bf16", 8e14}}};
      default:
        return {};
    }
  }

 private:
  std::string text(std::string_view name) const {
    const Value* value = find_value(script_, name);
    return value != nullptr ? to_text(*value) : "";
  }

  int64_t number(std::string_view name, int64_t otherwise) const {
    return parse_integer(text(name)).value_or(otherwise);
  }

  void log(std::string_view verb, const std::string& subject) const {
    std::ofstream(text("log"), std::ios::app) << fmt::format("{} {} gpu{} {}\n", verb, getpid(), device_, subject);
  }

  void hang() const {
    log("hang", "");
    std::this_thread::sleep_for(std::chrono::seconds(20));
    log("gave_up", "");
  }

  std::vector<FoundGpu> describe() const {
    std::vector<FoundGpu> gpus(static_cast<size_t>(number("gpus", 1)));
    for (size_t i = 0; i < gpus.size(); ++i) {
      const bool is_other = static_cast<int64_t>(i) >= number("other_kind", std::ssize(gpus));
      gpus[i].facts = typical_device(is_other ? "sm_80" : "sm_90");
      gpus[i].facts.name = is_other ? "Scripted A100" : "Scripted H100";
    }
    return gpus;
  }

  void prepare(const Problem& problem) {
    log("prepare", to_text(problem.sizes));
    const DeviceFacts device = describe().at(static_cast<size_t>(device_)).facts;
    is_ragged_ =
        std::ranges::any_of(problem.sizes, [](const Setting& size) { return std::get<int64_t>(size.value) % 2 == 1; });
    sizes_ = problem.sizes;
    if (number("reference_faults", 0) != 0) throw Failure(Cause::Cuda, "illegal access");
    const Operation& operation = kernel_ ? *kernel_ : *find_operation(problem.operation);
    if (!kernel_ && 2 * operation.work(problem).bytes > memory_bytes)
      throw Failure(Cause::OutOfMemory, "it does not fit");
    templates_ = operation.templates(problem, device);
  }

  Outcome outcome_of(const Contestant& contestant) const {
    const auto is_fated = [&](std::string_view fate) {
      const Value* block_x = find_value(contestant.config, "block_x");
      return block_x != nullptr && *block_x == Value(number(fate, 0));
    };
    if (templates_.empty()) throw Failure(Cause::Internal, "not prepared");
    if (is_fated("faults")) throw Failure(Cause::Cuda, "illegal access");
    if (is_fated("too_large")) throw KernelTooLarge(Cause::Cuda, "it does not fit");
    if (is_fated("dies")) std::raise(SIGKILL);
    if (is_fated("hangs")) hang();
    if (is_fated("is_wrong")) return {Status::WrongAnswer, {.seconds = 1e-9}, "half of C is wrong"};
    if (is_fated("is_wrong_if_odd") && is_ragged_) return {Status::WrongAnswer, {}, "the edge is wrong"};
    if (is_fated("writes_more")) return {Status::Disputed, {}, "3 elements of out"};
    if (has_planted_fault(contestant.config)) return {Status::WrongAnswer, {}, "it is planted"};
    const Template& source = *find_template(templates_, contestant.template_name);
    const Seconds estimate = source.estimate(contestant.config).value_or(Seconds(is_fated("is_fast") ? 1e-5 : 2e-5));
    const double luck = std::stoi(hash_text(to_text(contestant.config)).substr(0, 4), nullptr, 16) / 65536.0;
    return {.timing = {.seconds = estimate.count() * (1 + luck / 10), .spread = 0.01, .samples = 5},
            .residency = residency_of(source.plan(contestant.config))};
  }

  bool has_planted_fault(const Config& config) const {
    std::ifstream file(text("planted"));
    std::string size;
    for (int64_t block_x = 0, low = 0, high = 0; file >> block_x >> size >> low >> high;) {
      if (integer(config, "block_x") == block_x && integer(sizes_, size) >= low && integer(sizes_, size) <= high)
        return true;
    }
    return false;
  }

  db::Residency residency_of(const Plan& plan) const {
    const Launch& launch = plan.launches[plan.main_launch];
    const DeviceFacts device = describe().at(static_cast<size_t>(device_)).facts;
    const int64_t blocks = block_limits(device, {launch.block.count(), registers, launch.shared_bytes}).least();
    return {launch.block.count(), blocks, blocks * device.sm_count};
  }

  std::vector<Outcome> race(const std::vector<Contestant>& contestants) const {
    std::vector<Outcome> outcomes;
    for (const Contestant& contestant : contestants) {
      outcomes.push_back(outcome_of(contestant));
      if (number("noisy", 0) != 0) outcomes.back().timing.spread = 0.5;
    }
    std::ranges::min_element(outcomes, {}, [](const Outcome& each) { return each.timing.seconds; })->is_level = true;
    return outcomes;
  }

  Comparison confirm(const Contestant& winner) const {
    const db::Timing timing = outcome_of(winner).timing;
    return {Match::Exact, winner.template_name, to_text(winner.config), "", {timing, "scripted", timing}};
  }

  Settings script_;
  int device_ = 0;
  std::optional<manifest::KernelOperation> kernel_;
  Templates templates_;
  Settings sizes_;
  bool is_ragged_ = false;
};

}  // namespace
}  // namespace autotune

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): it would end the program, with its message
  using namespace autotune;
  const std::vector<std::string> arguments(words + 1, words + count);
  StandIn stand_in(std::getenv("SCRIPT"));  // NOLINT(concurrency-mt-unsafe): no thread has started
  if (arguments == std::vector<std::string>{worker_role}) {
    serve_orders(std::bind_front(&StandIn::carry_out, &stand_in));
  } else if (arguments == std::vector<std::string>{compiler_role}) {
    answer_parent([&](const std::string& question) { return encode(stand_in.compile(decode<Kernel>(question))); });
  } else {
    return run_program(arguments);
  }
}
