// Deliberately bad kernels, through the real compilers, scheduler and worker.
#include "dispatch/environment.hpp"
#include "schedule/entry.hpp"
#include "schedule/tune.hpp"
#include "select/keys.hpp"
#include "support/faulty.hpp"
#include "support/gpu.hpp"
#include "worker/worker.hpp"

namespace autotune::test {
namespace {

using testing::Pair;

class BadKernels : public OnGpu {
 protected:
  Faulty operation_;
  Problem problem_{.operation = "faulty"};
  Compiler compiler_{read_environment().compiler};
  CompilePool pool_{compiler_, {built_file("autotune"), compiler_role}, 4};
  Worker worker_{{built_file("faulty_worker")}};
};

TEST_F(BadKernels, EachIsRecordedForWhatItIsAndASoundOneWins) {
  const TemporaryFolder folder;
  db::Database database = db::Database::open_to_write(folder / "tuning.db");
  const Winners no_others({}, {});
  Progress silence;
  const TuneJob job{operation_, problem_, facts(), {.strategy = "exhaustive", .trial_timeout = Seconds(2)}};
  const TuneResult result = Tuning(job, {pool_, worker_, database, no_others}).run(std::nullopt, silence);
  EXPECT_THAT(result.winner.finalist.candidate.config, HasSubstr("fault=none"));

  std::multimap<std::string, std::string> verdicts;
  for (const db::Trial& trial : database.trials(to_key(problem_, facts()))) {
    verdicts.emplace(word(parse_settings(trial.candidate.config), "fault"), trial.status + ": " + trial.message);
  }
  const auto wrong = [](const char* why) { return AllOf(testing::StartsWith("wrong_answer"), HasSubstr(why)); };
  EXPECT_THAT(verdicts, ElementsAre(Pair("half", wrong("2097152 elements of out are wrong")),
                                    Pair("illegal", AllOf(testing::StartsWith("crashed"), HasSubstr("illegal"))),
                                    Pair("into_input", wrong("the input in")),
                                    Pair("into_later_input", wrong("the input in")), Pair("none", "timed: "),
                                    Pair("none", "timed: "), Pair("past_end", wrong("it wrote outside out")),
                                    Pair("spins", "timed_out: it did not finish in 2 s"),
                                    Pair("spoils_scratch", wrong("after it was timed"))));
}

TEST_F(BadKernels, TheWorkerOfOneThatSpinsIsEndedBeforeItGivesUp) {
  const Templates templates = operation_.templates(problem_, facts());
  const auto contestant = [&](const char* config) {
    return Submission({*templates[0], parse_settings(config), pool_}, pool_).contestant();
  };
  const Contestant spinner = contestant("threads=256 fault=spins");
  worker_.prepare(problem_, {});
  const Clock::time_point started_at = Clock::now();
  EXPECT_EQ(worker_.measure(spinner, Seconds::max(), Seconds(0.5), {}).status, Status::TimedOut);
  EXPECT_LT(Clock::now() - started_at, Faulty::patience);
  EXPECT_EQ(worker_.measure(contestant("threads=256 fault=none"), Seconds::max(), Seconds(60), {}).status,
            Status::Timed);
}

}  // namespace
}  // namespace autotune::test
