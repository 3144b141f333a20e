// The library with packs, and without NVRTC.
#include <unistd.h>

#include "gemm/fallback/samples.hpp"
#include "stand_in/fixture.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

class Packs : public OnStandIn {
 protected:
  void pack(const std::string& arguments = "--dtype bf16 --layout nn") {
    store("t.db", tuned_, stand_in::Hopper);
    const Ending ending = run(folder_, "autotune db pack --db t.db --out pack.db " + arguments);
    ASSERT_EQ(ending.status, 0) << ending.err;
    std::filesystem::remove_all(folder_ / "cache");
  }

  Library open_without_nvrtc() {
    const Variable none("AUTOTUNE_NVRTC", "/no/such/libnvrtc.so");
    return open(path_);
  }

  void tamper(const std::string& script) {
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
    db::Connection(path_, db::Connection::Mode::Write).execute(script);
  }

  autotune_gemm_args tuned_ = call(512, 512, 512);
  std::string path_ = folder_ / "pack.db";
};

TEST_F(Packs, ServeEveryCallOnEveryGpuWithoutACompiler) {
  pack();
  const Library library = open_without_nvrtc();
  EXPECT_EQ(library.select(tuned_).match, AUTOTUNE_MATCH_EXACT);
  autotune_gemm_args fused = call(1001, 3003, 777);
  fused.beta = 1;
  fused.activation = AUTOTUNE_ACT_GELU;
  for (const autotune_gemm_args& args : {call(3000, 3000, 3000), call(1001, 3003, 777), fused}) {
    EXPECT_STREQ(library.select(args).template_name, "hopper");
  }
  EXPECT_THAT(messages_, IsEmpty());

  std::mt19937 random(1);
  for (int i = 0; i < 60; ++i) {
    const auto size = [&] { return pick<int64_t>(random, {1, 7, 64, 1000, 4097}); };
    autotune_gemm_args args = call(size(), size(), i % 10 == 0 ? 0 : size(), pick<int32_t>(random, {0, 1, 2, 3}));
    args.trans_a = i % 2, args.trans_b = i / 2 % 2, args.activation = i / 4 % 4, args.batch = 1 + i % 3;
    args.workspace = i % 7 == 0 ? as_pointer(256) : nullptr;
    use_device(i % stand_in::DeviceCount);
    EXPECT_NO_THROW(library.gemm(args)) << i;
  }
  autotune_checkpoint checkpoint = AUTOTUNE_CHECKPOINT_INIT;
  checkpoint.n = checkpoint.k = 512, checkpoint.values = tuned_.a, checkpoint.scales = tuned_.c;
  autotune_gemm_args quantized = tuned_;
  quantized.weights = reordered(checkpoint).format;
  autotune_groups groups = AUTOTUNE_GROUPS_INIT;
  groups.count = 4, groups.ends = static_cast<const int32_t*>(as_pointer(256));
  for (int device = 0; device < stand_in::DeviceCount; ++device) {
    use_device(device);
    EXPECT_NO_THROW(library.reorder(checkpoint, const_cast<void*>(quantized.b)));
    EXPECT_NO_THROW(library.gemm(quantized));
    EXPECT_NO_THROW(library.grouped(tuned_, groups));
  }
  EXPECT_THAT(messages_, testing::Each(HasSubstr("autotune db pack --workload")));
  EXPECT_EQ(counts_.compiles, 0);
}

