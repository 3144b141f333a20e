#include "replay/recorded_results.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "replay/recording_builder.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

// Not ordered_json, which takes quadratic time over a cache's keys.
using Results = nlohmann::json;

constexpr size_t most_result_bytes = size_t{1} << 30;

std::string read_maybe_compressed(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) refuse_input(std::generic_category().message(errno));
  std::string text;
  std::string piece(size_t{1} << 20, '\0');
  for (int count = 0; (count = gzread(file.get(), piece.data(), static_cast<unsigned>(piece.size()))) > 0;) {
    text.append(piece, 0, static_cast<size_t>(count));
    if (text.size() > most_result_bytes) refuse_input("it is larger than 1 GiB");
  }
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error != Z_OK)
    refuse_input(error == Z_ERRNO ? std::generic_category().message(errno) : "it is damaged or cut short");
  return text;
}

/// Kernel Tuner leaves a cache unclosed until its run ends.
Results parse_results(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  if (text.ends_with(',')) text.replace(text.size() - 1, 1, "}}");
  return Results::parse(text);
}

double seconds_in(const std::string& unit) {
  const std::string word = lower_case(unit);
  if (word == "s" || word.starts_with("sec")) return 1;
  if (word == "ms" || word.starts_with("mil")) return 1e-3;
  if (word == "us" || word.starts_with("micro")) return 1e-6;
  if (word == "ns" || word.starts_with("nano")) return 1e-9;
  refuse_input(fmt::format("'{}' is no unit of time", unit));
}

/// A word marks a failed config, and so did 1e20 in early versions of Kernel Tuner.
std::optional<Seconds> time_from(const Results& value, double unit_seconds) {
  if (!value.is_number() || value >= 1e20) return std::nullopt;
  if (value <= 0) refuse_input(fmt::format("its time is {}, and must be above 0", value.dump()));
  return Seconds(value.get<double>() * unit_seconds);
}

std::optional<Seconds> t4_time(const Results& result, const std::string& file_unit) {
  if (result.value("invalidity", "correct") != "correct" || result.value("correctness", Results(1)) == 0)
    return std::nullopt;
  for (const Results& measurement : result.value("measurements", Results::array())) {
    if (measurement.value("name", "") != "time") continue;
    const std::string unit = measurement.value("unit", "");
    return time_from(measurement.at("value"), seconds_in(unit.empty() ? file_unit : unit));
  }
  const auto runtimes = result.at("times").value("runtimes", std::vector<double>());
  if (runtimes.empty()) return std::nullopt;
  return time_from(std::reduce(runtimes.begin(), runtimes.end()) / static_cast<double>(runtimes.size()),
                   seconds_in(file_unit));
}

class ResultReader {
 public:
  Recording read(const Results& file) {
    if (file.contains("results")) {
      read_t4(file);
    } else if (file.contains("cache")) {
      read_cache(file);
    } else {
      refuse_input("it has neither the `results` of a T4 file nor the `cache` of Kernel Tuner");
    }
    if (builder_.recording.parameters.empty()) refuse_input("it names no parameter");
    return std::move(builder_.recording);
  }

  const std::string& place() const { return place_; }

 private:
  void read_t4(const Results& file) {
    const std::string unit = file.value("metadata", Results::object()).value("timeunit", "milliseconds");
    std::set<std::string> names;
    for (const Results& result : file.at("results")) {
      for (const auto& setting : result.at("configuration").items()) names.insert(setting.key());
    }
    for (const std::string& name : names) builder_.add_parameter(name);
    for (size_t index = 0; const Results& result : file.at("results")) {
      place_ = fmt::format("result {}: ", ++index);
      add(result.at("configuration"), t4_time(result, unit));
    }
  }

  void read_cache(const Results& file) {
    for (const Results& name : file.at("tune_params_keys")) builder_.add_parameter(name);
    for (const auto& entry : file.at("cache").items()) {
      place_ = fmt::format("entry '{}': ", entry.key());
      const bool has_failed = !entry.value().value("__error__", Results()).is_null();
      add(entry.value(), has_failed ? std::nullopt : time_from(entry.value().value("time", Results()), 1e-3));
    }
  }

  /// A config that was measured again keeps its row, and takes the later time.
  void add(const Results& config, std::optional<Seconds> time) {
    std::vector<Recording::Row>& rows = builder_.recording.rows;
    std::vector<uint32_t> choices;
    for (const Parameter& parameter : builder_.recording.parameters) {
      const Results value = config.value(parameter.name, Results("none"));
      const std::string text = value.is_string()    ? value.get<std::string>()
                               : value.is_boolean() ? std::to_string(int{value.get<bool>()})
                                                    : value.dump();
      choices.push_back(builder_.choose(choices.size(), text, ""));
    }
    const auto [row, is_new] = rows_.try_emplace(choices, rows.size());
    if (is_new) rows.push_back({std::move(choices)});
    rows[row->second].time = time;
  }

  RecordingBuilder builder_;
  std::map<std::vector<uint32_t>, size_t> rows_;
  std::string place_;
};

}  // namespace

Recording read_recorded_results(const std::string& path) {
  ResultReader reader;
  try {
    return reader.read(parse_results(read_maybe_compressed(path)));
  } catch (const Failure& failure) {
    refuse_input(fmt::format("{}: {}{}", path, reader.place(), failure.what()));
  } catch (const Results::exception& error) {
    const std::string_view message = error.what();
    refuse_input(fmt::format("{}: {}{}", path, reader.place(), message.substr(message.find("] ") + 2)));
  }
}

}  // namespace autotune
