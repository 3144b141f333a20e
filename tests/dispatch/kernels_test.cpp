// Users' kernels through the library.
#include <cstring>

#include "select/verified.hpp"
#include "stand_in/fixture.hpp"
#include "support/graph.hpp"
#include "support/manifests.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

class UserKernels : public OnStandIn {
 protected:
  /// A winner that is verified from `low` to `high`.
  void store_scale(int64_t size, const std::string& config, int64_t low = 1, int64_t high = 1 << 20) {
    const auto kernel = load_kernel(path_);
    const DeviceFacts device = read_facts(stand_in::Hopper);
    const Problem problem = kernel->problem({&size, 1});
    db::Verification pass = make_verification(*kernel, problem, device, config, db::Verification::passed, "");
    pass.low = "n=" + std::to_string(low);
    pass.high = "n=" + std::to_string(high);
    db::Database database = db::Database::open_to_write(folder_ / "t.db");
    database.add_verifications({&pass, 1});
    database.add_race(to_key(problem, device),
                      {.method = {"cold", true}, .finalists = {{{"scale", config, pass.plan_hash}, {1e-5}}}});
  }

  void store_failure(int64_t size, const std::string& config) {
    const auto kernel = load_kernel(path_);
    db::Database::open_to_write(folder_ / "t.db")
        .add_verifications({{make_verification(*kernel, kernel->problem({&size, 1}), read_facts(stand_in::Hopper),
                                               config, "wrong_answer", "the edge is wrong")}});
  }

  static std::string choice(const UserKernel& kernel, int64_t size) {
    const autotune_selection selection = kernel.select({size});
    return std::to_string(selection.match) + " " + selection.config;
  }

  static auto refuses(const std::string& text) { return testing::ThrowsMessage<Error>(HasSubstr(text)); }

  std::string path_ = write_scale(folder_);
  float* out_ = static_cast<float*>(as_pointer(0x1000));
  const float* in_ = static_cast<const float*>(as_pointer(0x2000));
};

template <class T>
T argument_at(void** arguments, int place) {
  T value;
  std::memcpy(&value, arguments[place], sizeof value);
  return value;
}

TEST_F(UserKernels, ALaunchGetsTheCallersArgumentsAndTheComputedOnes) {
  const Library library = open();
  counts_.on_launch = [&](const CUlaunchConfig& config, void** arguments) {
    EXPECT_EQ(config.gridDimX, 8U);
    EXPECT_EQ(config.blockDimX, 128U);
    EXPECT_EQ(argument_at<uint64_t>(arguments, 0), 0x1000U);
    EXPECT_EQ(argument_at<uint64_t>(arguments, 1), 0x2000U);
    EXPECT_EQ(argument_at<float>(arguments, 2), 0.75F);
    EXPECT_EQ(argument_at<int>(arguments, 3), 1000);
  };
  const UserKernel kernel = library.load(path_);
  kernel.launch({1000}, nullptr, out_, in_, 0.75F);
  kernel.launch({0}, nullptr, static_cast<float*>(nullptr), in_, 0.75F);
  EXPECT_EQ(counts_.launches, 1);
  EXPECT_EQ(library.load(path_).handle(), kernel.handle());
}

TEST_F(UserKernels, AStructIsBuiltFromTheFieldsThatTheCallerPassesOneByOne) {
  write_scale(folder_,
              {{R"({ name = "factor", type = "f32", sample = 2.5 })", R"({ name = "g", type = "struct", fields = [
    { name = "a", type = "i8", sample = 0 }, { name = "b", type = "i8", value = 7 }, { name = "h", type = "f16", sample = 0 },
    { name = "v", type = "short2", sample = [0, 0] },
    { name = "raw", type = "bytes", count = 4, access = "read" },
    { name = "t", type = "float2", count = "n", access = "texture" },
    { name = "room", type = "u8", count = 64, access = "scratch" },
    { type = "pointer", to = "g.room", offset = 3 }] })"}});
  struct Half {
    uint16_t bits;
  };
  struct Fields {
    int8_t a, b;
    uint16_t h;
    int16_t x, y;
    uint64_t raw, t, room, within_room;
  };
  Fields found{};
  counts_.on_launch = [&](const CUlaunchConfig&, void** arguments) { found = argument_at<Fields>(arguments, 2); };
  const Library library = open();
  const UserKernel kernel = library.load(path_);
  kernel.launch({8}, nullptr, out_, in_, int8_t{-1}, Half{0x3c00}, int16_t{-2}, int16_t{3}, in_, 99ULL);
  EXPECT_THAT(found, testing::FieldsAre(-1, 7, 0x3c00, -2, 3, 0x2000, 99, testing::Ne(0U), found.room + 3));
  EXPECT_STREQ(kernel.signature().arg_names[5], "g.v.y");
}

