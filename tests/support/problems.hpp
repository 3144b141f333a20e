// Problems, configs and stored winners for tests.
#pragma once

#include <random>

#include "database.hpp"
#include "gemm/gemm.hpp"
#include "select/keys.hpp"

namespace autotune::test {

inline gemm::Gemm cube(int64_t size, ElementType type = ElementType::F32, gemm::Math math = gemm::Math::Fma) {
  return {.shape = {size, size, size}, .in = type, .out = gemm::default_output(type), .math = math};
}

inline Templates templates_of(const gemm::Gemm& problem, const DeviceFacts& device) {
  return gemm::operation().templates(gemm::to_problem(problem), device);
}

template <class T>
T pick(std::mt19937& random, const std::vector<T>& values) {
  return values[random() % values.size()];
}

/// A valid config that has the `fixed` settings, unless the template has next to none.
inline std::optional<Config> random_config(const Template& source, const Settings& fixed, std::mt19937& random) {
  for (int attempt = 0; attempt < 5000 && !source.why_unfit(); ++attempt) {
    Config config;
    for (const Parameter& parameter : source.parameters()) {
      const Value* value = find_value(fixed, parameter.name);
      config.push_back({parameter.name, value != nullptr ? *value : pick(random, parameter.values)});
    }
    if (!source.why_refused(config)) return config;
  }
  return std::nullopt;
}

inline void store_winner(const std::string& path, const gemm::Gemm& problem, const DeviceFacts& device,
                         const std::string& template_name, const std::string& config) {
  const db::Finalist finalist{{template_name, config, "plan", "compiler"}, {.seconds = 1e-3}};
  db::Database::open_to_write(path).add_race(to_key(gemm::to_problem(problem), device),
                                             {.cache = "cold", .finalists = {finalist}});
}

}  // namespace autotune::test
