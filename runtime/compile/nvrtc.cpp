#include "compile/nvrtc.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <atomic>

#include "compile/report.hpp"
#include "cuda/background_task.hpp"
#include "cuda/process_exit.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {

struct Nvrtc::Api {
  SharedLibrary library;

  AUTOTUNE_IMPORT(nvrtcVersion);
  AUTOTUNE_IMPORT(nvrtcGetNumSupportedArchs);
  AUTOTUNE_IMPORT(nvrtcGetSupportedArchs);
  AUTOTUNE_IMPORT(nvrtcGetErrorString);
  AUTOTUNE_IMPORT(nvrtcCreateProgram);
  AUTOTUNE_IMPORT(nvrtcDestroyProgram);
  AUTOTUNE_IMPORT(nvrtcAddNameExpression);
  AUTOTUNE_IMPORT(nvrtcGetLoweredName);
  AUTOTUNE_IMPORT(nvrtcCompileProgram);
  AUTOTUNE_IMPORT(nvrtcGetProgramLogSize);
  AUTOTUNE_IMPORT(nvrtcGetProgramLog);
  AUTOTUNE_IMPORT(nvrtcGetCUBINSize);
  AUTOTUNE_IMPORT(nvrtcGetCUBIN);

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS)
      throw Failure(Cause::Compiler, fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
  }
};

namespace {

/// Delays exit() during an NVRTC call. NVRTC registers thousands of exit handlers as it loads and first compiles, and
/// each would run before our waiting handler, so until then ours is registered again every millisecond.
class InsideNvrtc {
 public:
  InsideNvrtc() {
    if (!has_compiled) renewer_.emplace(std::chrono::milliseconds(1), [] { return watch_for_exit(), true; }).wake();
  }
  InsideNvrtc(const InsideNvrtc&) = delete;
  InsideNvrtc& operator=(const InsideNvrtc&) = delete;
  ~InsideNvrtc() { watch_for_exit(); }

  static inline std::atomic<bool> has_compiled = false;

 private:
  ExitDelay delay_;
  std::optional<BackgroundTask> renewer_;
};

SharedLibrary find_nvrtc(const std::string& path, std::optional<Version> driver) {
  if (!path.empty()) {
    if (const auto library = SharedLibrary::open(path)) return *library;
    throw Failure(Cause::Compiler, "AUTOTUNE_NVRTC does not name a library: " + SharedLibrary::last_error());
  }
  // A version that is too new is tried last, so that the error can name it.
  const int first = driver && driver->major == 12 ? 12 : 13;
  for (const int major : {first, 12 + 13 - first}) {
    if (const auto library = SharedLibrary::open_from_toolkit(fmt::format("libnvrtc.so.{}", major))) return *library;
  }
  throw Failure(
      Cause::Compiler,
      "NVRTC was not found; install CUDA 12 or 13, or set AUTOTUNE_NVRTC to the path of libnvrtc.so.12 or .13");
}

}  // namespace

Nvrtc::Nvrtc(const std::string& path, std::optional<Version> driver) {
  const InsideNvrtc inside;
  api_ = std::make_shared<const Api>(Api{find_nvrtc(path, driver)});
  api_->check(api_->nvrtcVersion(&version_.major, &version_.minor));
  if (driver && version_.major > driver->major) {
    throw Failure(
        Cause::Compiler,
        fmt::format("NVRTC {} makes code that this driver, which runs CUDA {}, cannot load; upgrade the driver, or "
                    "install NVRTC {}",
                    version_.text(), driver->text(), driver->major));
  }
  // NVRTC opens libnvrtc-builtins by bare name, and not every package sets a search path for it.
  SharedLibrary::open(api_->library.path().replace_filename("libnvrtc-builtins.so." + version_.text()));
}

bool Nvrtc::knows(const std::string& architecture) const {
  int count = 0;
  api_->check(api_->nvrtcGetNumSupportedArchs(&count));
  std::vector<int> numbers(static_cast<size_t>(count));
  api_->check(api_->nvrtcGetSupportedArchs(numbers.data()));
  return std::ranges::count(numbers, parse_integer(split(architecture, "sm_af").at(0))) > 0;
}

std::filesystem::path Nvrtc::path() const { return api_->library.path(); }

Build Nvrtc::compile(const Kernel& kernel, std::span<const std::string> more_options) const {
  const InsideNvrtc inside;
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& file : kernel.program->files()) {
    names.push_back(file.name.c_str());
    texts.push_back(file.text.c_str());
  }
  nvrtcProgram program = nullptr;
  api_->check(api_->nvrtcCreateProgram(&program, texts[0], names[0], static_cast<int>(texts.size() - 1),
                                       texts.data() + 1, names.data() + 1));
  const std::unique_ptr<nvrtcProgram, decltype(api_->nvrtcDestroyProgram)> owner(&program, api_->nvrtcDestroyProgram);

  for (const std::string& name : kernel.names) api_->check(api_->nvrtcAddNameExpression(program, name.c_str()));

  std::vector<std::string> options = kernel.options();
  options.insert(options.end(), more_options.begin(), more_options.end());
  std::vector<const char*> flags{"--ptxas-options=--verbose"};
  // From 12.9 NVRTC has a cache of its own, for which it would initialise the driver.
  if (version_.major > 12 || version_.minor >= 9) flags.push_back("--no-cache");
  for (const std::string& option : options) flags.push_back(option.c_str());
  const nvrtcResult result = api_->nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());
  InsideNvrtc::has_compiled = true;

  size_t size = 0;
  api_->check(api_->nvrtcGetProgramLogSize(program, &size));
  std::string log(size, '\0');
  api_->check(api_->nvrtcGetProgramLog(program, log.data()));
  log.erase(log.find_last_not_of(std::string_view("\n\0", 2)) + 1);

  Build build{.log = log};
  if (result != NVRTC_SUCCESS) {
    if (log.empty()) build.log = api_->nvrtcGetErrorString(result);
    return build;
  }
  api_->check(api_->nvrtcGetCUBINSize(program, &size));
  if (size == 0) return {.log = "the options make NVRTC give no machine code, as -dlto does"};
  build.cubin.resize(size);
  api_->check(api_->nvrtcGetCUBIN(program, build.cubin.data()));
  std::vector<std::string> symbols;
  for (const std::string& name : kernel.names) {
    const char* symbol = nullptr;
    api_->check(api_->nvrtcGetLoweredName(program, name.c_str(), &symbol));
    symbols.emplace_back(symbol);
  }
  append_symbols(build.cubin, symbols);
  build.resources = reported_resources(log, symbols.empty() ? "" : symbols[0]);
  return build;
}

}  // namespace autotune
