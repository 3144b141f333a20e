// Helper processes that die or hang cost one candidate each.
#include <csignal>

#include "support/matchers.hpp"
#include "support/shell.hpp"
#include "worker/compile_pool.hpp"
#include "worker/worker.hpp"

namespace autotune::test {
namespace {

class Workers : public testing::Test {
 protected:
  void SetUp() override { worker_.prepare({}, CacheMode::Cold); }

  Outcome measure(const std::string& fate, Seconds time_limit = Seconds(60)) {
    return worker_.measure({fate}, Seconds(1), time_limit);
  }

  /// Also checks that the worker's process is gone, and that a new one takes over.
  Outcome measure_bad(const std::string& fate, Seconds time_limit = Seconds(60)) {
    const pid_t process = std::stoi(measure("works").message);
    Outcome outcome = measure(fate, time_limit);
    EXPECT_NE(kill(process, 0), 0);
    EXPECT_EQ(measure("works").status, Status::Timed);
    return outcome;
  }

  Worker worker_{{built_file("scripted_worker")}};
};

TEST_F(Workers, OneProcessServesManyCandidates) { EXPECT_EQ(measure("works").message, measure("works").message); }

TEST_F(Workers, AFaultIsACrash) {
  EXPECT_THAT(measure_bad("faults"), testing::FieldsAre(Status::Crashed, testing::_, "illegal access"));
}

TEST_F(Workers, ADeathIsACrash) {
  EXPECT_THAT(measure_bad("dies"), testing::FieldsAre(Status::Crashed, testing::_, HasSubstr("signal 9")));
}

TEST_F(Workers, AHangIsEnded) { EXPECT_EQ(measure_bad("hangs", Seconds(0.1)).status, Status::TimedOut); }

class Pools : public testing::Test {
 protected:
  static Kernel kernel_with(const std::string& text) {
    const std::string source = "extern \"C\" __global__ void k(int* x) { *x = VALUE; }";
    return {
        std::make_shared<const Program>(std::vector<SourceFile>{{"k.cu", source}}), "k", {{"VALUE", text}}, "sm_80"};
  }

  Compiler compiler_{{}};
};

TEST_F(Pools, CompileInOtherProcessesWhatThisOneWould) {
  CompilePool pool(compiler_, {built_file("autotune"), "--internal-compiler"}, 2);
  const auto bad = pool.submit(kernel_with("oops"));
  EXPECT_EQ(pool.submit(kernel_with("1")).get().cubin, compiler_.cubin(kernel_with("1")));
  EXPECT_THAT(bad.get().log, HasSubstr("\"oops\" is undefined"));
}

TEST_F(Pools, ACompilerThatDiesOrHangsIsReplaced) {
  CompilePool dying(compiler_, {"/bin/sh", "-c", "kill -SEGV $$"}, 1);
  CompilePool hanging(compiler_, {"/bin/sh", "-c", "exec sleep 20"}, 1, Seconds(0.1));
  for (const char* value : {"1", "2"}) {
    EXPECT_EQ(dying.submit(kernel_with(value)).get().log, "the compiler was ended by signal 11");
    EXPECT_EQ(hanging.submit(kernel_with(value)).get().log, "the compiler took more than 0.1 s");
  }
}

}  // namespace
}  // namespace autotune::test
