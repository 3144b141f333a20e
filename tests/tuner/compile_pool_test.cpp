// A compiler that dies or hangs costs one kernel.
#include "worker/compile_pool.hpp"

#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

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

TEST_F(Pools, AKernelThatFailedIsNotCompiledAgain) {
  const TemporaryFolder folder;
  CompilePool pool(compiler_, {"/bin/sh", "-c", "echo >> \"$0\"", folder / "starts"}, 1);
  for (const char* value : {"1", "2", "1", "2"}) EXPECT_FALSE(pool.submit(kernel_with(value)).get().succeeded());
  EXPECT_EQ(read_file(folder / "starts"), "\n\n");
}

}  // namespace
}  // namespace autotune::test
