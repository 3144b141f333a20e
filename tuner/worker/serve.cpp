#include "worker/serve.hpp"

#include "baseline/compare.hpp"
#include "launch/device.hpp"
#include "measure/method.hpp"
#include "process/child.hpp"

namespace autotune {
namespace {

class Station {
 public:
  Station(int ordinal, const Compiler& compiler)
      : device_(device_at(ordinal)),
        facts_(read_facts(device_)),
        rig_loader_([&compiler](const Kernel& kernel) { return compiler.cubin(kernel); }) {
    use_device(device_);
  }

  Answer carry_out(const Order& order) {
    if (order.verb == Order::Verb::Prepare) {
      problem_ = order.problem;
      templates_ = gemm::operation().templates(problem_, facts_);
      rig_.emplace(gemm::operation().experiment(problem_, facts_), order.cache, device_, rig_loader_);
      return {};
    }
    if (order.verb == Order::Verb::Compare) {
      std::optional<Separator> separator;
      if (order.separate_calls) separator.emplace(device_, rig_loader_);
      return {.comparison = compare_with_baseline(*rig_, gemm::from_problem(problem_), order.databases, separator)};
    }

    // Candidates are unloaded after each order, so that a long search does not fill the GPU with them.
    std::map<std::string, std::string> cubins;
    Loader loader([&](const Kernel& kernel) { return cubins.at(kernel.id()); });
    std::vector<Runner> runners;
    for (const Contestant& contestant : order.contestants) {
      cubins = contestant.cubins;
      const Plan plan = find_template(templates_, contestant.template_name)->plan(contestant.config);
      runners.push_back(runner_of(PreparedPlan(plan, loader, device_)));
    }
    if (order.verb == Order::Verb::Race) return {.outcomes = race(*rig_, runners, finalists_race)};
    return {.outcomes = {measure_quickly(*rig_, runners.at(0), Seconds(order.seconds_to_beat))}};
  }

 private:
  CUdevice device_;
  DeviceFacts facts_;
  Loader rig_loader_;
  Problem problem_;
  Templates templates_;
  std::optional<Rig> rig_;
};

}  // namespace

void serve_gpu(int ordinal, const Compiler& compiler) {
  std::optional<Station> station;
  answer_parent([&](const std::string& question) {
    try {
      if (!station) station.emplace(ordinal, compiler);
      return encode(station->carry_out(decode<Order>(question)));
    } catch (const Failure& failure) {
      return encode(Answer{.failed = true, .cause = failure.cause(), .message = failure.what()});
    } catch (const std::exception& error) {
      return encode(Answer{.failed = true, .message = error.what()});
    }
  });
}

}  // namespace autotune
