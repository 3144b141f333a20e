// `autotune init`.
#include <nlohmann/json.hpp>

#include "support/manifests.hpp"

namespace autotune::test {
namespace {

class Init : public testing::Test {
 protected:
  /// Returns the manifest, which must compile unless `compiles` is false.
  std::string manifest_for(const std::string& source, const std::string& flags = "", bool compiles = true) {
    write_file(folder_ / "k.cu", source);
    std::filesystem::remove(folder_ / "k.toml");
    const Ending ending = run(folder_, "autotune init k.cu --json " + flags);
    EXPECT_EQ(ending.status, 0) << ending.err;
    const auto report = nlohmann::json::parse(ending.out);
    EXPECT_EQ(report["compiles"], compiles) << report["message"];
    unknown_ = report["unknown"];
    return read_file(folder_ / "k.toml");
  }

  TemporaryFolder folder_;
  std::vector<std::string> unknown_;
};

TEST_F(Init, ItsManifestCompilesAndReplacesNothing) {
  write_file(folder_ / "my axpy.cu", R"cu(#include <stdint.h>
// __global__ void old(int a);
namespace mine {
template <class T, int Width = 2>
__global__ void __launch_bounds__(1024) axpy(T* __restrict__ y, const unsigned char x[], double a, size_t rows, int32_t cols) {
  y[Width] = a * x[rows + cols];
}
}
)cu");
  const Ending ending = run(folder_,
                            "autotune init 'my axpy.cu' && autotune compile --kernel 'my axpy.toml' --shape "
                            "rows=9,cols=5 --arch sm_80 --trials 1");
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_THAT(ending.err, HasSubstr("Not worked out: the template's type T"));
  const std::string before = read_file(folder_ / "my axpy.toml");
  EXPECT_THAT(before, AllOf(HasSubstr(R"({ name = "x", type = "u8", count = "rows * cols", access = "read" })"),
                            HasSubstr(R"({ name = "a", type = "f64", sample = 1 })"),
                            HasSubstr("mine::axpy<float, width>"), HasSubstr("width = [2, ")));
  EXPECT_EQ(run(folder_, "autotune init 'my axpy.cu'").status, 2);
  EXPECT_EQ(read_file(folder_ / "my axpy.toml"), before);
}

TEST_F(Init, ItFollowsTheLaunchsBlockThroughAVariable) {
  const std::string text = manifest_for(R"cu(#define GROUP 64
__global__ void fill(float* y) { y[blockIdx.x * GROUP + threadIdx.x] = 1; }
#ifdef WITH_MAIN
int main() { dim3 shape(GROUP); fill<<<1, shape>>>(nullptr); }
#endif
)cu");
  EXPECT_THAT(text, AllOf(HasSubstr("GROUP = [64, "), HasSubstr(R"(block = ["GROUP"])")));
}

TEST_F(Init, ItFindsTheSourcesOwnParameters) {
  const std::string text = manifest_for(R"cu(#ifndef block_size_x
#define block_size_x 64
#endif
#ifndef repeats
#define repeats 1
#endif
#ifndef unused
#define unused 1
#endif
#define RADIUS 3
constexpr int TILE = 8;
__device__ int step() { return TILE * RADIUS; }
__global__ void k(float* y, int n) {
#if METHOD == 2 || METHOD == 5
  y[0] = 0;
#endif
  y[blockIdx.x * block_size_x + step() * per_thread] = n / repeats;
})cu");
  EXPECT_THAT(text, AllOf(HasSubstr("\nblock_size_x = [64, 128, "), HasSubstr("\nTILE = [8, 4, 16]"),
                          HasSubstr("\nMETHOD = [0, 2, 5]"), HasSubstr("\nper_thread = [1, 2, 4]"),
                          HasSubstr("\nrepeats = [1, 2, 4]"), HasSubstr("parameters too: RADIUS"),
                          HasSubstr(R"(block = ["block_size_x"])"), Not(HasSubstr("unused"))));
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("the values of per_thread")));
}

