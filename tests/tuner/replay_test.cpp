// Searches over recorded timings.
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "replay/recording_file.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

/// A third of the 4096 combinations are left out, and those with a=1 fail. The optimum, 1 ms, is at a=6 b=3 c=7 d=2.
std::string bowl() {
  std::string text = "a,b,c,d,time_ms\n";
  for (int i = 0; i < 4096; ++i) {
    const std::array v{i / 512 + 1, i / 64 % 8 + 1, i / 8 % 8 + 1, i % 8 + 1};
    if ((v[0] + v[1] * v[3]) % 3 == 1) continue;
    const double time = 1 + 0.1 * std::hypot(v[0] - 6, v[1] - 3) + 0.1 * std::hypot(v[2] - 7, v[3] - 2);
    text += fmt::format("{},{},{},{},{}\n", v[0], v[1], v[2], v[3], v[0] == 1 ? "" : fmt::format("{}", time));
  }
  return text;
}

class Replay : public testing::Test {
 protected:
  Recording read(const std::string& text) {
    write_file(folder_ / "s.csv", text);
    return read_recording(folder_ / "s.csv");
  }

  nlohmann::json report(const std::string& text, const std::string& flags) {
    write_file(folder_ / "s.csv", text);
    const Ending ending = run(folder_, "autotune replay s.csv --json " + flags);
    EXPECT_EQ(ending.status, 0) << ending.err;
    return nlohmann::json::parse(ending.out);
  }

  void expect_refusal(const std::string& text, const std::string& message) {
    EXPECT_THAT([&] { read(text); }, fails_with(Cause::BadInput, message)) << text;
  }

  TemporaryFolder folder_;
};

TEST_F(Replay, TheModelFindsAnOptimumThatItKnowsNothingOf) {
  for (int seed = 0; seed < 5; ++seed) {
    const auto found = report(bowl(), fmt::format("--trials 120 --seed {}", seed));
    EXPECT_EQ(found["tried"].get<std::set<int>>().size(), 120U);
    EXPECT_EQ(found["best"]["config"].dump(), R"({"a":6,"b":3,"c":7,"d":2})");
    EXPECT_EQ(found["score"], 1);
  }
}

TEST_F(Replay, ASeedDecidesTheOrderAndTheNumberOfTrialsDoesNot) {
  const Recording recording = read(bowl());
  std::vector<size_t> longer = replay(recording, {"model", 1, 60, 8});
  longer.resize(30);
  EXPECT_EQ(replay(recording, {"model", 1, 30, 8}), longer);
  EXPECT_NE(replay(recording, {"model", 2, 30, 8}), longer);
}

TEST_F(Replay, ATimeIsSeenOnlyAfterTheBatchThatProposedIt) {
  Recording recording = read(bowl());
  const std::vector<size_t> tried = replay(recording, {"model", 3, 40, 8});
  const std::set seen(tried.begin(), tried.begin() + 32);
  for (size_t row = 0; row < recording.rows.size(); ++row) {
    if (!seen.contains(row)) recording.rows[row].time = Seconds(1e-9);
  }
  EXPECT_EQ(replay(recording, {"model", 3, 40, 8}), tried);
}

TEST_F(Replay, RowsCountFromZeroAndEachIsTriedOnceAtMost) {
  for (const char* strategy : {"model", "random", "exhaustive"}) {
    const auto found =
        report("x,mode,time_ms\n4,fast,\n\n1,slow,2.5\n2,fast,0.5\n", std::string("--trials 9 --strategy ") + strategy);
    EXPECT_THAT(found["tried"].get<std::vector<int>>(), testing::UnorderedElementsAre(0, 1, 2));
    EXPECT_EQ(found["best"].dump(), R"({"config":{"mode":"fast","x":2},"row":2,"seconds":0.0005})");
  }
  const auto unlucky = report("x,time_ms\n1,\n2,3\n", "--trials 1 --strategy exhaustive");
  EXPECT_TRUE(unlucky["best"].is_null());
  EXPECT_EQ(unlucky["score"], 0);
}

TEST_F(Replay, HowItWasSavedMakesNoDifference) {
  for (const char* text : {"Tile,time_ms\n16,1.5\n32,\n", "A title\r\n\r\nTime MS;Tile;_note\r\n1,5;16;x\r\n;32;\r\n",
                           "\tTile\ttime_ms\n0\t16.0\t1.5e0\n1\t32.0\n"}) {
    const Recording recording = read(text);
    ASSERT_EQ(recording.rows.size(), 2U) << text;
    EXPECT_EQ(to_text(recording.config(1)), "Tile=32");
    EXPECT_EQ(recording.rows[0].time, Seconds(0.0015));
    EXPECT_FALSE(recording.rows[1].time);
  }
}