TEST_F(UserKernels, ACooperativeGridRunsOnlyIfItCanBeResident) {
  write_scale(folder_, {{"[[launch]]", "[[launch]]\ncooperative = true"}});
  counts_.on_launch = [](const CUlaunchConfig& config, void** /*arguments*/) {
    ASSERT_EQ(config.numAttrs, 1U);
    EXPECT_EQ(config.attrs[0].id, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    EXPECT_EQ(config.attrs[0].value.cooperative, 1);
  };
  const Library library = open();
  const UserKernel kernel = library.load(path_);
  kernel.launch({int64_t{132} * 128}, nullptr, out_, in_, 1.F);
  EXPECT_THAT([&] { kernel.launch({int64_t{133} * 128}, nullptr, out_, in_, 1.F); },
              refuses("its cooperative grid has 133 blocks, and 132 can be resident"));
  EXPECT_THAT([&] { kernel.launch({1 << 30}, nullptr, out_, in_, 1.F); },
              refuses("a cooperative grid must fit on the GPU all at once"));
  EXPECT_EQ(counts_.launches, 1);
}

TEST_F(UserKernels, AKernelWithAnInterfaceRunsOnlyWhatItsCallerHasBound) {
  write_scale(folder_, {{"shape =", "interface = [\"items\"]\nshape ="}, {R"(count = "n")", R"(count = "n + items")"}});
  store_scale(1024, "block_x=32 items=8");
  const Library library = open(folder_ / "t.db");
  const UserKernel loaded = library.load(path_);
  EXPECT_THAT([&] { loaded.launch({1024}, nullptr, out_, in_, 1.F); },
              refuses("depends on items, so the kernel must be bound"));
  EXPECT_EQ(counts_.launches, 0);

  const UserKernel best = loaded.bind(loaded.select({1024}).config);
  const UserKernel other = best.bind("items=2");
  EXPECT_EQ(best.value("items"), "8");
  EXPECT_EQ(loaded.bind("items=2").handle(), other.handle());
  EXPECT_EQ(choice(best, 1024), "10 block_x=32 items=8");
  EXPECT_EQ(choice(best, 2000), "30 block_x=32 items=8");
  EXPECT_EQ(choice(best, 1 << 21), "40 block_x=128 items=8");
  EXPECT_EQ(choice(other, 1024), "40 block_x=128 items=2");
  EXPECT_EQ(choice(other, 2000), "40 block_x=128 items=2");
  other.launch({1024}, nullptr, out_, in_, 1.F);
  EXPECT_EQ(stand_in::last_launch().blocks, 4U);

  const int64_t size = 1000;
  std::array<int64_t, 3> counts{};
  EXPECT_EQ(autotune_kernel_counts(loaded.handle(), &size, 1, counts.data(), 3, nullptr),
            AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(autotune_kernel_counts(other.handle(), &size, 1, counts.data(), 3, nullptr), AUTOTUNE_OK);
  EXPECT_THAT(counts, ElementsAre(1002, 1000, 0));
  EXPECT_THAT([&] { static_cast<void>(loaded.bind("block_x=32")); }, refuses("give items one value, as in items=1"));
  EXPECT_THAT([&] { static_cast<void>(loaded.bind("items=3")); }, refuses("3 is not among the values of items"));
  EXPECT_THAT([&] { static_cast<void>(loaded.bind("item=2")); }, refuses("did you mean 'items'?"));
  EXPECT_THAT([&] { static_cast<void>(best.value("block_x")); }, refuses("block_x is not an interface parameter"));
}

TEST_F(UserKernels, TheCountsAreThoseOfTheCallersBuffers) {
  const Library library = open();
  autotune_kernel kernel = library.load(path_).handle();
  const int64_t size = 1000;
  std::array<int64_t, 3> counts{-1, -1, -1};
  EXPECT_EQ(autotune_kernel_counts(kernel, &size, 1, counts.data(), 2, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(autotune_kernel_counts(kernel, &size, 1, counts.data(), 3, nullptr), AUTOTUNE_OK);
  EXPECT_THAT(counts, ElementsAre(1000, 1000, 0));
}

TEST_F(UserKernels, ACallThatDoesNotFitIsRefusedByName) {
  const Library library = open();
  const UserKernel kernel = library.load(path_);
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, out_, in_); },
              refuses("takes 3 arguments from its caller: out, in, factor"));
  EXPECT_THAT(
      [&] {
        kernel.launch({8, 8}, nullptr, out_, in_, 1.F);
      },
      refuses("size_count is 2, but scale has 1 sizes: n"));
  EXPECT_THAT([&] { kernel.launch({-1}, nullptr, out_, in_, 1.F); }, refuses("n is -1"));
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, out_, in_, 1.0); },
              refuses("argument 3 of scale, factor, must be f32"));
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, in_, out_, 1.F); }, refuses("out, must be a pointer to non-const f32"));
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, out_, static_cast<int*>(as_pointer(64)), 1.F); },
              refuses("in, must be a pointer to f32"));
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, out_, as_pointer(0), 1.F); }, refuses("in is NULL"));
  EXPECT_THAT([&] { kernel.launch({8}, nullptr, out_, as_pointer(66), 1.F); }, refuses("in is not aligned to 4 bytes"));
  EXPECT_THAT([&] { kernel.launch({int64_t{1} << 31}, nullptr, out_, in_, 1.F); }, refuses("must fit in its type"));
  EXPECT_THAT([&] { static_cast<void>(library.load("scale")); }, refuses("no open pack holds a kernel 'scale'"));
  EXPECT_EQ(autotune_launch(nullptr, nullptr, 0, nullptr, 0, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(counts_.launches, 0);
}

TEST_F(UserKernels, AnUntunedShapeGetsTheNearestWinnerThatMayServeIt) {
  write_scale(folder_, {{"block_x * items <= 1024", "n % items == 0"}});
  store_scale(1024, "block_x=32 items=8");
  store_scale(1 << 16, "block_x=256 items=2");
  store_scale(2000, "block_x=32 items=1", 2000, 2000);
  const Library library = open(folder_ / "t.db");
  const UserKernel kernel = library.load(path_);
  EXPECT_EQ(choice(kernel, 2000), "10 block_x=32 items=1");
  EXPECT_EQ(choice(kernel, 2008), "30 block_x=32 items=8");
  EXPECT_EQ(choice(kernel, 2002), "30 block_x=256 items=2");
  EXPECT_EQ(choice(kernel, 1 << 20), "30 block_x=256 items=2");
  EXPECT_EQ(choice(kernel, (1 << 20) + 8), "40 block_x=128 items=1");
  EXPECT_EQ(choice(kernel, 2001), "40 block_x=128 items=1");

  EXPECT_THAT(messages_, IsEmpty());
}

TEST_F(UserKernels, AfterAnEditTheLibraryWarnsAndRunsTheDefault) {
  store_scale(1024, "block_x=32 items=8");
  write_file(folder_ / "scale.cu", scale_source + "// Edited.");
  for (const int64_t size : {1024, 2048}) {
    messages_.clear();
    EXPECT_EQ(choice(open(folder_ / "t.db").load(path_), size), "40 block_x=128 items=1");
    EXPECT_THAT(messages_, ElementsAre(HasSubstr("the winner for n=1024 cannot be used, because the source")));
  }
}

TEST_F(UserKernels, OutsideEveryRangeADefaultThatHasFailedIsAnErrorThatNamesTheShape) {
  store_scale(1024, "block_x=32 items=8", 1024, 2048);
  store_failure(13, "block_x=128 items=1");
  const Library library = open(folder_ / "t.db");
  const UserKernel kernel = library.load(path_);
  EXPECT_THAT([&] { kernel.launch({4097}, nullptr, out_, in_, 1.F); },
              testing::ThrowsMessage<Error>(
                  AllOf(HasSubstr("failed at n=13, the edge is wrong"), HasSubstr("--shape n=4097"))));
  kernel.launch({0}, nullptr, out_, in_, 1.F);
  EXPECT_EQ(counts_.launches, 0);
  EXPECT_EQ(choice(kernel, 2048), "30 block_x=32 items=8");
}

TEST_F(UserKernels, APackIsEnoughToLaunch) {
  write_scale(folder_, {{"block_x * items <= 1024", "n % items == 0"}, {"[1, 2, 8]", "[2, 1, 8]"}});
  store_scale(1024, "block_x=32 items=8");
  const Ending ending =
      run(folder_,
          "autotune db pack --kernel scale.toml --db t.db --out pack.db && rm -r scale.* cache && "
          "autotune db check pack.db && autotune query --kernel scale --shape 1024 --db pack.db --gpu H100");
  ASSERT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.out, AllOf(HasSubstr("sound, 1 winner, 3 kernels"), HasSubstr("exact: ")));

  const Variable none("AUTOTUNE_NVRTC", "/no/such/libnvrtc.so");
  const Library library = open(folder_ / "pack.db");
  const UserKernel kernel = library.load("scale");
  EXPECT_EQ(choice(kernel, 1024), "10 block_x=32 items=8");
  EXPECT_EQ(choice(kernel, 4096), "30 block_x=32 items=8");
  EXPECT_EQ(choice(kernel, 4098), "40 block_x=128 items=2");
  EXPECT_EQ(choice(kernel, 4099), "40 block_x=128 items=1");
  EXPECT_THAT([&] { static_cast<void>(library.load("scales")); }, refuses("did you mean 'scale'?"));
  EXPECT_THAT(messages_, IsEmpty());
}