TEST_F(Init, ATemplateGetsTheArgumentsOfItsInstances) {
  const std::string source = R"cu(__global__ void first(int* x) {}
template <class T, int Rows> __global__ void second(T* y) { y[Rows] = 0; }
template __global__ void second<double, 16>(double*);
template __global__ void second<double, 48>(double*);)cu";
  EXPECT_THAT(manifest_for(source, "--entry second"),
              AllOf(HasSubstr("second<double, rows>"), HasSubstr("rows = [16, 48]"), HasSubstr(R"(type = "f64")")));
  EXPECT_THAT(run(folder_, "autotune init k.cu --entry secnod --out other.toml").err,
              HasSubstr("did you mean 'second'?"));
}

TEST_F(Init, ItWritesEveryKindOfArgument) {
  const std::string text = manifest_for(R"cu(typedef double real;
struct Point { float x, y; __device__ float sum() const { return x + y; } };
struct Grid { real* y; const Point* points; int n; float3 spacing; short flags[2]; };
__constant__ float taps[2][3];
__global__ void k(Grid g, float4* p, cudaTextureObject_t t) { p[0].x = tex1Dfetch<int>(t, g.n) * taps[0][1] * g.points->x; })cu");
  for (const char* line :
       {R"({ name = "g", type = "struct", size = 40, fields = [)",
        R"("y", at = 0, type = "f64", count = "n", access = "readwrite")",
        R"("points", at = 8, type = "f32", count = "2 * n", align = 8, access = "read")",
        R"("spacing_z", at = 28, type = "f32", sample = 1)", R"("flags", at = 32, type = "i16", sample = [1, 1])",
        R"("p", type = "f32", count = "4 * n", align = 16)", R"("t", type = "i32", count = "n", access = "texture")",
        R"("taps", type = "f32", count = "6", access = "constant")"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  EXPECT_THAT(unknown_, IsEmpty());
}

TEST_F(Init, ItSaysWhatItCouldNotWorkOut) {
  const std::string text =
      manifest_for("__global__ void k(Cell* cells, Options options) { extern __shared__ int s[]; }", "", false);
  EXPECT_THAT(text, AllOf(HasSubstr(R"({ name = "options", type = "?" })"), Not(HasSubstr("f32"))));
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("the element size of 'cells'"),
                                    HasSubstr("'options', which is `Options`"), HasSubstr("shared_bytes")));
}

TEST_F(Init, TheBuildsMacrosAreOptionsAndNeverParameters) {
  const std::string source = R"cu(#ifdef ON_GPU
#ifndef TILE
#define TILE 4
#endif
__global__ void k(int* y) { y[TILE] = int START; }
#endif
)cu";
  EXPECT_THAT(manifest_for(source, "", false), Not(HasSubstr("\nk = ")));
  EXPECT_THAT(unknown_, testing::Contains(HasSubstr("an #if leaves out k without ON_GPU")));
  EXPECT_THAT(manifest_for(source, "--option=-DON_GPU --option=-DTILE=8 '--option=-DSTART={1}'"),
              AllOf(HasSubstr(R"(options = ["-DON_GPU", "-DTILE=8", "-DSTART={{1}}"])"), Not(HasSubstr("\nTILE = "))));
  EXPECT_THAT(manifest_for("__device__ int f() { return helper(1); }\n__global__ void k(int* y) {}", "", false),
              Not(HasSubstr("helper = ")));
}

TEST_F(Init, AnUndefinedNameIsAParameterOnlyIfItMayBeANumber) {
  const std::string text = manifest_for(R"cu(#define FIRST ROWS
#define SECOND COLS
extern Stream* log_stream;
__global__ void k(int* y, Cell* cells) { y[FIRST + SECOND] = sizeof(Node*); }
)cu",
                                        "", false);
  EXPECT_THAT(text, AllOf(HasSubstr("\nROWS = "), HasSubstr("\nCOLS = ")));
  for (const std::string type : {"Stream", "Cell", "Node"}) EXPECT_THAT(text, Not(HasSubstr("\n" + type + " = ")));
}