TEST_F(Replay, AWordInPlaceOfATimeIsAFailedConfig) {
  const Recording recording = read("x,time_ms\n1,RuntimeFailedConfig\n2,nan\n3,2\n");
  EXPECT_FALSE(recording.rows.at(0).time || recording.rows.at(1).time);
  EXPECT_EQ(recording.rows.at(2).time, Seconds(0.002));
}

TEST_F(Replay, AT4FileGivesItsTimesInItsOwnUnit) {
  write_file(folder_ / "t4.json", R"({"metadata": {"timeunit": "microseconds"}, "results": [
    {"configuration": {"x": "32", "on": true}, "invalidity": "correct", "correctness": 1, "times": {},
     "measurements": [{"name": "power", "value": 1}, {"name": "time", "unit": "", "value": 90}]},
    {"configuration": {"x": 64, "on": true}, "invalidity": "compile", "correctness": 0, "times": {"runtimes": [1]}},
    {"configuration": {"x": 96.0, "on": false}, "invalidity": "correct", "correctness": 1, "times": {"runtimes": [2, 4]}},
    {"configuration": {"x": 32, "on": true}, "invalidity": "correct", "correctness": 1, "times": {},
     "measurements": [{"name": "time", "unit": "ms", "value": 0.5}]}]})");
  ASSERT_EQ(run(folder_, "gzip --keep t4.json").status, 0);
  for (const char* name : {"t4.json", "t4.json.gz"}) {
    const Recording recording = read_recording(folder_ / name);
    ASSERT_EQ(recording.rows.size(), 3U);
    EXPECT_EQ(to_text(recording.config(2)), "on=0 x=96");
    EXPECT_DOUBLE_EQ(recording.rows[0].time.value().count(), 5e-4);
    EXPECT_FALSE(recording.rows[1].time);
    EXPECT_DOUBLE_EQ(recording.rows[2].time.value().count(), 3e-6);
  }
}

TEST_F(Replay, AKernelTunerCacheNeedNotBeClosed) {
  const std::string entries = R"({"tune_params_keys": ["y", "x"], "cache": {
    "1,1": {"x": 1, "y": 1, "time": "InvalidConfig"}, "1,2": {"x": 2, "y": 1, "time": 0.25, "times": [0.25]},
    "1,3": {"x": 3, "y": 1, "time": 1e20}, "1,4": {"x": 4, "y": 1, "__error__": "RuntimeFailedConfig"})";
  for (const char* end : {"}\n}", ",\n"}) {
    write_file(folder_ / "cache.json", entries + end);
    const Ending ending = run(folder_, "autotune replay cache.json --json");
    ASSERT_EQ(ending.status, 0) << ending.err;
    const auto found = nlohmann::json::parse(ending.out);
    EXPECT_EQ(found["rows"], 4);
    EXPECT_EQ(found["optimum"].dump(), R"({"config":{"x":2,"y":1},"row":1,"seconds":0.00025})");
  }
}

TEST_F(Replay, AFaultInJsonIsNamedWithItsPlace) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"{\n\"results\": [}", "r.json: parse error at line 2"},
           {"[]", "neither the `results`"},
           {R"({"results": [{"configuration": {"x": 1}, "times": {"runtimes": [-1]}}]})",
            "r.json: result 1: its time is -1"},
           {R"({"cache": {}})", "key 'tune_params_keys' not found"}}) {
    write_file(folder_ / "r.json", text);
    EXPECT_THAT([&] { read_recording(folder_ / "r.json"); }, fails_with(Cause::BadInput, message));
  }
}

TEST_F(Replay, AFaultIsNamedWithItsLine) {
  expect_refusal("x,time\n1,2\n", "among them time_ms");
  expect_refusal("time_ms\n1\n", "s.csv:1: it has no column for a parameter");
  expect_refusal("x,time_ms\n1,2\n1,3\n", "s.csv:3: line 2 has the same config");
  expect_refusal("x,time_ms\n,2\n", "s.csv:2: x is missing");
  expect_refusal("x;time_ms\n1;1.234\n2;5,5\n", "s.csv:3: time_ms is '5,5', but other times have another decimal mark");
  expect_refusal("x,time_ms\n1,\n", "no row has a time");
  for (const char* time : {"-1", "0", "-inf", "2 ms"}) {
    expect_refusal(std::string("x,time_ms\n1,") + time, "s.csv:2: time_ms is");
  }
}

}  // namespace
}  // namespace autotune::test
