// The library's time on the host. With --first M it times a process's first call, with --new-lengths the first calls of
// many values of M, with --kernel transpose.toml warm launches of that example, with --drop-in (under `autotune run`)
// calls of cuBLAS through the drop-in and past it, and otherwise warm products.
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <autotune/autotune.hpp>
#include <set>

#include "api/gemm_call.hpp"
#include "baseline/cublas_api.hpp"
#include "cuda/capture.hpp"
#include "cuda/device.hpp"
#include "dispatch/environment.hpp"
#include "launch/prepared_plan.hpp"
#include "manifest/operation.hpp"
#include "process/channel.hpp"

namespace autotune {
namespace {

using Call = std::function<void()>;

/// Few enough that the driver's queue never fills and makes a call wait.
constexpr int calls_per_round = 100;
constexpr size_t rounds = 301;

struct Bench {
  Stream stream = make_stream();
  DeviceMemory memory = allocate(int64_t{3} << 26);

  autotune_gemm_args call(int32_t dtype, int64_t m, int64_t n, int64_t k) const {
    autotune_gemm_args args = AUTOTUNE_GEMM_INIT;
    args.dtype = dtype, args.m = m, args.n = n, args.k = k;
    args.a = as_pointer(memory.get()), args.b = as_pointer(memory.get() + (1 << 26)),
    args.c = as_pointer(memory.get() + (2 << 26));
    return args;
  }

  /// The median microseconds of each, from interleaved rounds. Last comes the median of the first's excess over the
  /// second in the same round, which a drift in the host's speed does not disturb.
  std::vector<double> time(const std::vector<Call>& calls) const {
    std::vector<std::array<double, rounds>> samples(calls.size());
    for (size_t turn = 0; turn < rounds * calls.size(); ++turn) {
      const size_t round = turn / calls.size();
      const size_t which = (turn + round) % calls.size();
      const auto started_at = Clock::now();
      for (int i = 0; i < calls_per_round; ++i) calls[which]();
      samples[which].at(round) = Seconds(Clock::now() - started_at).count() * 1e6 / calls_per_round;
      driver().cuStreamSynchronize(stream.get());
    }
    std::array<double, rounds> excess{};
    std::ranges::transform(samples[0], samples[1], excess.begin(), std::minus());
    samples.push_back(excess);
    std::vector<double> medians;
    for (auto& each : samples) {
      std::ranges::sort(each);
      medians.push_back(each[rounds / 2]);
    }
    return medians;
  }
};

void time_first_call(const Bench& bench, int64_t m) {
  const auto started_at = Clock::now();
  const Library library;
  const Seconds opening = Clock::now() - started_at;
  const autotune_gemm_args args = bench.call(AUTOTUNE_BF16, m, 2048, 2048);
  library.gemm(args, bench.stream.get());
  const Seconds total = Clock::now() - started_at;
  driver().cuStreamSynchronize(bench.stream.get());
  fmt::print("{} {} {}\n", opening.count(), total.count(), library.select(args).match);
}

/// Counts only the calls whose config has run before, so that its kernel is loaded.
void time_new_lengths(const Bench& bench) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.background_jobs = 0;
  const Library library(options);
  std::set<std::string> configs;
  std::vector<double> times;
  for (int64_t m = 1; m <= 4096; m += 1 + m / 100) {
    autotune_gemm_args args = bench.call(AUTOTUNE_BF16, m, 4096, 4096);
    args.trans_b = 1;
    const auto started_at = Clock::now();
    library.gemm(args, bench.stream.get());
    const Seconds time = Clock::now() - started_at;
    driver().cuStreamSynchronize(bench.stream.get());
    if (!configs.insert(library.select(args).config).second) times.push_back(time.count() * 1e6);
  }
  std::ranges::sort(times);
  fmt::print("{} first calls of {} configs: median {:.0f} us, 99th percentile {:.0f} us\n", times.size(),
             configs.size(), times.at(times.size() / 2), times.at(times.size() * 99 / 100));
}

/// With `bypasses_drop_in` the products go straight to cuBLAS, since dlvsym, unlike dlsym, is not replaced.
std::optional<cublas::Api> open_cublas(bool bypasses_drop_in) {
  const std::string suffix = fmt::format(".so.{}", driver_version().value().major);
  const auto library = SharedLibrary::open_from_toolkit("libcublas" + suffix);
  if (!library) return std::nullopt;
  cublas::Api api{*library};
  const auto bypass = [](auto& function, const std::string& file, const char* name) {
    function =
        reinterpret_cast<std::decay_t<decltype(function)>>(dlvsym(dlopen(file.c_str(), RTLD_LAZY), name, file.c_str()));
  };
  if (bypasses_drop_in) {
    bypass(api.gemm, "libcublas" + suffix, "cublasGemmEx");
    bypass(api.matmul, "libcublasLt" + suffix, "cublasLtMatmul");
  }
  return api;
}

/// With the algorithm that the heuristics choose, as PyTorch calls it.
Call cublas_lt_call(const Bench& bench, const autotune_gemm_args& args, bool bypasses_drop_in) {
  const cublas::Api api = open_cublas(bypasses_drop_in).value();
  const auto require = [](int status) {
    if (status != 0) throw std::runtime_error("cuBLASLt failed");
  };
  const auto layout = [&](int64_t rows, int64_t columns) {
    cublas::Handle made = nullptr;
    require(api.layout_create(&made, args.dtype == AUTOTUNE_F32 ? cublas::R32F : cublas::R16BF,
                              static_cast<uint64_t>(rows), static_cast<uint64_t>(columns), rows));
    return made;
  };
  cublas::Handle handle = nullptr;
  cublas::Handle matmul = nullptr;
  cublas::Handle preference = nullptr;
  require(api.lt_create(&handle));
  require(api.matmul_create(&matmul, cublas::Compute32F, cublas::R32F));
  require(api.preference_create(&preference));
  const std::array layouts{layout(args.n, args.k), layout(args.k, args.m), layout(args.n, args.m)};
  cublas::Heuristic best{};
  int count = 0;
  require(api.heuristics(handle, matmul, layouts[0], layouts[1], layouts[2], layouts[2], preference, 1, &best, &count));
  return [=, stream = bench.stream.get()] {
    require(api.matmul(handle, matmul, &args.alpha, args.b, layouts[0], args.a, layouts[1], &args.beta, args.c,
                       layouts[2], args.c, layouts[2], &best.algorithm, nullptr, 0, stream));
  };
}

Call cublas_call(const Bench& bench, const autotune_gemm_args& args, bool bypasses_drop_in = true) {
  const std::optional<cublas::Api> found = open_cublas(bypasses_drop_in);
  if (!found) return {};
  const cublas::Api& api = *found;
  cublas::Handle handle = nullptr;
  if (api.create(&handle) != 0 || api.set_stream(handle, bench.stream.get()) != 0) return {};
  const int type = args.dtype == AUTOTUNE_F32 ? cublas::R32F : cublas::R16BF;
  return [api, handle, args, type, m = static_cast<int>(args.m), n = static_cast<int>(args.n),
          k = static_cast<int>(args.k)] {
    const int status = api.gemm(handle, 0, 0, n, m, k, &args.alpha, args.b, type, n, args.a, type, k, &args.beta,
                                args.c, type, n, cublas::Compute32F, cublas::GemmDefault);
    if (status != 0) throw std::runtime_error("cuBLAS failed");
  };
}

CUmemoryPool pool_that_keeps_its_memory() {
  CUmemoryPool pool = nullptr;
  cuuint64_t all = std::numeric_limits<cuuint64_t>::max();
  const auto find = driver().library.function<decltype(cuDeviceGetDefaultMemPool)>("cuDeviceGetDefaultMemPool");
  check(find(&pool, device_at(0)), "find a pool");
  check(driver().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &all), "set up a pool");
  return pool;
}