TEST_F(Init, BranchesThatOpenTheSameScopeCountOnce) {
  EXPECT_THAT(manifest_for(R"cu(namespace first {
__device__ void f(int n) {
#if __CUDA_ARCH__ > 800
  if (n > 0) {
#else
  if (n > 1) {
#endif
  }
}
}
namespace second { __global__ void k(float* y) {} }
)cu"),
              HasSubstr(R"(entry = "second::k")"));
}

TEST_F(Init, TheCompilerTellsTheTypesThatTheTextDoesNot) {
  const std::string text = manifest_for(R"cu(template <class T> struct Pair { T re, im; };
struct Tag { char tag; };
template <class T, int N> class View : Tag { const T* data; long extents[N]; };
template <class T> struct Identity {};
typedef int label_t;
template <class T, class Index, label_t Rank>
__global__ void k(Pair<T>* y, View<T, Rank + 1> x, Identity<T> f, Index n) { y[n * STRIDE].re = 1; }
)cu");
  for (const char* line :
       {R"("y", type = "f32", count = "2 * n", align = 8, access = "readwrite")", R"("x", type = "struct", size = 32)",
        R"("data", at = 8, type = "f32", count = "n", access = "read")",
        R"("extents", at = 16, type = "i64", sample = [1, 1])", R"("f", type = "struct", bytes = "00")",
        R"(entry = "k<float, int, rank>")", "STRIDE = [1, "}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  EXPECT_THAT(manifest_for("union U { int a; float b; };\n__global__ void k(int* y, U u) { *y = u.a; }", "", false),
              HasSubstr(R"({ name = "u", type = "?" })"));
}

TEST_F(Init, AStructHasTheCompilersLayoutWhateverItsTextSuggests) {
  const std::string source = R"cu(struct Guarded {
  float* y;
#ifdef DEBUG
  int verbose;
#endif
  int n;
};
struct Aligned { int n; alignas(4) float dt; float* y; };
namespace u { struct S { int n; float x; float* y; }; }
namespace v { struct S { float x; int n; double* y; }; __global__ void named(S s) { s.y[s.n] = s.x; } }
__global__ void guarded(Guarded g) { g.y[g.n] = 1; }
__global__ void aligned(Aligned a) { a.y[a.n] = a.dt; }
)cu";
  EXPECT_THAT(manifest_for(source, "--entry guarded"), AllOf(HasSubstr(R"("n", at = 8,)"), Not(HasSubstr("verbose"))));
  EXPECT_THAT(manifest_for(source, "--entry aligned"), HasSubstr(R"("dt", at = 4, type = "f32")"));
  EXPECT_THAT(manifest_for(source, "--entry named"),
              AllOf(HasSubstr(R"("n", at = 4, type = "i32")"), HasSubstr(R"("y", at = 8, type = "f64")")));
}

TEST_F(Init, TypesAndLengthsFollowTheBuildsMacros) {
  const std::string source = R"cu(#ifndef REAL
#define REAL float
#endif
#ifndef TAPS
#define TAPS 4
#endif
struct Tap { int shift, weight; };
__constant__ REAL weights[TAPS];
__constant__ Tap taps[TAPS + 1];
template <class T> __global__ void k(T* y, REAL a) { y[taps[0].shift] = a * weights[threadIdx.x]; }
template __global__ void k<REAL>(REAL*, REAL);
)cu";
  EXPECT_THAT(manifest_for(source, "--option=-DREAL=double --option=-DTAPS=16"),
              AllOf(HasSubstr("k<double>"), HasSubstr(R"("a", type = "f64")"),
                    HasSubstr(R"("weights", type = "f64", count = "16")"),
                    HasSubstr(R"("taps", type = "i32", count = "2 * 17")")));
  EXPECT_THAT(unknown_, IsEmpty());
}

