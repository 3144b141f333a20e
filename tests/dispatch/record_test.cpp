// AUTOTUNE_RECORD, and tuning what it wrote.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>

#include "operations.hpp"
#include "stand_in/fixture.hpp"
#include "support/text.hpp"
#include "workload/workload_file.hpp"

namespace autotune::test {
namespace {

class Recording : public OnStandIn {
 protected:
  std::map<int64_t, double> calls_by_m() {
    std::map<int64_t, double> calls;
    for (const Case& each : read_workload(path_, {&default_operation()}, {}, {})) calls[each.sizes[0]] += each.calls;
    return calls;
  }

  std::string path_ = folder_ / "record.csv";
  Variable record_{"AUTOTUNE_RECORD", path_};
};

using testing::Pair;

TEST_F(Recording, CountsTheCallsThatHadNoExactMatch) {
  store("t.db", call(512, 512, 512), stand_in::Hopper);
  for (int process = 0; process < 2; ++process) {
    const Library library = open(folder_ / "t.db");
    for (const int64_t m : {512, 7, 7, 9, 7, 0, 512}) library.gemm(call(m, 512, 512));
    library.gemm(call(3, 3, 0));
    EXPECT_EQ(library.select(call(11, 512, 512)).workspace_bytes % 256, 0U);
  }
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(7, 6), Pair(9, 2)));
  EXPECT_EQ(split(read_file(path_), "\n").size(), 3U);
}

TEST_F(Recording, TheOptionTakesThePlaceOfTheVariable) {
  const std::string of_variable = std::exchange(path_, folder_ / "other.csv");
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  for (const char* record : {path_.c_str(), ""}) {
    options.record = record;
    open("", options).gemm(call(7, 512, 512));
  }
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(7, 1)));
  EXPECT_FALSE(std::filesystem::exists(of_variable));
}

TEST_F(Recording, ManyProcessesShareOneFile) {
  std::vector<pid_t> children;
  children.reserve(16);
  for (int64_t child = 0; child < 16; ++child) {
    children.push_back(start_child([&] {
      const Library library = open();
      for (int i = 0; i < 100; ++i) library.gemm(call(i % 2 == 0 ? 64 : 1 + child % 2, 64, 64));
      return messages_.empty();
    }));
  }
  for (const pid_t child : children) EXPECT_EQ(wait_for(child), 0);
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(1, 400), Pair(2, 400), Pair(64, 800)));
}

TEST_F(Recording, AKilledProcessLeavesItsProblemsAndOverHalfOfItsCounts) {
  wait_for(start_child([&] {
    const Library library = open();
    for (int i = 0; i < 100; ++i) library.gemm(call(i == 0 ? 1 : 2, 64, 64));
    return std::raise(SIGKILL) == 0;
  }));
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(1, 1), Pair(2, 64)));
}

TEST_F(Recording, AForkedChildDoesNotRepeatItsParentsCalls) {
  std::optional<Library> library = open();
  for (int i = 0; i < 100; ++i) library->gemm(call(1, 64, 64));
  EXPECT_EQ(wait_for(start_child([&] { return library.reset(), true; })), 0);
  library.reset();
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(1, 100)));
}

TEST_F(Recording, CountsOutlastALockAndAnEditOfTheFile) {
  std::optional<Library> library = open();
  for (const int64_t m : {1, 2}) library->gemm(call(m, 64, 64));
  const int holder = ::open(path_.c_str(), O_RDONLY);
  ASSERT_EQ(flock(holder, LOCK_EX), 0);
  for (const int64_t m : {2, 3, 4}) library->gemm(call(m, 64, 64));
  ASSERT_EQ(run(folder_, "sed -i 2d record.csv").status, 0);
  close(holder);
  library.reset();
  EXPECT_THAT(messages_, ElementsAre(HasSubstr("keeps it locked")));
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(2, 2), Pair(3, 1), Pair(4, 1)));
  EXPECT_EQ(split(read_file(path_), "\n").size(), 4U);
}

TEST_F(Recording, ATunedProblemIsLeftOutUnderALimitOnSms) {
  store("t.db", call(512, 512, 512), stand_in::Hopper);
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.max_sms = 120;
  for (const int64_t m : {512, 7}) open(folder_ / "t.db", options).gemm(call(m, 512, 512));
  EXPECT_THAT(calls_by_m(), ElementsAre(Pair(7, 1)));
}

TEST_F(Recording, AFileThatCannotBeUsedIsLeftAloneWithOneWarning) {
  write_file(path_, "my notes\n");
  for (const std::string& path : {path_, folder_ / "no/folder.csv"}) {
    const Variable record("AUTOTUNE_RECORD", path);
    const Library library = open();
    for (const int64_t m : {1, 2, 2}) library.gemm(call(m, 64, 64));
  }
  EXPECT_THAT(messages_, ElementsAre(HasSubstr("holds something else"), HasSubstr("cannot be opened")));
  EXPECT_EQ(read_file(path_), "my notes\n");
}