TEST_F(UserKernels, APackFailsItsCheckOnceItsSourceOrManifestIsEdited) {
  ASSERT_EQ(run(folder_, "autotune db pack --kernel scale.toml --arch sm_90a --out pack.db").status, 0);
  const auto check = [&] { return run(folder_, "autotune db check pack.db --kernel scale.toml"); };
  EXPECT_THAT(check().out, HasSubstr("sound"));

  write_scale(folder_, {}, {{"factor * in[i]", "factor + in[i]"}});
  EXPECT_EQ(check().status, 1);
  EXPECT_THAT(check().err, HasSubstr("scale.cu has changed since scale was packed"));

  write_scale(folder_, {{"[1, 2, 8]", "[2, 1, 8]"}});
  EXPECT_THAT(check().err, HasSubstr("scale.toml has changed"));
}

TEST_F(UserKernels, OnePackMayHoldGemmAndSeveralKernels) {
  const Ending ending =
      run(folder_, "autotune db pack --kernel scale.toml --kernel gemm --kernel " + example_kernel("transpose") +
                       " --arch sm_90a --dtype bf16 --layout nn --out pack.db && rm -r cache");
  ASSERT_EQ(ending.status, 0) << ending.err;
  const Variable none("AUTOTUNE_NVRTC", "/no/such/libnvrtc.so");
  const Library library = open(folder_ / "pack.db");
  library.load("scale").launch({77}, nullptr, out_, in_, 1.F);
  library.load("transpose").launch({5, 7}, nullptr, out_, in_);
  EXPECT_EQ(counts_.launches, 2);
  EXPECT_STREQ(library.select(call(3000, 3000, 3000)).template_name, "hopper");
}

