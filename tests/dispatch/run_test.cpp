// `autotune run`, with the real drop-in and library over the stand-ins for the driver and for cuBLAS.
#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>

#include "stand_in/fixture.hpp"
#include "support/calibrated.hpp"

namespace autotune::test {
namespace {

class Running : public OnStandIn {
 protected:
  /// For cublas_program's bf16 product.
  void measure(double ratio, const db::FasterAlgorithm& algorithm = {}) {
    gemm::Gemm problem = gemm::plain_product({512, 2048, 1024}, ElementType::BF16, ElementType::BF16);
    problem.set_layout("nt");
    store_measured_winner(folder_ / "tuning.db", problem, read_facts(stand_in::Hopper), ratio, algorithm);
  }

  Ending shell(const std::string& command) { return run(folder_, command); }
};

TEST_F(Running, FasterProductsAreServedAndTheRestListedWithTheirReasons) {
  measure(2);
  const Ending ending =
      shell("autotune run --db tuning.db -- sh -c 'cd /; cublas_program bf16 f32 f64 i8; cublas_program bf16 _exit'");
  EXPECT_EQ(ending.out, "cuBLAS 13 ran 3\n");
  EXPECT_THAT(ending.err, testing::StartsWith("autotune: served 2 of 5 GEMM calls, which saved about 20.00 us"));
  for (const char* row : {"bf16 512x2048x1024 nt +2 +40.00 us +autotune: 2.00 times as fast, measured",
                          "f32 fma 512x2048x1024 nt +1 +\\? +cuBLAS: not tuned on this GPU",
                          "f64 fma 512x2048x1024 nt +1 +\\? +cuBLAS: not tuned on this GPU",
                          "i8 512x2048x1024 nt +1 +\\? +cuBLAS: autotune lacks these types"})
    EXPECT_THAT(ending.err, testing::ContainsRegex(row));
}

TEST_F(Running, ASlowerProductGoesToCublasWithItsBestAlgorithm) {
  measure(0.8, {"130000 0 1 0 0 0 0 0 0 0", 1.5});
  const Ending ending = shell("autotune run --db tuning.db -- cublas_program bf16 dlsym-12");
  EXPECT_EQ(ending.out, "cuBLAS 13 ran 1\ncuBLAS 12 ran 1\n");
  EXPECT_THAT(ending.err,
              AllOf(HasSubstr("a tuned cuBLASLt algorithm: 1.50 times"), HasSubstr("cuBLAS: autotune is slower")));
}

TEST_F(Running, AStoredAlgorithmSurvivesAMergeAnExportAndAPack) {
  measure(0.8, {"130000 0 1 0 0 0 0 0 0 0", 1.5});
  const Ending ending = shell(
      "autotune db merge tuning.db --out merged.db && autotune db export --db merged.db --out all.jsonl && "
      "autotune db import all.jsonl --db imported.db && scripted_autotune db pack --db imported.db --dtype bf16 "
      "--layout nt --out pack.db && "
      "autotune run --db pack.db -- cublas_program bf16");
  EXPECT_THAT(ending.err, HasSubstr("a tuned cuBLASLt algorithm: 1.50 times"));
}

TEST_F(Running, DlsymFindsTheDropInAndIsOtherwiseUnchanged) {
  measure(2);
  EXPECT_EQ(shell("autotune run --db tuning.db -- cublas_program dlsym-12 next absent").out,
            "next is first: 1\nabsent: 1\ncuBLAS 13 ran 0\ncuBLAS 12 ran 0\n");
}

TEST_F(Running, ImportsAreRedirectedInAProcessThatHasAlreadyCalledCublas) {
  measure(2);
  const std::string drop_in = built_file("../lib/libautotune_cublas.so");
  EXPECT_EQ(shell(fmt::format("AUTOTUNE_DB=tuning.db cublas_program bf16 '{}' bf16 bf16", drop_in)).out,
            "cuBLAS 13 ran 1\n");
}

TEST_F(Running, TheEnvironmentCanServeEveryCallOrNone) {
  measure(2);
  const std::string command = " autotune run --db tuning.db -- cublas_program bf16 f32";
  EXPECT_EQ(shell("AUTOTUNE_SERVE=Always" + command).out, "cuBLAS 13 ran 0\n");
  EXPECT_EQ(shell("AUTOTUNE_SERVE=never" + command).out, "cuBLAS 13 ran 2\n");
  EXPECT_THAT(shell("AUTOTUNE_SERVE=yes" + command).err, HasSubstr("AUTOTUNE_SERVE is 'yes'"));
}

TEST_F(Running, ABadDatabaseOrTemporaryFolderCostsAWarning) {
  write_file(folder_ / "damaged.db", std::string(5000, 'x'));
  for (const auto& [start, warning] : {std::pair{"autotune run --db damaged.db", "damaged.db"},
                                       {"autotune run --db missing.db", "missing.db: no such file"},
                                       {"ulimit -f 100; autotune run", "not listed"},
                                       {"TMPDIR=/nonexistent autotune run", "not listed"}}) {
    const Ending ending = shell(std::string(start) + " -- cublas_program bf16");
    EXPECT_EQ(ending.status, 0);
    EXPECT_EQ(ending.out, "cuBLAS 13 ran 1\n");
    EXPECT_THAT(ending.err, HasSubstr(warning));
  }
}

TEST_F(Running, StreamsArgumentsAndStatusAreThePrograms) {
  const Ending ending =
      shell(R"(echo in | autotune run sh -c 'cat; printf "[%s]" "$@"; exit 42' - '' --tune -- 'a b')");
  EXPECT_EQ(ending.status, 42);
  EXPECT_EQ(ending.out, "in\n[][--tune][--][a b]");
  EXPECT_THAT(ending.err, HasSubstr("no cuBLAS GEMM call"));
  EXPECT_EQ(shell("autotune run -- ./missing").status, 127);
  EXPECT_EQ(shell("autotune run -- /").status, 126);
  for (const char* arguments : {"", "--tune true", "--budget 1m -- true", "--math fast -- true"})
    EXPECT_EQ(shell(std::string("autotune run ") + arguments).status, 2) << arguments;
}

TEST_F(Running, SignalsAreThePrograms) {
  EXPECT_EQ(shell(R"(autotune run -- sh -c 'trap "exit 7" TERM; touch ready; for i in $(seq 200); do sleep 0.05; done' &
                     until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!)")
                .status,
            7);
  const pid_t child = start_child([] {
    return execl(built_file("autotune").c_str(), "autotune", "run", "sh", "-c", "kill -USR1 $$", nullptr) == 0;
  });
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1) << status;
}

TEST_F(Running, ASignalArrivesOnceWhetherItIsSentToTheProcessOrItsGroup) {
  // Real-time signals queue, so none is merged with another.
  write_file(folder_ / "count.py", R"(
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
print(flush=True)
signal.sigtimedwait([signal.SIGRTMAX], 10)
sys.exit(len(list(iter(lambda: signal.sigtimedwait([signal.SIGRTMIN], 0), None))))
)");
  write_file(folder_ / "send.py", R"(
import os, signal, subprocess, sys
words = ["autotune", "run", sys.executable, "count.py"]
for send in os.kill, os.killpg:
    job = subprocess.Popen(words, stdout=subprocess.PIPE, preexec_fn=os.setpgrp)
    job.stdout.readline()
    os.kill(job.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
    send(job.pid, signal.SIGCONT)
    send(job.pid, signal.SIGRTMIN)
    os.kill(job.pid, signal.SIGRTMAX)
    print(job.wait())
)");
  EXPECT_EQ(shell("python3 send.py").out, "1\n1\n");
}

TEST_F(Running, ACallerWithoutSymbolVersionsKeepsItsOwnCublas) {
  write_file(folder_ / "own.c", "int cublasSgemm_v2() { return 42; } int work() { return cublasSgemm_v2(); }");
  write_file(folder_ / "main.c", "int work(); int main() { return work(); }");
  EXPECT_EQ(shell("cc -shared -fPIC own.c -o libown.so && cc main.c ./libown.so && autotune run ./a.out").status, 42);
}

TEST_F(Running, WhatWasNotMeasuredIsTunedAndTheStatusStaysThePrograms) {
  measure(2);
  const Ending ending = shell(
      "scripted_autotune run --tune --math split --db tuning.db -- sh -c 'cublas_program bf16 f32 f32 f64 i8; exit 3'");
  EXPECT_EQ(ending.status, 3);
  EXPECT_EQ(ending.out, "cuBLAS 13 ran 4\n");
  std::vector<std::string> tuned;
  for (const db::Winner& winner : db::Database::open_to_read(folder_ / "tuning.db").winners()) {
    if (winner.key.gpu.name == "Scripted H100") tuned.push_back(winner.key.variant + " " + winner.key.sizes);
  }
  const auto is_split = [](const char* type) {
    return AllOf(HasSubstr(type), HasSubstr("math=split layout=nt"), HasSubstr("m=512 n=2048 k=1024"));
  };
  EXPECT_THAT(tuned, testing::UnorderedElementsAre(is_split("dtype=f32"), is_split("dtype=f64")));
}

TEST_F(Running, ADatabaseThatCannotBeTunedIsReportedAtOnceAndTheProductsAreKept) {
  write_file(folder_ / "damaged.db", std::string(5000, 'x'));
  const Ending ending = shell(
      "TMPDIR=$PWD scripted_autotune run --tune --db damaged.db -- sh -c 'echo started >&2; cublas_program bf16'");
  EXPECT_EQ(ending.status, 0);
  EXPECT_THAT(ending.err, testing::ContainsRegex("--tune will fail.*started.*autotune --workload /.*csv"));
  EXPECT_THAT(shell("scripted_autotune --workload calls-*.csv --trials 1 --db new.db").out, HasSubstr("512x2048x1024"));
}

}  // namespace
}  // namespace autotune::test