TEST_F(Packs, ServeWideTypesAndPointerArraysWithoutACompiler) {
  pack("--dtype f64,c64 --math fma");
  const Library library = open_without_nvrtc();
  std::mt19937 random(1);
  for (int i = 0; i < 96; ++i) {
    const auto size = [&] { return pick<int64_t>(random, {1, 3, 18, 179, 1024}); };
    autotune_gemm_args args = call(size(), size(), size(), i % 2 == 0 ? AUTOTUNE_F64 : AUTOTUNE_C64);
    args.trans_a = i / 2 % 3, args.trans_b = i / 6 % 2, args.beta = static_cast<float>(i / 12 % 2);
    args.pointer_arrays = i / 24 % 2, args.batch = 1 + 99 * args.pointer_arrays;
    if (i >= 48 && args.pointer_arrays == 0) args.bias = args.a;
    EXPECT_STRNE(library.select(args).template_name, "general") << i;
  }
  EXPECT_THAT(messages_, IsEmpty());

  for (int i = 0; i < 2 * stand_in::DeviceCount; ++i) {
    autotune_gemm_args args = call(70, 70, 70, i % 2 == 0 ? AUTOTUNE_C128 : AUTOTUNE_F16);
    args.pointer_arrays = i % 2;
    use_device(i / 2);
    EXPECT_NO_THROW(library.gemm(args)) << i;
  }
  EXPECT_THAT(messages_, testing::AllOf(testing::Not(IsEmpty()), testing::Each(HasSubstr("slow, general kernel"))));
  EXPECT_EQ(counts_.compiles, 0);
}

// A sample that a nearby winner serves must not leave the shapes that are far from that winner without a kernel.
TEST_F(Packs, HaveATiledKernelForEveryLayoutAndAlignment) {
  const Variable shipped("AUTOTUNE_SHIPPED", built_file("../lib/autotune"));
  pack("--gpu 'Stand-in H100' --dtype f16,f32 --math fma");
  const Library library = open_without_nvrtc();
  std::mt19937 random(1);
  for (int i = 0; i < 80; ++i) {
    const auto size = [&] { return pick<int64_t>(random, {1, 3, 18, 179, 1024, 7143}); };
    autotune_gemm_args args = call(size(), size(), size(), i % 2 == 0 ? AUTOTUNE_F32 : AUTOTUNE_F16);
    args.trans_a = i / 2 % 2, args.trans_b = i / 4 % 2;
    EXPECT_STRNE(library.select(args).template_name, "general") << i;
  }
}

TEST_F(Packs, OfInt4WeightsHaveATiledKernelForGptqAndAwqCheckpoints) {
  const Variable shipped("AUTOTUNE_SHIPPED", built_file("../lib/autotune"));
  pack("--gpu 'Stand-in H100' --weights int4");
  const Library library = open_without_nvrtc();
  for (const int32_t type : {AUTOTUNE_F16, AUTOTUNE_BF16}) {
    autotune_checkpoint checkpoint = AUTOTUNE_CHECKPOINT_INIT;
    checkpoint.layout = AUTOTUNE_CHECKPOINT_AWQ;
    checkpoint.n = checkpoint.k = 2048, checkpoint.scale_k = 128, checkpoint.scale_dtype = type;
    checkpoint.values = checkpoint.scales = checkpoint.zero_points = tuned_.a;
    for (const int64_t tokens : {1, 40, 3000}) {
      autotune_gemm_args args = call(tokens, checkpoint.n, checkpoint.k, type);
      args.weights = reordered(checkpoint).format;
      EXPECT_STREQ(library.select(args).template_name, "hopper") << tokens;
    }
  }
}

// The stand-in compiler does not know sm_120.
TEST_F(Packs, ForAllArchitecturesHaveEveryOneThatTheCompilerKnows) {
  const Ending ending = run(folder_, "autotune db pack --arch all --dtype e4m3 --layout nt --out all.db");
  ASSERT_EQ(ending.status, 0) << ending.err;
  for (const char* name : {"sm_75", "sm_87", "sm_103", "sm_110", "sm_121"})
    EXPECT_THAT(ending.err, HasSubstr(std::string("any ") + name));
  EXPECT_THAT(ending.err, HasSubstr("Leaving out sm_120"));
}

