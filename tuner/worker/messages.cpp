#include "worker/messages.hpp"

#include <nlohmann/json.hpp>

namespace autotune {
namespace db {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, seconds, spread, error, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Residency, threads, blocks_per_sm, blocks_per_gpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FasterAlgorithm, text, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ceiling, name, per_second)

void to_json(nlohmann::json& json, const Benchmark& benchmark) {
  json = nlohmann::json::array({benchmark.timing, benchmark.baseline_name, benchmark.algorithm});
  if (benchmark.baseline) json.push_back(*benchmark.baseline);
}

void from_json(const nlohmann::json& json, Benchmark& benchmark) {
  benchmark = {json.at(0), json.at(1), json.size() > 3 ? std::optional(json.at(3).get<Timing>()) : std::nullopt,
               json.at(2)};
}

}  // namespace db

void to_json(nlohmann::json& json, const Setting& setting) {
  json = nlohmann::json::array({setting.name, to_text(setting.value)});
}

void from_json(const nlohmann::json& json, Setting& setting) {
  setting = {json.at(0), parse_value(json.at(1).get<std::string>())};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, name, text)

namespace manifest {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bundle, path, files)
}  // namespace manifest

void to_json(nlohmann::json& json, const Kernel& kernel) {
  json = nlohmann::json::array({kernel.program->files(), kernel.entry, kernel.macros, kernel.architecture, kernel.names,
                                kernel.flags, kernel.program->uses_toolkit(), kernel.program->hash()});
}

void from_json(const nlohmann::json& json, Kernel& kernel) {
  kernel = {std::make_shared<const Program>(json.at(0).get<std::vector<SourceFile>>(), json.at(6), json.at(7)),
            json.at(1),
            json.at(2),
            json.at(3),
            json.at(4),
            json.at(5)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spill_bytes, static_shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Build, cubin, resources, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, operation, variant, sizes, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contestant, template_name, config, cubins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, timing, message, is_level, residency, unwritten)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingMethod, cache, separate_calls)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, verb, device, kernel, problem, method, contestants, seconds_to_beat,
                                   warm_up_seconds, race_seconds, keeps_losers, databases, kernel_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, match, template_name, config, database, benchmark, why_no_baseline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceFacts, name, architecture, sm_count, threads_per_sm, shared_bytes_per_sm,
                                   shared_bytes_per_block, l2_bytes, clock_hz, memory_bytes_per_second, memory_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FoundGpu, facts, why_unusable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Answer, failed, cause, message, gpus, outcomes, comparison, ceilings)

// CBOR, unlike JSON text, carries a cubin's bytes and a NaN unchanged.
template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

template <class Message>
Message decode(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<Message>();
}

template std::string encode(const Order&);
template std::string encode(const Answer&);
template std::string encode(const Kernel&);
template std::string encode(const Build&);
template Order decode(const std::string&);
template Answer decode(const std::string&);
template Kernel decode(const std::string&);
template Build decode(const std::string&);

}  // namespace autotune