TEST_F(UserKernels, TheirCallsAreRecordedBesideGemms) {
  const Variable record("AUTOTUNE_RECORD", folder_ / "calls.csv");
  store_scale(64, "block_x=32 items=1");
  {
    const Library library = open(folder_ / "t.db");
    for (const int64_t size : {500, 64, 500, 7, 500}) library.load(path_).launch({size}, nullptr, out_, in_, 1.F);
    library.gemm(call(8, 8, 8));
  }
  EXPECT_THAT(split(read_file(folder_ / "calls.scale.csv"), " ,\n"), ElementsAre("n", "calls", "500", "3", "7", "1"));
  EXPECT_THAT(read_file(folder_ / "calls.csv"), testing::StartsWith("m,n,k,"));
  EXPECT_THAT(run(folder_, "autotune query --kernel scale.toml --workload calls.csv --arch sm_90").out,
              HasSubstr("scale n=500 on"));
}

TEST_F(UserKernels, ScratchIsClearedAndSymbolsAreFilledBeforeTheLaunches) {
  write_scale(folder_, {{"\n]", R"({ name = "taps", type = "f32", count = "n", access = "constant" },
                                   { name = "sums", type = "f32", count = 3, access = "scratch" },
                                   { name = "count", type = "u32", count = 2, access = "scratch", fill = 0 }])"}});
  std::vector<std::array<uint64_t, 3>> copies;
  uint64_t count_address = 0;
  counts_.on_copy = [&](CUdeviceptr to, CUdeviceptr from, size_t bytes) { copies.push_back({to, from, bytes}); };
  counts_.on_launch = [&](const CUlaunchConfig& /*config*/, void** arguments) {
    EXPECT_EQ(copies.size(), 2U);
    count_address = argument_at<uint64_t>(arguments, 5);
    EXPECT_EQ(count_address - argument_at<uint64_t>(arguments, 4), 256U);
  };
  const Library library = open();
  const UserKernel kernel = library.load(path_);
  const Stream stream = make_stream();
  capture(stream, [&] { kernel.launch({25}, stream.get(), out_, in_, 1.F, as_pointer(0x3000)); });
  EXPECT_THAT(copies,
              ElementsAre(ElementsAre(count_address, 0, 8), ElementsAre(stand_in::symbol_address, 0x3000, 100)));
  EXPECT_THAT([&] { static_cast<void>(kernel.select({26})); },
              refuses("taps has 100 bytes, and the manifest copies 104"));
}

TEST_F(UserKernels, TensorMapsAndClustersReachTheDriver) {
  const Library library = open();
  std::vector<stand_in::EncodedMap> maps;
  counts_.on_tensor_map = [&](const stand_in::EncodedMap& map) { maps.push_back(map); };
  counts_.on_launch = [&](const CUlaunchConfig& config, void** /*arguments*/) {
    ASSERT_EQ(config.numAttrs, 1U);
    EXPECT_THAT(config.attrs[0].value.clusterDim, testing::FieldsAre(1, 2, 1));
  };
  library.load(AUTOTUNE_SOURCE_DIR "/tests/support/hopper_features.toml")
      .launch({64, 96}, nullptr, as_pointer(256), in_);
  EXPECT_THAT(maps, ElementsAre(testing::FieldsAre(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 0x2000, ElementsAre(96, 64),
                                                   ElementsAre(384), ElementsAre(32, 32), CU_TENSOR_MAP_SWIZZLE_NONE)));
}

TEST_F(UserKernels, GemmsTensorMapsAreStacksOfSwizzledMatrices) {
  store("t.db", call(256, 512, 1024), stand_in::Hopper);
  std::vector<stand_in::EncodedMap> maps;
  counts_.on_tensor_map = [&](const stand_in::EncodedMap& map) { maps.push_back(map); };
  open(folder_ / "t.db").gemm(call(256, 512, 1024));
  EXPECT_THAT(maps.at(0),
              testing::FieldsAre(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, uint64_t{1} << 41, ElementsAre(1024, 256, 1),
                                 ElementsAre(2048, 256 * 2048), ElementsAre(64, 128, 1), CU_TENSOR_MAP_SWIZZLE_128B));
}

}  // namespace
}  // namespace autotune::test