TEST_F(Packs, HaveATiledKernelForALongK) {
  pack();
  const Library library = open_without_nvrtc();
  for (int i = 0; i < 12; ++i) {
    autotune_gemm_args args = call(i % 3 == 0 ? 64 : 4096, i % 3 == 2 ? 4096 : 64, 200'000 + i / 3 % 2);
    args.workspace = i < 6 ? nullptr : as_pointer(256);
    EXPECT_STRNE(library.select(args).template_name, "general") << i;
  }
}

TEST_F(Packs, HaveATiledKernelForCommonCallsWithoutScratch) {
  pack();
  const Library library = open_without_nvrtc();
  for (int i = 0; i < 12; ++i) {
    const int64_t size = 4096 - i % 2;
    autotune_gemm_args args = call(size, size, size);
    args.workspace = as_pointer(256);
    args.order = i / 2 % 2;
    args.beta = i / 4 == 1 ? 1 : 0;
    args.bias = i / 4 == 2 ? args.c : nullptr;
    EXPECT_STRNE(library.select(args).template_name, "general") << i;
  }
}

TEST_F(Packs, BorrowTheArchitecturesWinnersWhereAGpuHasNone) {
  store("t.db", tuned_, stand_in::HopperSlice);
  store("t.db", call(64, 512, 512), stand_in::HopperSlice);
  pack("--gpu '132 SMs' --dtype bf16 --layout nn");
  EXPECT_EQ(db::Database::open_to_read(path_).winners().size(), 2U);
  EXPECT_EQ(open_without_nvrtc().select(call(64, 512, 512)).match, AUTOTUNE_MATCH_OTHER_GPU);
}

TEST_F(Packs, AreNotMadeWithoutADatabaseThatCannotBeRead) {
  write_file(folder_ / "cut.db", "SQLite format 3");
  EXPECT_EQ(run(folder_, "AUTOTUNE_DB=cut.db autotune db pack --arch sm_80 --out pack.db").status, 2);
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(Packs, FromBeforeATemplatesMacrosChangedMustBePackedAgain) {
  pack();
  const std::vector<Kernel> samples = gemm::sample_kernels();
  const std::string id = std::ranges::find(samples, "gemm_hopper", &Kernel::entry)->id();
  tamper("UPDATE pack SET sources = replace(sources, '" + id + "', 'other')");
  EXPECT_THAT([&] { open_without_nvrtc(); }, testing::ThrowsMessage<Error>(HasSubstr("make it again")));
}

// A label without one family's words is what a release without that family wrote.
TEST_F(Packs, AreNotOutdatedByANewFamilyOrByRenamedFiles) {
  pack();
  const std::string label = db::Database::open_to_read(path_).pack_label().value().sources;
  ASSERT_THAT(label, AllOf(HasSubstr("gemm_mma="), testing::Not(HasSubstr(".cu"))));
  std::string older;
  for (const std::string& word : split(label, " ")) older += word.starts_with("gemm_mma=") ? "" : word + " ";
  tamper("UPDATE pack SET sources = '" + older + "'; DELETE FROM kernels WHERE entry = 'gemm_mma'");
  EXPECT_EQ(open_without_nvrtc().select(tuned_).match, AUTOTUNE_MATCH_EXACT);
  EXPECT_THAT(messages_, IsEmpty());
  EXPECT_EQ(run(folder_, "autotune db check pack.db").status, 0);
}

TEST_F(Packs, OfAWorkloadRunWhatACompilerWould) {
  write_file(folder_ / "w.csv", "dtype,m,n,k,batch,epilogue\nbf16,600,512,512,1,\nbf16,333,4001,900,4,bias+silu\n");
  pack("--workload w.csv");
  autotune_gemm_args fused = call(333, 4001, 900);
  fused.batch = 4, fused.stride_b = 0, fused.bias = fused.c, fused.activation = AUTOTUNE_ACT_SILU;
  const Library packed = open_without_nvrtc();
  const Library compiling = open(folder_ / "t.db");
  for (const autotune_gemm_args& args : {call(600, 512, 512), fused}) {
    EXPECT_STREQ(packed.select(args).config, compiling.select(args).config);
    EXPECT_EQ(packed.select(args).workspace_bytes, compiling.select(args).workspace_bytes);
  }
  EXPECT_THAT(messages_, IsEmpty());
}

TEST_F(Packs, OfAWorkloadKeepEveryShippedWinnerThatHasASay) {
  std::string rows = "dtype,m,n,k\n";
  for (int m = 3; m < 3000; m *= 2) rows += "bf16," + std::to_string(m) + ",1000,3000\n";
  write_file(folder_ / "w.csv", rows);
  std::optional<Variable> shipped(std::in_place, "AUTOTUNE_SHIPPED", built_file("../lib/autotune"));
  pack("--workload w.csv --gpu 'Stand-in H100'");
  const Library compiling = open(folder_ / "t.db");
  shipped.reset();
  const Library packed = open_without_nvrtc();
  for (int m = 3; m < 3000; m *= 2) {
    const char* config = packed.select(call(m, 1000, 3000)).config;
    EXPECT_STREQ(config, compiling.select(call(m, 1000, 3000)).config) << m;
  }
}

TEST_F(Packs, NeedNoRightToWriteAndLeaveNoFile) {
  pack();
  ASSERT_EQ(run(folder_, "mkdir home && cp t.db pack.db home && chmod -R a=rX home && chmod a+rx .").status, 0);
  const Variable home("HOME", folder_ / "home");
  const Variable cache("XDG_CACHE_HOME", "");
  const auto look_up = [&] {
    if (geteuid() == 0 && setuid(65534) != 0) return false;
    const Library library = open(folder_ / "home/t.db:" + folder_ / "home/pack.db");
    return library.select(tuned_).match == AUTOTUNE_MATCH_EXACT && messages_.empty() && counts_.compiles == 0;
  };
  EXPECT_EQ(wait_for(start_child(look_up)), 0);
  EXPECT_EQ(run(folder_, "ls -A home && chmod u+w home").out, "pack.db\nt.db\n");
}

TEST_F(Packs, FromBeforeATemplateChangedAreRecompiledOrMustBePackedAgain) {
  pack();
  tamper(
      "UPDATE pack SET sources = replace(sources, 'gemm_hopper=', 'gemm_hopper=0');"
      "UPDATE kernels SET id = id || '0' WHERE entry = 'gemm_hopper'");
  EXPECT_EQ(open(path_).select(tuned_).match, AUTOTUNE_MATCH_EXACT);
  EXPECT_EQ(counts_.compiles, 1);
  EXPECT_THAT(messages_, ElementsAre(HasSubstr("gemm_hopper has changed")));
  EXPECT_THAT([&] { open_without_nvrtc(); }, testing::ThrowsMessage<Error>(HasSubstr("make it again")));
  EXPECT_THAT(run(folder_, "autotune db check pack.db").err, HasSubstr("gemm_hopper has changed"));
}

TEST_F(Packs, NewerThanTheDriverNameBothVersions) {
  pack();
  counts_.driver_version = 12080;
  EXPECT_THAT([&] { open(path_); }, testing::ThrowsMessage<Error>(AllOf(HasSubstr("13.99"), HasSubstr("12.8"))));
}

TEST_F(Packs, NeverHandADamagedKernelToTheDriver) {
  pack();
  tamper("UPDATE kernels SET cubin = 'sm_91' WHERE entry = 'gemm_hopper'");
  EXPECT_STRNE(open_without_nvrtc().select(tuned_).template_name, "hopper");
  EXPECT_THAT(messages_, testing::Contains(HasSubstr("a kernel in it is damaged")));
  EXPECT_EQ(run(folder_, "autotune db check pack.db").status, 1);
}

TEST_F(Packs, MayBeReplacedUnderARunningProgram) {
  pack();
  const Library library = open_without_nvrtc();
  ASSERT_EQ(run(folder_, "autotune db pack --arch sm_80 --dtype e4m3 --layout tt --out pack.db").status, 0);
  EXPECT_EQ(library.select(tuned_).match, AUTOTUNE_MATCH_EXACT);
}

TEST_F(Packs, AreNotNeededIfTheDiskCacheHasTheKernels) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.never_compile = 1;
  EXPECT_THAT([&] { open("", options).gemm(tuned_); },
              testing::Throws<Error>(AllOf(testing::Property(&Error::status, AUTOTUNE_ERROR_COMPILER),
                                           testing::Property(&Error::what, HasSubstr("compiling is turned off")))));
  EXPECT_EQ(counts_.compiles, 0);
  open().gemm(tuned_);
  const int compiles = counts_.compiles;
  open("", options).gemm(tuned_);
  EXPECT_EQ(counts_.compiles, compiles);
}

}  // namespace
}  // namespace autotune::test
