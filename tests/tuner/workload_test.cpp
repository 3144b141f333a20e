// Workload files, and how a run goes through their problems.
#include <fmt/core.h>

#include "cli/arguments/problems.hpp"
#include "cli/results/failures.hpp"
#include "schedule/queue.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"
#include "text/format.hpp"
#include "workload/logged_calls.hpp"
#include "workload/workload_file.hpp"

namespace autotune::test {
namespace {

Workload workload_of(const std::string& arguments) {
  OptionList options;
  add_problem_options(options, Shapes::List);
  options.one("shard", "", "");
  const Flags flags(split(arguments, " "), options, 0);
  Workload workload = read_problems(flags, {}, Shapes::List);
  apply_shard(flags, workload);
  return workload;
}

std::vector<Problem> problems_of(const Workload& workload) {
  std::vector<Problem> problems;
  std::ranges::transform(workload.distinct(), std::back_inserter(problems), &Case::problem);
  return problems;
}

class WorkloadFile : public testing::Test {
 protected:
  Workload parse(const std::string& text, const std::string& flags = "") {
    write_file(folder_ / "w.csv", text);
    return workload_of("--workload " + folder_ / "w.csv" + " " + flags);
  }

  std::vector<std::string> cases(const std::string& text, const std::string& flags = "") {
    std::vector<std::string> names;
    for (const Case& each : parse(text, flags).cases) names.push_back(each.label + ": " + each.name().text());
    return names;
  }

  void expect_refusal(const std::string& text, const std::string& message) {
    EXPECT_THAT([&] { parse(text); }, fails_with(Cause::BadInput, message)) << text.substr(0, 100);
  }