/// The driver calls that the library makes for this plan, with their arguments worked out beforehand.
Call driver_calls(const PreparedPlan& plan, Slots slots, CUdeviceptr scratch, CUstream stream) {
  const auto bound = std::make_shared<std::vector<Arguments::Bound>>(plan.steps().size());
  std::vector<CUlaunchConfig> configs;
  for (const PreparedPlan::Step& step : plan.steps()) {
    step.arguments.bind(slots, scratch, bound->at(configs.size()));
    configs.push_back(step.geometry.on(stream));
  }
  const auto bytes = static_cast<size_t>(plan.scratch_bytes());
  return [=, &plan, &api = driver(), pool = bytes > 0 ? pool_that_keeps_its_memory() : nullptr] {
    CUcontext context = nullptr;
    unsigned long long id = 0;
    CUdeviceptr allocated = 0;
    api.cuCtxGetCurrent(&context);
    api.cuStreamGetCtx(stream, &context);
    api.cuCtxGetId(context, &id);
    if (bytes > 0 && !capture_of(stream))
      check(api.cuMemAllocFromPoolAsync(&allocated, bytes, pool, stream), "allocate");
    for (size_t i = 0; i < configs.size(); ++i) {
      const PreparedPlan::Step& step = plan.steps()[i];
      step.arguments.encode((*bound)[i]);
      check(api.cuLaunchKernelEx(&configs[i], step.function, (*bound)[i].pointers.data(), nullptr), "launch");
    }
    if (bytes > 0) api.cuMemFreeAsync(allocated, stream);
  };
}