TEST_F(Recording, OnceItIsTunedCostliestFirstEveryCallIsAnExactMatch) {
  std::vector<autotune_gemm_args> calls{call(100, 64, 64, AUTOTUNE_F32), call(2000, 2000, 2001),
                                        call(5, 300, 64, AUTOTUNE_F16)};
  calls[0].math = AUTOTUNE_MATH_TF32, calls[0].beta = 1, calls[0].lda = 65;
  calls[1].trans_b = 1, calls[1].out_dtype = AUTOTUNE_F32, calls[1].a = as_pointer(2);
  calls[2].order = AUTOTUNE_COL_MAJOR, calls[2].batch = 3, calls[2].stride_a = 0;
  calls[2].bias = calls[2].c, calls[2].activation = AUTOTUNE_ACT_RELU;
  {
    const Library library = open();
    for (const autotune_gemm_args& args : calls) library.gemm(args);
    for (int i = 0; i < 1000; ++i) library.gemm(calls[2]);
  }
  const Ending ending =
      run(folder_,
          "SCRIPT=log=log scripted_autotune --workload record.csv --db t.db --template direct --trials 2 "
          ">/dev/null && grep ^prepare log | cut -d' ' -f4 | uniq");
  EXPECT_EQ(ending.out, "m=300\nm=2000\nm=100\n") << ending.err;

  db::Connection(folder_ / "t.db", db::Connection::Mode::Write)
      .execute(fmt::format("UPDATE gpus SET name = '{}'", stand_in::device_kinds[stand_in::Hopper].name));
  std::filesystem::remove(path_);
  const Library library = open(folder_ / "t.db");
  for (const autotune_gemm_args& args : calls) {
    library.gemm(args);
    EXPECT_EQ(library.select(args).match, AUTOTUNE_MATCH_EXACT);
  }
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(Recording, WideCallsAndPointerArraysMatchExactlyOnceTheyAreTuned) {
  std::vector<autotune_gemm_args> calls{call(63, 17, 9, AUTOTUNE_C64), call(4, 5, 6, AUTOTUNE_F64)};
  calls[0].order = AUTOTUNE_COL_MAJOR, calls[0].trans_a = AUTOTUNE_OP_C, calls[0].math = AUTOTUNE_MATH_TF32;
  calls[1].pointer_arrays = 1, calls[1].batch = 5000, calls[1].beta = 1;
  for (const autotune_gemm_args& args : calls) open().gemm(args);
  EXPECT_EQ(run(folder_, "ls record*").out, "record.csv\nrecord.gemm.pointer_arrays.csv\n");
  ASSERT_EQ(run(folder_, "scripted_autotune --workload record.csv --db t.db --trials 1").status, 0);
  db::Connection(folder_ / "t.db", db::Connection::Mode::Write)
      .execute(fmt::format("UPDATE gpus SET name = '{}'", stand_in::device_kinds[stand_in::Hopper].name));
  for (const autotune_gemm_args& args : calls)
    EXPECT_EQ(open(folder_ / "t.db").select(args).match, AUTOTUNE_MATCH_EXACT);
}

TEST_F(Recording, OneNameTunesFiltersAndPacksTheCallsOfEveryFile) {
  std::vector<autotune_gemm_args> calls(3, call(64, 256, 512));
  calls[0].dtype = AUTOTUNE_E4M3, calls[0].scaling_a = AUTOTUNE_SCALING_ROW;
  calls[0].scale_a = static_cast<const float*>(as_pointer(256));
  calls[1].weights = {AUTOTUNE_WEIGHTS_INT4, 64, AUTOTUNE_F16, 1};
  calls[2].activation = AUTOTUNE_ACT_SWIGLU;
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;
  groups.count = 4, groups.ends = static_cast<const int32_t*>(as_pointer(256));
  for (const autotune_gemm_args& args : calls) {
    const Library library = open();
    library.gemm(args);
    library.grouped(args, groups);
  }
  EXPECT_EQ(run(folder_, "ls record*").out,
            "record.csv\nrecord.gemm.scaling.csv\nrecord.gemm.weights.csv\n"
            "record.grouped.csv\nrecord.grouped.scaling.csv\nrecord.grouped.weights.csv\n");
  write_file(folder_ / "record.scaling.csv", "n,calls\n4096,1\n");  // That of a user's kernel named "scaling".
  const auto output = [&](const std::string& command) {
    const Ending ending = run(folder_, command);
    EXPECT_EQ(ending.status, 0) << ending.err;
    return ending.out;
  };
  output("scripted_autotune --workload record.csv --db t.db --template direct --trials 1");
  for (const auto& [filter, count] :
       std::vector<std::pair<std::string, std::string>>{{"--workload record.csv", "6"},
                                                        {"--kernel grouped --workload record.csv", "3"},
                                                        {"--kernel grouped --workload record.grouped.csv", "3"},
                                                        {"--scaling row", "2"},
                                                        {"--weights none --epilogue swiglu", "2"},
                                                        {"--weights int4 --along m", "1"}})
    EXPECT_EQ(output("autotune db list --db t.db " + filter + " | grep -c 64x256x512"), count + "\n") << filter;

  db::Connection(folder_ / "t.db", db::Connection::Mode::Write)
      .execute(fmt::format("UPDATE gpus SET name = '{}'", stand_in::device_kinds[stand_in::Hopper].name));
  output("autotune db pack --db t.db --workload record.csv --out pack.db && rm -r cache");
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.never_compile = 1;
  const Library library = open(folder_ / "pack.db", options);
  for (const autotune_gemm_args& args : calls) {
    EXPECT_EQ(library.select(args).match, AUTOTUNE_MATCH_EXACT);
    EXPECT_EQ(library.select_grouped(args, groups).match, AUTOTUNE_MATCH_EXACT);
    autotune_gemm_args longer = args;
    longer.m = 5000;
    for (const autotune_selection& selection : {library.select(longer), library.select_grouped(longer, groups)})
      EXPECT_THAT(std::string(selection.template_name), testing::AnyOf("hopper", "mma"));
  }
}

}  // namespace
}  // namespace autotune::test