TEST_F(Init, ATemplatesTypeIsOneThatTheSourceUsesAndOthersAreNamed) {
  const std::string source = R"cu(namespace cpu { struct Op { static constexpr int by = 1; }; }
namespace gpu {
struct Op { static constexpr int by = 2; };
template <class O> __global__ void scoped(float* y) { *y = O::by; }
template __global__ void scoped<Op>(float*);
}
template <class T = float> __global__ void defaulted(T* y) { *y = 1; }
template __global__ void defaulted<double>(double*);
template <class T> __global__ void twice(T* y) { *y = 1; }
#ifdef SINGLE
template __global__ void twice<float>(float*);
#else
template __global__ void twice<double>(double*);
#endif
template <class T> __global__ void deduced(T* y) { *y = 1; }
template <class T = float> __device__ void* find(T* y) { return (void*)deduced<T>; }
namespace f32 { __global__ void z(float* y) {} }
namespace f64 { __global__ void z(double* y) {} }
)cu";
  EXPECT_THAT(manifest_for(source, "--entry scoped"), HasSubstr("gpu::scoped<gpu::Op>"));
  EXPECT_THAT(manifest_for(source, "--entry defaulted"), HasSubstr("defaulted<double>"));
  EXPECT_THAT(unknown_, IsEmpty());
  manifest_for(source, "--entry twice");
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("the source has float and double")));
  EXPECT_THAT(manifest_for(source, "--entry twice --option=-DSINGLE"), HasSubstr("twice<float>"));
  EXPECT_THAT(unknown_, IsEmpty());
  manifest_for(source, "--entry deduced");
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("take it to be float")));
  manifest_for(source, "--entry z");
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("f32::z or f64::z")));
}

TEST_F(Init, TheEntryMayGiveTemplateArguments) {
  const std::string source = R"cu(struct Scale { double by; };
template <class Op, int Tile> __global__ void k(double* y, Op op) { y[Tile] *= op.by; }
)cu";
  EXPECT_THAT(manifest_for(source, "--entry 'k<Scale>'"),
              AllOf(HasSubstr(R"(entry = "k<Scale, tile>")"), HasSubstr(R"("by", at = 0, type = "f64")")));
  EXPECT_THAT(run(folder_, "autotune init k.cu --out more.toml --entry 'k<Scale, 1, 2>'").err,
              HasSubstr("but k takes 2"));
  EXPECT_THAT(run(folder_, "autotune init k.cu --out more.toml --entry 'k<,2>'").err, HasSubstr("an empty template"));
  EXPECT_THAT(manifest_for(source, "--entry 'k<Missing>'", false), Not(HasSubstr("\nMissing = ")));
}

TEST_F(Init, TemplateArgumentsAreFollowedThroughTheTemplatesThatPassThemOn) {
  const std::string text = manifest_for(R"cu(namespace mine {
struct RowMajor { static __device__ int at(int i) { return i; } };
enum class Mode : char { Add, Subtract };
using label = unsigned short;
template <class T, class Layout, int Width, Mode mode>
__global__ void k(T* y) { y[Layout::at(Width)] <<= int(mode); }
template <class Layout, class T> struct Launcher { void start(T* y); };
template <class Layout, class T> void Launcher<Layout, T>::start(T* y) { k<T, Layout, 6, Mode::Add><<<1, 1>>>(y); }
template <class U> void run(U* y) { Launcher<RowMajor, U>().start(y); }
template void run<label>(label*);
}
)cu");
  EXPECT_THAT(text, AllOf(HasSubstr(R"(entry = "mine::k<unsigned short, mine::RowMajor, width, mine::Mode::Add>")"),
                          HasSubstr("width = [6, ")));
}

TEST_F(Init, ATemplateMayTakeAFunctionAndAnEmptyPack) {
  EXPECT_THAT(manifest_for(R"cu(__device__ float twice(float x) { return 2 * x; }
template <float (*f)(float), class... More> __global__ void k(float* y, More... more) { *y = (f(*y) + ... + *more); }
template <float (*g)(float)> void run(float* y) { k<g><<<1, 1>>>(y); }
template void run<twice>(float*);
)cu"),
              AllOf(HasSubstr(R"(entry = "k<twice>")"), Not(HasSubstr(R"("more")"))));
}