  TemporaryFolder folder_;
};

TEST_F(WorkloadFile, ARowMakesTheProblemsThatTheSameFlagsMake) {
  const std::string header = "m,n,k,dtype,math,layout,batch,epilogue,out_dtype,reads_c,align\n";
  for (const auto& [row, flags] : std::vector<std::pair<std::string, std::string>>{
           {"3,5,7,,,,,,,,", "--shape 3x5x7"},
           {"3 .. 40,8,8,,,,,,,,", "--shape 3..40x8x8"},
           {"8,8,8,f32,tf32,tn,4,,,no,", "--shape 8 --math tf32 --layout tn --batch 4"},
           {"64,64,64,f16,,nt,,bias+gelu,f32,TRUE,\"2,8,4\"",
            "--shape 64 --dtype f16 --layout nt --epilogue bias+gelu --out-dtype f32 --reads-c --align 2,8,4"}}) {
    EXPECT_EQ(problems_of(parse(header + row)), problems_of(workload_of(flags))) << row;
  }
  EXPECT_THAT(cases("m,n,k,dtype,align_b\n64,64,3,bf16,4"), ElementsAre(": bf16 64x64x3 nn align 2,4,16"));
}

TEST_F(WorkloadFile, EmptyCellsAndMissingColumnsTakeTheFlags) {
  const std::string text = "m,n,k,dtype,math,reads_c\n8,8,8,,,\n8,8,8,f32,,0\n16,8,8,f32,fma\n";
  EXPECT_THAT(cases(text, "--dtype bf16 --math tf32 --layout nt --reads-c"),
              ElementsAre(": bf16 8x8x8 nt reads-c", ": f32 tf32 8x8x8 nt", ": f32 fma 16x8x8 nt reads-c"));
  EXPECT_THAT(cases("m,n,k\n8,8,8"), ElementsAre(": f32 fma 8x8x8 nn", ": f32 split 8x8x8 nn"));
}

TEST_F(WorkloadFile, ScalesWeightsGatesAndGroupsImplyTheirTypesLayoutsAndOperation) {
  const std::string header = "m,n,k,scaling,weights,epilogue,groups,along,dtype\n";
  std::string file = header;
  std::vector<std::string> names;
  for (const auto& [row, flags, name] : std::vector<std::array<std::string, 3>>{
           {"tensor", "--scaling tensor", "e4m3 64x64x64 nt"},
           {"block", "--scaling block", "e4m3 block 64x64x64 nt"},
           {"1x128+row", "--scaling 1x128+row", "e4m3 1x128+row 64x64x64 nt"},
           {",int4", "--weights int4", "bf16 int4+g128+bf16 64x64x64 nt"},
           {",int4+g64+zeros,,,,f16", "--weights int4+g64+zeros --dtype f16", "f16 int4+g64+f16+zeros 64x64x64 nt"},
           {",,swiglu", "--epilogue swiglu", "bf16 64x64x64 nt swiglu"},
           {",,,8", "--kernel grouped --groups 8", "bf16 64x64x64 nt groups 8"},
           {",mxfp4,,1", "--groups 1 --weights mxfp4", "bf16 mxfp4 64x64x64 nt groups 1"},
           {",,,8,k", "--groups 8 --along k", "bf16 64x64x64 tn groups 8 along k"}}) {
    EXPECT_EQ(problems_of(parse(header + "64,64,64," + row)), problems_of(workload_of("--shape 64 " + flags))) << row;
    file += "64,64,64," + row + "\n";
    names.push_back(": " + name);
  }
  EXPECT_EQ(cases(file), names);
  for (const Case& each : parse(file).cases) EXPECT_EQ(each.operation->name(), each.problem().operation);
  EXPECT_THAT([&] { parse(file, "--kernel gemm"); }, fails_with(Cause::BadInput, "leave out --kernel"));

  for (const auto& each : std::vector<std::pair<std::string, std::string>>{
           {"--kernel grouped", "--groups is missing"},
           {"--groups 2 --batch 2", "--batch has no use with grouped"},
           {"--groups 2 --dtype f32", "need f16, bf16 or e4m3"},
           {"--scaling row --dtype bf16", "--scaling applies only to --dtype e4m3"},
           {"--scaling row --weights int4", "give only one of"},
           {"--weights int4+g16", "need g32, g64 or g128"},
           {"--weights int4 --layout nn", "layout nt"},
           {"--weights int4 --epilogue row_bias", "row_bias is for column-major"}})
    EXPECT_THAT([&] { workload_of("--shape 64 " + each.first); }, fails_with(Cause::BadInput, each.second));
}

TEST_F(WorkloadFile, OneFileHoldsAProgramsCallsWithAndWithoutScales) {
  const std::vector<Problem> problems = problems_of(parse("m,n,k,dtype,scaling\n8,8,8,f16\n8,8,8,,block\n8,8,8,e4m3"));
  LoggedCalls calls;
  for (const Problem& problem : problems) calls.products.push_back({.problem = problem, .calls = 1});
  EXPECT_EQ(problems_of(parse(unmeasured_workload(calls, "fma"))), problems);
}

TEST_F(WorkloadFile, TunableOpsCallsAreTurnedRowMajor) {
  EXPECT_THAT(
      cases("Validator,PT_VERSION,2.11.0\n"
            "GemmTunableOp_BFloat16_TN,tn_4096_16_1024_ld_1024_1028_4096,Default,0.021\n"
            "GemmAndBiasTunableOp_Half_NN,nn_50257_8_64_ld_50257_64_50257\n"
            "GemmTunableOp_c10::complex<double>_TN,cn_8_8_8_ld_8_8_8\nGemmTunableOp_Half_NN,nn_8_0_8_ld_8_8_8\n"
            "GemmStridedBatchedTunableOp_tf32_NT,nt_64_128_32_B_12_ld_64_128_64\n"
            "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_64_32_16_ld_16_16_64_rw_0_bias_None\n"
            "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_64_32_16_ld_16_16_64_rw_1_bias_None\n"
            "GemmTunableOp_float_NN,nn_24_8_16,1219,1.26\n",
            "--math split"),
      ElementsAre(": bf16 16x4096x1024 nt align 8,16,16", ": f16 8x50257x64 nn bias align 16,2,2",
                  ": c128 split 8x8x8 nt", ": f32 tf32 128x64x32 tn batch 12", ": e4m3 32x64x16 nt",
                  ": e4m3 row 32x64x16 nt", ": f32 split 8x24x16 nn"));
  EXPECT_THAT(cases("My model\r\n\r\n\"GEMMTUNABLEOP_HALF_TN\"; TN_64_8_32;;\r\n"), ElementsAre(": f16 8x64x32 nt"));
  expect_refusal("Validator,PT_VERSION,2\nGemmTunableOp_Half_TN,tn_64_8",
                 "w.csv:2: it is not a row of PyTorch's TunableOp");
  expect_refusal("GemmTunableOp_Float8_e5m2_NN,nn_8_8_8", "no product that autotune can run");
}

TEST_F(WorkloadFile, HowItWasSavedMakesNoDifference) {
  for (const char* text : {
           "label,m,n,k,dtype\nup proj,8,16,32,bf16\n",
           "\xEF\xBB\xBFlabel,m,n,k,dtype\r\nup proj,8,16,32,bf16\r\n",
           "label,m,n,k,dtype\rup proj,8,16,32,bf16",
           "sep=;\nlabel;m;n;k;dtype;\nup proj;8;16;32;bf16;\n;;;;;\n",
           "label\tm\tn\tk\tdtype\nup proj\t8\t16\t32\tbf16\n",
           "\"label\", \"m\",\"n\",\"k\",\"dtype\"\n\"up proj\" , 8 , \"16\",32,\"bf16\"\n",
           "Our 7\" model, second try\n\nK,DType,N,Out dtype,M,Label\n\n32,BF16,16,,8,up proj\n\n",
           ",label,m,n,k,dtype,_count\n# off,1,1,1\n0,up proj,8,16,32,bf16,12\n,label,m,n,k,dtype,_count\n",
       }) {
    EXPECT_THAT(cases(text), ElementsAre("up proj: bf16 8x16x32 nn")) << text;
  }
}

TEST_F(WorkloadFile, TypesMayBeSpelledAsOtherToolsDo) {
  for (const auto& [spelling, type] :
       std::vector<std::pair<std::string, std::string>>{{"bfloat16", "bf16"},
                                                        {"COMPLEX*16", "c128"},
                                                        {"torch.float16", "f16"},
                                                        {"FP16", "f16"},
                                                        {"c10::BFloat16", "bf16"},
                                                        {"np.float32", "f32"},
                                                        {"CUDA_R_16F", "f16"},
                                                        {"torch.float8_e4m3fn", "e4m3"}}) {
    const std::vector<std::string> clean = cases("m,n,k,dtype\n8,512,1024," + type);
    EXPECT_EQ(cases("M,N,K,dtype\n8,512,1024," + spelling), clean) << spelling;
    EXPECT_EQ(cases("m,n,k\n8,512,1024", "--dtype " + spelling), clean) << spelling;
  }
  expect_refusal("m,n,k,dtype\n8,8,8,torch.float8_e5m2", "w.csv:2: unknown dtype 'torch.float8_e5m2'");
}

TEST_F(WorkloadFile, TheBatchMayBeCalledB) {
  EXPECT_EQ(cases("B,M,N,K\n4, 8, 512, 1024\nB,M,N,K\n"), cases("m,n,k,batch\n8,512,1024,4"));
  expect_refusal("b,m,n,k,batch\n4,8,8,8,4", "w.csv:1: there are two columns 'batch'");
}

TEST_F(WorkloadFile, AWholeNumberMayHaveADecimalMarkOrAnExponentUnlessThatIsAmbiguous) {
  const std::string header = "m;n;k;batch;reads_c;align_a;calls\n";
  const std::string row = header + "1.6E+01;4096.000;1e3;2,0;1.0;4.00;1.23E+06";
  EXPECT_EQ(cases(row), cases(header + "16;4096;1000;2;1;4"));
  EXPECT_EQ(parse(row).cases[0].calls, 1'230'000);
  for (const std::string size : {"1.000", "4,096", "16.5", "4.10E+03", "1.65E+01", "1e-1", "1e99", "1e", "-8.0"})
    expect_refusal(fmt::format("{}8;{};8", header, size), fmt::format("w.csv:2: n is '{}'", size));
}

TEST_F(WorkloadFile, QuotesInALabelAreKept) {
  EXPECT_THAT(
      cases("label,m,n,k\n\"the \"\"up\"\" layer, 2\",8,8,8\n7\" model,8,8,8\n\"two\n# lines\",8,8,8", "--dtype f16"),
      ElementsAre("the \"up\" layer, 2: f16 8x8x8 nn", "7\" model: f16 8x8x8 nn", "two # lines: f16 8x8x8 nn"));
}

TEST_F(WorkloadFile, AnUnknownColumnGetsANoteUnlessItMayDescribeTheProblem) {
  write_file(folder_ / "w.csv",
             "label,m,n,k,dtype,calls,remarks,Time (us),layer,label_source\n"
             "up,1.6E+01,4096,4096,torch.float16,1200.0,seen in production,3.5,2,me\n");
  write_file(folder_ / "clean.csv", "label,m,n,k,dtype,calls\nup,16,4096,4096,f16,1200\n");
  const Ending ending = run(folder_, "autotune query --arch sm_90a --json --workload w.csv");
  EXPECT_EQ(ending.status, 0);
  EXPECT_THAT(ending.err,
              HasSubstr("w.csv: ignoring the unknown columns 'remarks', 'Time (us)', 'layer', 'label_source'"));
  EXPECT_EQ(ending.out, run(folder_, "autotune query --arch sm_90a --json --workload clean.csv").out);
  for (const auto& [column, advice] :
       std::vector<std::pair<std::string, std::string>>{{"dtpye", "did you mean 'dtype'?"},
                                                        {"input dtype", "did you mean 'dtype'?"},
                                                        {"batch_size", "did you mean 'batch'?"},
                                                        {"epilog", "did you mean 'epilogue'?"},
                                                        {"precision", "in one column, dtype"},
                                                        {"bias", "in the column epilogue"},
                                                        {"compute_type", "in the column math"},
                                                        {"dtype,dtype_out", "meant to change 'dtype'"},
                                                        {"layout,b_layout", "meant to change 'layout'"},
                                                        {"beta", "in the column reads_c"}}) {
    expect_refusal("m,n,k," + column + "\n8,8,8,1", advice);
  }
}

TEST_F(WorkloadFile, UnknownColumnsMayShareAName) {
  EXPECT_EQ(cases("note,m,n,k,note\na,8,8,8,b"), cases("m,n,k\n8,8,8"));
}

TEST_F(WorkloadFile, TransposesAsFlagsGetAdviceOnColumnMajorLists) {
  for (const std::string flags : {"a_t,b_t", "TransA,TransB", "transpose_b"})
    expect_refusal("m,n,k," + flags + "\n512,8,1024,true",
                   "For a column-major list, as BLAS and cuBLAS calls are, exchange m and n");
}

TEST_F(WorkloadFile, AFaultIsNamedWithItsLine) {
  expect_refusal("m,n,k\n#DIV/0!,8,8\n8,8,8\n", "w.csv:2: m is '#DIV/0!'");
  expect_refusal("title\r\n\r\nm,n,k\r\n# note\r\n8,0,8\r\n", "w.csv:5: n is '0'");
  expect_refusal("m;n;k\n8;8;2.048", "w.csv:2: k is '2.048'");
  expect_refusal("m,n,k,calls\n8,8,8,1.5", "w.csv:2: calls is '1.5'");
  expect_refusal("m,n,k\n1,024,512", "w.csv:2: n is '024', which starts with a zero");
  expect_refusal("m,n,k\n9..8,8,8", "w.csv:2: m is '9..8'; a range starts with its smaller end");
  expect_refusal("m,n,k\n8,1..8,8", "w.csv:2: n is '1..8'; only m may be a range");
  expect_refusal("m,n,k\n8,8", "w.csv:2: k is missing");
  expect_refusal("m,n,k,align\n8,8,8,4,4,4", "w.csv:2: it has 6 cells");
  expect_refusal("m,n,k,align_c\n8,8,8,2", "w.csv:2: align gives C only 2 bytes");
  expect_refusal("m,n,k,dtype,math\n8,8,8,f16,split", "w.csv:2: math applies only to dtype f32");
  expect_refusal("m,n,k,reads_c\n8,8,8,0.5", "w.csv:2: unknown reads_c '0.5'");
  expect_refusal("m,n,k\n4294967296,4294967296,1", "w.csv:2: a matrix, with its batches, would take 1 TiB");
  expect_refusal("m,n,k,label\n8,8,8,\"open\n8,8,8,\"next\"", "w.csv:2: a quote is not closed");
  expect_refusal("m,n,k,label\n8,8,8,\"two\nlines\"\n0,8,8", "w.csv:4: m is '0'");
  expect_refusal("label,m,n,k\na,8,8,8\nTotal,8,8,8", "w.csv:3: a row of totals");
  expect_refusal("m,n,k,layuot\n8,8,8,nt", "w.csv:1: unknown column 'layuot'; did you mean 'layout'?");
  expect_refusal("m,n,k,M\n8,8,8,8", "w.csv:1: there are two columns 'm'");
  expect_refusal("m,n,k,align,align_a\n8,8,8", "w.csv:1: keep only one of the columns");
  expect_refusal("8,8,8\n", "w.csv: it has no header");
  expect_refusal("m,n,k\n", "w.csv: it has no rows");
  expect_refusal(std::string("\xFF\xFEm\0,\0n\0", 8), "w.csv: it is not UTF-8");
  expect_refusal("m,n,k\n" + std::string(4 << 20, '\n'), "w.csv: it is larger than 4.0 MiB");
}

TEST_F(WorkloadFile, AProblemIsWorkedOnOnceAndListedOnceUnderEachLabel) {
  const Workload workload = parse("label,m,n,k\na,8,8,8\na,8,8,8\nb,8,8,8\nb,16,8,8", "--dtype f16");
  EXPECT_THAT(workload.cases, ElementsAre(testing::Field(&Case::line, 2), testing::Field(&Case::line, 4),
                                          testing::Field(&Case::line, 5)));
  std::vector<int64_t> seen;
  for_each_problem(workload, {}, [&](const Case& problem) { seen.push_back(problem.sizes[0]); });
  EXPECT_THAT(seen, ElementsAre(8, 16));
}

TEST_F(WorkloadFile, OnlyAnInterruptionOrALostGpuStopsTheRest) {
  const Workload workload = parse("m,n,k\n1,8,8\n2,8,8\n3,8,8", "--dtype f16");
  int calls = 0;
  const auto fail_second = [&](Cause cause) {
    calls = 0;
    return for_each_problem(workload, {}, [&](const Case& /*problem*/) {
      if (++calls == 2) throw Failure(cause, "why");
    });
  };
  const std::vector<FailedCase> failed = fail_second(Cause::OutOfMemory);
  EXPECT_EQ(calls, 3);
  ASSERT_EQ(failed.size(), 1U);
  EXPECT_EQ(failed[0].asked.line, 3U);
  EXPECT_STREQ(failed[0].failure.what(), "why");
  for (const Cause cause : {Cause::Interrupted, Cause::NoGpu}) {
    EXPECT_THAT([&] { fail_second(cause); }, fails_with(cause, "why"));
    EXPECT_EQ(calls, 2);
  }
}

TEST_F(WorkloadFile, AMathThatNobodyChoseMayHaveNoConfigIfTheOtherHas) {
  std::vector<std::string> failed;
  for (const FailedCase& each :
       for_each_problem(parse("m,n,k,math\n1,8,8,\n2,8,8,fma\n3,8,8,"), {}, [](const Case& asked) {
         if (asked.name().type == "f32 fma" || asked.sizes[0] == 3) throw Failure(Cause::BadInput, "no valid config");
       })) {
    failed.push_back(fmt::format("{} {}", each.asked.line, each.asked.name().type));
  }
  EXPECT_THAT(failed, ElementsAre("3 f32 fma", "4 f32 fma", "4 f32 split"));
}

TEST_F(WorkloadFile, ARangeIsALadderWithRungsForEachAlignment) {
  const auto rungs = [&](const std::string& range, const std::string& layout) {
    std::vector<int64_t> sizes;
    for (const Case& each : parse("m,n,k\n" + range + ",64,64", "--dtype bf16 --layout " + layout).cases)
      sizes.push_back(each.sizes[0]);
    return sizes;
  };
  EXPECT_THAT(rungs("1..512", "nt"),
              ElementsAre(1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512));
  EXPECT_THAT(rungs("100..300", "nt"), ElementsAre(100, 128, 192, 256, 300));
  EXPECT_THAT(rungs("7..7", "nt"), ElementsAre(7));
  EXPECT_THAT(rungs("32..64", "tn"), ElementsAre(32, 33, 34, 36, 48, 64));
}

TEST_F(WorkloadFile, ShardsCoverEachProblemOnceWhateverTheOrderOfTheRows) {
  const std::string text = "label,m,n,k\na,1..16,8,8\nb,4,8,8\nb,5,5,5\n";
  for (const int first : {0, 1}) {
    std::vector<std::string> together;
    for (int shard = first; shard < first + 4; ++shard) {
      const std::string flag = fmt::format("--shard {}/4", shard);
      const std::vector<std::string> part = cases(text, flag);
      EXPECT_THAT(cases("label,m,n,k\nb,5,5,5\nb,4,8,8\na,1..16,8,8\n", flag),
                  testing::UnorderedElementsAreArray(part));
      EXPECT_THAT(problems_of(parse(text, flag)).size(), testing::AnyOf(4U, 6U));
      together.insert(together.end(), part.begin(), part.end());
    }
    EXPECT_THAT(together, testing::UnorderedElementsAreArray(cases(text)));
  }
}

TEST(Queue, SharesWhatIsLeftOfTheTimeAndTakesBackALostGpusProblem) {
  ProblemQueue queue(6, 2);
  EXPECT_EQ(queue.share_of(Seconds(30)), Seconds(10));
  EXPECT_EQ(queue.take(), 0U);
  queue.finish(std::nullopt);
  EXPECT_EQ(queue.time_left(), std::nullopt);
  EXPECT_EQ(queue.take(), 1U);
  queue.finish(Seconds(4));
  EXPECT_EQ(queue.time_left(), Seconds(8));
  queue.give_back(queue.take().value());
  queue.lose_gpu();
  EXPECT_EQ(queue.time_left(), Seconds(16));
  EXPECT_EQ(queue.take(), 2U);
  EXPECT_EQ(queue.share_of(Seconds(-1)), Seconds(0));
}

}  // namespace
}  // namespace autotune::test