void time_warm_calls(const Bench& bench) {
  const Library library;
  const Compiler compiler(read_environment().compiler);
  Loader loader(std::bind_front(&Compiler::cubin, &compiler));
  const CUdevice device = device_at(0);
  CUstream stream = bench.stream.get();
  for (const autotune_gemm_args& args :
       {bench.call(AUTOTUNE_BF16, 2048, 2048, 2048), bench.call(AUTOTUNE_BF16, 16, 4096, 4096),
        bench.call(AUTOTUNE_F32, 256, 256, 256), bench.call(AUTOTUNE_F32, 64, 64, 65536)}) {
    const autotune_selection selection = library.select(args, stream);
    const GemmCall call = read_call(args, Pointers::Required);
    const Templates templates = gemm::operation().templates(gemm::to_problem(call.problem), read_facts(device));
    const Plan plan = find_template(templates, selection.template_name)->plan(parse_settings(selection.config));
    const PreparedPlan prepared(plan, loader, device);
    const DeviceMemory scratch = allocate(plan.scratch_bytes);
    std::vector<Call> calls{[&] { library.gemm(args, stream); },
                            driver_calls(prepared, call.slots, scratch.get(), stream)};
    if (const Call cublas = cublas_call(bench, args)) calls.push_back(cublas);
    const std::vector<double> times = bench.time(calls);
    fmt::print("{} {}x{}x{}, {} launches: autotune_gemm {:.2f} us, its driver calls {:.2f} us, excess {:.2f} us",
               name_of(call.problem.input_type()), args.m, args.n, args.k, plan.launches.size(), times[0], times[1],
               times.back());
    if (calls.size() > 2) fmt::print(", cublasGemmEx {:.2f} us ({:.1f}%)", times[2], times[0] / times[2] * 100);
    fmt::print("\n");
  }
}

/// The summary of `autotune run` says which of them were served.
void time_drop_in(const Bench& bench) {
  for (const autotune_gemm_args& args :
       {bench.call(AUTOTUNE_BF16, 2048, 2048, 2048), bench.call(AUTOTUNE_BF16, 16, 4096, 4096),
        bench.call(AUTOTUNE_BF16, 1001, 1001, 1001), bench.call(AUTOTUNE_F32, 256, 256, 256)}) {
    for (const auto& [name, make] : {std::pair{"cublasGemmEx", &cublas_call}, {"cublasLtMatmul", &cublas_lt_call}}) {
      const std::vector<double> times = bench.time({make(bench, args, false), make(bench, args, true)});
      fmt::print("{}x{}x{}: through the drop-in {:.2f} us, {} {:.2f} us, excess {:.2f} us\n", args.m, args.n, args.k,
                 times[0], name, times[1], times.back());
      std::fflush(stdout);
    }
  }
}

void time_warm_launches(const Bench& bench, const std::string& path) {
  const Library library;
  const UserKernel kernel = library.load(path);
  CUstream stream = bench.stream.get();
  const std::array<int64_t, 2> sizes{256, 256};
  std::array<uint64_t, 2> buffers{bench.memory.get(), bench.memory.get() + (1 << 26)};
  const std::array<void*, 2> args{buffers.data(), &buffers[1]};

  const manifest::KernelOperation operation{manifest::Files(path)};
  const Templates templates = operation.templates(operation.problem(sizes), read_facts(device_at(0)));
  const Plan plan = templates[0]->plan(parse_settings(kernel.select({sizes[0], sizes[1]}, stream).config));
  const Compiler compiler(read_environment().compiler);
  Loader loader(std::bind_front(&Compiler::cubin, &compiler));
  const PreparedPlan prepared(plan, loader, device_at(0));
  const PreparedPlan::Step& step = prepared.steps().at(0);
  Arguments::Bound bound;
  step.arguments.bind(buffers, 0, bound);
  const auto launch_kernel = driver().library.function<decltype(cuLaunchKernel)>("cuLaunchKernel");
  const CUlaunchConfig config = step.geometry.on(stream);

  const std::vector<double> times = bench.time(
      {[&] {
         detail::check(autotune_launch(kernel.handle(), sizes.data(), sizes.size(), args.data(), args.size(), stream));
       },
       [&] {
         check(launch_kernel(step.function, config.gridDimX, config.gridDimY, config.gridDimZ, config.blockDimX,
                             config.blockDimY, config.blockDimZ, config.sharedMemBytes, stream, bound.pointers.data(),
                             nullptr),
               "launch");
       }});
  fmt::print("autotune_launch {:.2f} us, cuLaunchKernel {:.2f} us, excess {:.2f} us\n", times[0], times[1],
             times.back());
}

}  // namespace
}  // namespace autotune

int main(int count, char** words) try {
  using namespace autotune;
  use_device(device_at(0));
  const Bench bench;
  if (count == 3 && words[1] == std::string_view("--first")) {
    time_first_call(bench, std::stoi(words[2]));
  } else if (count == 2 && words[1] == std::string_view("--new-lengths")) {
    time_new_lengths(bench);
  } else if (count == 2 && words[1] == std::string_view("--drop-in")) {
    time_drop_in(bench);
  } else if (count == 3 && words[1] == std::string_view("--kernel")) {
    time_warm_launches(bench, words[2]);
  } else {
    time_warm_calls(bench);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