TEST_F(Init, AGuessedTypeIsIntIfFloatDoesNotCompile) {
  EXPECT_THAT(manifest_for("template <class T, class = decltype(T() << 1)> __global__ void k(T* y) {}"),
              HasSubstr("k<int>"));
  EXPECT_THAT(manifest_for("template <class T> __global__ void k(T* y) { y->run(); }", "", false),
              HasSubstr("k<float>"));
}

TEST_F(Init, OnlyTheSwitchesOfCodeThatTheKernelUsesAreParameters) {
  const std::string text = manifest_for(R"cu(#define SUPPORTS(name) __has_cpp_attribute(name)
#ifndef LOG_LEVEL
#define LOG_LEVEL 2
#endif
inline auto scale(int x) -> int {
  if (x > 0) { return LOG_LEVEL; }
  return 0;
}
__global__ void k(int* y, int scale) {
  if (scale > 0) { *y = scale; }
#if SUPPORTS(likely) && FAST
  ++*y;
#endif
}
)cu");
  EXPECT_THAT(text, AllOf(HasSubstr("\nFAST = "), Not(HasSubstr("\nlikely = ")), Not(HasSubstr("\nSUPPORTS = ")),
                          Not(HasSubstr("\nLOG_LEVEL = "))));
}

TEST_F(Init, ANameThatOnlyNvrtcLacksIsNoParameter) {
  EXPECT_THAT(
      manifest_for("#include <stdio.h>\nconstexpr int end = EOF;\n__global__ void k(int* y) { *y = end + WIDTH; }"),
      AllOf(HasSubstr("\nWIDTH = "), Not(HasSubstr("\nEOF = "))));
}

TEST_F(Init, ItSaysThatALayeredTextureCannotBeDescribed) {
  manifest_for("__global__ void k(float* y, cudaTextureObject_t t) { *y = tex2DLayered<float>(t, 0, 0, 1); }", "",
               false);
  EXPECT_THAT(unknown_, ElementsAre(HasSubstr("cannot describe one for tex2DLayered")));
}

TEST_F(Init, AnOverloadedEntryGetsItsParameterTypes) {
  const std::string source = R"cu(namespace mine {
using real = double;
template <class T> struct Box { T* data; };
template <class T> __global__ void k(T* y, const real x[], int n = 1) {}
template <class T> __global__ void k(Box<T> y) { *y.data = 1; }
}
)cu";
  EXPECT_THAT(manifest_for(source), HasSubstr(R"(overload = "float*, const real[], int")"));
  EXPECT_THAT(unknown_, testing::Contains(HasSubstr("which of the 2 definitions of mine::k")));
  EXPECT_THAT(manifest_for(source, "--overload 2"), HasSubstr(R"(overload = "Box<float>")"));
  EXPECT_THAT(unknown_, testing::Each(Not(HasSubstr("definitions"))));
  EXPECT_THAT(run(folder_, "autotune init k.cu --out more.toml --overload 3").err,
              HasSubstr("k.cu: --overload is 3, but the last definition of mine::k is number 2"));
  EXPECT_THAT(manifest_for("struct s { int a; };\n__global__ void k(int* y, struct s s) {}\n__global__ void k() {}"),
              HasSubstr(R"(overload = "int*, struct s")"));
}

TEST_F(Init, ItFindsHeadersNearTheSource) {
  for (const char* name : {"common", "other"}) std::filesystem::create_directory(folder_ / name);
  write_file(folder_ / "common/types.h", "#include \"more.h\"\n");
  write_file(folder_ / "other/more.h", "using index_t = unsigned short;\n");
  EXPECT_THAT(manifest_for("#include <types.h>\n__global__ void k(index_t* y) {}", "--include-dir other"),
              AllOf(HasSubstr(R"(include_dirs = ["other", "common"])"), HasSubstr(R"(type = "u16")")));
}

}  // namespace
}  // namespace autotune::test
