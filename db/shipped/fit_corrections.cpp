// Learns the corrections of GEMM's estimates from the trials in databases, and prints them.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <random>
#include <utility>

#include "core/correction.hpp"
#include "database.hpp"
#include "gemm/gemm.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

constexpr std::array<size_t, 3> layer_widths{48, 24, 1};
constexpr unsigned network_count = 3;
constexpr size_t fewest_examples = 1000;
constexpr int batch_size = 128;
constexpr float top_rate = 6e-3F;
constexpr float weight_decay = 0.2F;
constexpr float outlier_error = 0.05F;  // A larger error pulls no harder.

struct Example {
  Traits traits;
  float target;   // The logarithm of the time over the estimate.
  double weight;  // Only the fast configs need to be told apart, and a problem's many trials are much alike.
};

struct Lesson {
  std::vector<Example> examples;
  int64_t least_sm_count = std::numeric_limits<int64_t>::max();
};

using Lessons = std::map<std::pair<int64_t, std::string>, Lesson>;  // By architecture and template.

void add_examples(const db::Key& key, std::vector<db::Trial> trials, Lessons& lessons) {
  const DeviceFacts device = facts_of(key.gpu);
  const Templates templates = gemm::operation().templates(problem_of(key), device);
  std::erase_if(trials, [](const db::Trial& trial) { return !trial.timing || trial.cache != "cold"; });
  std::ranges::stable_sort(trials, {}, [](const db::Trial& trial) { return trial.timing.value().seconds; });
  for (const db::Trial& trial : trials) {
    const Template* source = find_template(templates, trial.candidate.template_name);
    const Config config = parse_settings(trial.candidate.config);
    if (source == nullptr || source->why_refused(config)) continue;
    if (source->plan(config).hash() != trial.candidate.plan_hash) continue;
    Traits traits = source->traits(config);
    if (traits.empty()) continue;
    const double seconds = trial.timing.value().seconds;
    const double lag = std::max(seconds / trials[0].timing.value().seconds, 1.1);
    Lesson& lesson = lessons[{device.architecture, trial.candidate.template_name}];
    lesson.examples.push_back({std::move(traits),
                               static_cast<float>(std::log(seconds / source->estimate(config).value().count())),
                               1 / lag / std::sqrt(static_cast<double>(trials.size()))});
    lesson.least_sm_count = std::min(lesson.least_sm_count, device.sm_count * 3 / 4);
  }
}

/// One network, trained by Adam with weight decay.
class Trainer {
 public:
  Trainer(size_t inputs, unsigned seed) : random_(seed) {
    for (const size_t outputs : layer_widths) {
      std::vector<float> weights((inputs + 1) * outputs);
      std::normal_distribution<float> normal(0, (outputs == 1 ? 0.1F : 1) / std::sqrt(static_cast<float>(inputs)));
      std::generate_n(weights.begin(), inputs * outputs, [&] { return normal(random_); });
      moments_.emplace_back(weights.size());
      gradients_.emplace_back(weights.size());
      network_.push_back({std::exchange(inputs, outputs), outputs, std::move(weights)});
    }
  }

  Correction::Network train(const std::vector<Example>& examples) {
    std::vector<double> weights;
    std::ranges::transform(examples, std::back_inserter(weights), &Example::weight);
    std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
    const size_t steps = 8000 + examples.size() / 2;
    for (size_t step = 0; step < steps; ++step) {
      for (int i = 0; i < batch_size; ++i) add_gradient(examples[draw(random_)]);
      const auto done = static_cast<float>(step + 1);
      descend(top_rate * std::min(done / 200, 1.0F) * (1 - done / static_cast<float>(steps)));
    }
    return network_;
  }

 private:
  using Values = std::array<float, Correction::widest_layer>;

  void add_gradient(const Example& example) {
    std::array<Values, layer_widths.size() + 1> values;
    std::ranges::copy(example.traits, values[0].begin());
    for (size_t l = 0; l < network_.size(); ++l)
      network_[l].apply(values[l].data(), values[l + 1].data(), l + 1 < network_.size());

    Values pull{std::clamp((values.back()[0] - example.target) / outlier_error, -1.0F, 1.0F) / batch_size};
    for (size_t l = network_.size(); l-- > 0;) {
      const auto& [inputs, outputs, weights] = network_[l];
      values[l][inputs] = 1;  // For the biases.
      Values earlier{};
      for (size_t i = 0; i <= inputs; ++i) {
        const float value = values[l][i];
        float* gradient = &gradients_[l][i * outputs];
        for (size_t j = 0; j < outputs; ++j) gradient[j] += value * pull[j];
        // The ramp's slope, from its output.
        const float slope = value * value / (value * value + 0.25F);
        if (l > 0)
          earlier[i] = slope * std::transform_reduce(pull.data(), pull.data() + outputs, &weights[i * outputs], 0.0F);
      }
      pull = earlier;
    }
  }

  void descend(float rate) {
    for (size_t l = 0; l < network_.size(); ++l) {
      auto& [inputs, outputs, weights] = network_[l];
      for (size_t i = 0; i < weights.size(); ++i) {
        const float gradient = std::exchange(gradients_[l][i], 0);
        auto& [mean, square] = moments_[l][i];
        mean += 0.1F * (gradient - mean);
        square += 0.01F * (gradient * gradient - square);
        weights[i] -=
            rate * (mean / (std::sqrt(square) + 1e-8F) + (i < inputs * outputs ? weight_decay * weights[i] : 0));
      }
    }
  }

  std::mt19937 random_;
  Correction::Network network_;
  std::vector<std::vector<float>> gradients_;
  std::vector<std::vector<std::pair<float, float>>> moments_;
};

Correction learn(std::vector<Example> examples) {
  Correction correction;
  const size_t traits = examples[0].traits.size();
  for (size_t i = 0; i < traits; ++i) {
    double mean = 0;
    double square = 0;
    for (const Example& example : examples) {
      mean += example.traits[i] / static_cast<double>(examples.size());
      square += std::pow(example.traits[i], 2) / static_cast<double>(examples.size());
    }
    correction.centre.push_back(static_cast<float>(mean));
    correction.unit.push_back(static_cast<float>(std::sqrt(std::max(square - mean * mean, 0.09))));
  }
  for (Example& example : examples) example.traits = correction.standardise(example.traits);

  std::vector<std::future<Correction::Network>> networks;
  networks.reserve(network_count);
  for (unsigned seed = 0; seed < network_count; ++seed) {
    networks.push_back(std::async(std::launch::async, [&, seed] { return Trainer(traits, seed).train(examples); }));
  }
  for (auto& network : networks) correction.networks.push_back(network.get());
  return correction;
}

}  // namespace
}  // namespace autotune

int main(int count, char** paths) try {
  using namespace autotune;
  Lessons lessons;
  for (const char* path : std::span(paths + 1, paths + count)) {
    const db::Database database = db::Database::open_to_read(path);
    database.for_each_key(gemm::operation_name,
                          [&](const db::Key& key) { add_examples(key, database.trials(key), lessons); });
  }
  fmt::print("Written by scripts/ship, in the form that core/correction.cpp reads.\n");
  for (const auto& [subject, lesson] : lessons) {
    if (lesson.examples.size() < fewest_examples) continue;
    fmt::print("{}{}", Corrections::heading(subject.second, subject.first, lesson.least_sm_count),
               learn(lesson.examples).text());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
