// The driver loads this library at cuInit, because CUDA_INJECTION64_PATH names it. CUPTI's callbacks then report every
// launch, even from a CUDA runtime that is linked statically.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "capture/injected/connection.hpp"
#include "capture/injected/launch.hpp"

namespace autotune::capture {
namespace {

/// A launch that waits for the tuner.
struct PausedLaunch {
  LaunchCall call;
  Connection tuner;
};

struct Watcher {
  std::atomic<bool> is_done = false;
  std::atomic<bool> has_launched_graph = false;

  /// Held from the start of a captured launch to the end of its kernel, so that other threads' launches wait.
  std::mutex launch_mutex;
  std::set<std::string> ignored_kernels;

  std::mutex cubin_mutex;
  std::vector<std::string> cubins;
};

/// It is never destroyed, since a program may launch kernels while it exits.
Watcher& watcher() {
  static auto* const only = new Watcher;
  return *only;
}

thread_local PausedLaunch* running = nullptr;  // Between a captured launch's two callbacks.

/// Sends the fields that `work` returns, or its error.
template <class Work>
void answer(const Connection& tuner, Work work) {
  try {
    tuner.send(Message::of(std::string()) + work());
  } catch (const std::exception& error) {
    tuner.send(Message::of(std::string(error.what())));
  }
}

std::string fields_for(Request request, Message& message, LaunchCall& call) {
  if (request == Request::Describe) {
    const LaunchShape shape = call.describe();
    const std::vector<std::string> arguments = call.arguments();
    const std::lock_guard lock(watcher().cubin_mutex);  // Only now, since the driver's calls may load a module.
    return Message::of(shape, arguments, watcher().cubins);
  }
  if (request == Request::Locate) {
    uint64_t index = 0;
    for (const uint64_t address : message.take<std::vector<uint64_t>>()) {
      if (const Allocation found = locate(address); found.kind != Allocation::Kind::None)
        return Message::of(found, index);
      ++index;
    }
    return Message::of(Allocation(), index);
  }
  if (request == Request::FindVariable) {
    const auto [address, size] = call.find_variable(message.take<std::string>());
    return Message::of(address, size);
  }
  const auto subject = message.take<uint64_t>();
  if (request == Request::DescribeTexture) return Message::of(describe_texture(subject));
  const auto size = message.take<uint64_t>();
  return Message::of(request == Request::Read ? read_memory(subject, size)
                                              : read_array(describe_texture(subject), size));
}

/// Answers requests until one lets the program go on, and returns that one.
Request serve(PausedLaunch& paused) {
  while (std::optional<Message> message = paused.tuner.receive()) {
    const auto request = message->take<Request>();
    if (request <= Request::Run) return request;
    answer(paused.tuner, [&] { return fields_for(request, *message, paused.call); });
  }
  return Request::IgnoreAll;
}

void before_launch(cupti::CallbackId id, const cupti::ApiCall& api_call) {
  std::unique_lock lock(watcher().launch_mutex);
  const LaunchCall call(id, api_call);
  const std::string name = call.kernel_name();
  if (name.empty() || watcher().ignored_kernels.contains(name)) return;
  std::unique_ptr<PausedLaunch> paused(
      new PausedLaunch{call, Connection(Message::of(Event::Launching, name, call.is_in_graph()))});
  const Request request = serve(*paused);
  if (request == Request::IgnoreKernel) watcher().ignored_kernels.insert(name);
  if (request == Request::IgnoreAll) watcher().is_done = true;
  if (request != Request::Run) return;
  running = paused.release();
  lock.release();
}

void after_launch(CUresult result) {
  if (running == nullptr) return;
  const std::lock_guard lock(watcher().launch_mutex, std::adopt_lock);
  const std::unique_ptr<PausedLaunch> paused(std::exchange(running, nullptr));
  answer(paused->tuner, [&] { return wait_for_kernel(result), std::string(); });
  serve(*paused);
  watcher().is_done = true;
}

/// The name of a variable in an anonymous namespace differs from one build to the next, and only the cubin has it.
void keep_if_it_has_anonymous_names(const cupti::Cubin& cubin) {
  constexpr size_t most_bytes = 16 << 20;  // Larger ones are those of libraries.
  const std::string_view bytes(cubin.bytes, cubin.size);
  if (bytes.size() > most_bytes || bytes.find("_GLOBAL__N_") == std::string_view::npos) return;
  const std::lock_guard lock(watcher().cubin_mutex);
  watcher().cubins.emplace_back(bytes);
}

void on_api_call(cupti::CallbackId id, const cupti::ApiCall& call) {
  if (id == cupti::GraphLaunch || id == cupti::GraphLaunchPerThread) {
    if (!watcher().has_launched_graph.exchange(true)) report(Message::of(Event::GraphLaunched));
  } else if (id == cupti::ModuleLoadData || id == cupti::ModuleLoadDataEx) {
    if (call.site != cupti::ApiCall::Exit || *call.result != CUDA_SUCCESS) return;
    const auto module = reinterpret_cast<uint64_t>(*static_cast<const cupti::LoadParameters*>(call.parameters)->module);
    report(Message::of(Event::Loaded, int64_t{gettid()}, int64_t{getpid()}, module));
  } else if (call.site == cupti::ApiCall::Enter) {
    before_launch(id, call);
  } else {
    after_launch(*call.result);
  }
}

void on_callback(void* /*user_data*/, cupti::Domain domain, cupti::CallbackId id, const void* data) {
  if (watcher().is_done && running == nullptr) return;
  try {
    if (domain == cupti::DriverApi) return on_api_call(id, *static_cast<const cupti::ApiCall*>(data));
    keep_if_it_has_anonymous_names(*static_cast<const cupti::ResourceEvent*>(data)->cubin);
  } catch (const std::exception& error) {
    watcher().is_done = true;
    report(Message::of(Event::Started, std::string(error.what())));
  }
}

/// A copy that the program has loaded comes first, since two must not be used in one process.
void* open_cupti() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_cupti), &self);
  const std::string own_path = self.dli_fname;
  const std::string packages = own_path.substr(0, own_path.rfind('/')) + "/../../nvidia";  // After `pip install`.
  std::vector<std::string> folders{"", packages + "/cu13/lib/", packages + "/cuda_cupti/lib/"};
  const std::array<const char*, 4> toolkits{secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                                            AUTOTUNE_CUDA_LIBRARY_DIR "/..", "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    for (const char* below : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      if (toolkit != nullptr) folders.push_back(std::string(toolkit) + below);
    }
  }
  // CUPTI 13 needs a driver for CUDA 13.
  std::vector<std::string> names{"libcupti.so.13", "libcupti.so.12"};
  if (driver_version() < 13000) names.erase(names.begin());
  for (const std::string& name : names) {
    if (void* loaded = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      if (void* library = dlopen((folder + name).c_str(), RTLD_NOW)) return library;
    }
  }
  throw std::runtime_error(names[0] + " was not found. Set CUDA_HOME to a CUDA toolkit, or add CUPTI's folder to " +
                           "LD_LIBRARY_PATH; pip's package is nvidia-cuda-cupti");
}

void subscribe() {
  void* library = open_cupti();
  const auto check = [&](int result) {
    if (result == 0) return;
    const char* text = "an unknown error";
    reinterpret_cast<cupti::GetResultString*>(dlsym(library, "cuptiGetResultString"))(result, &text);
    throw std::runtime_error(std::string("CUPTI failed with ") + text + ". It cannot be shared with a profiler");
  };
  void* subscriber = nullptr;
  check(reinterpret_cast<cupti::Subscribe*>(dlsym(library, "cuptiSubscribe"))(&subscriber, on_callback, nullptr));
  auto* enable = reinterpret_cast<cupti::EnableCallback*>(dlsym(library, "cuptiEnableCallback"));
  check(enable(1, subscriber, cupti::Resource, cupti::ModuleLoaded));
  for (const cupti::CallbackId id :
       {cupti::ModuleLoadData, cupti::ModuleLoadDataEx, cupti::LaunchKernel, cupti::LaunchKernelPerThread,
        cupti::LaunchCooperative, cupti::LaunchCooperativePerThread, cupti::GraphLaunch, cupti::GraphLaunchPerThread,
        cupti::LaunchKernelEx, cupti::LaunchKernelExPerThread})
    check(enable(1, subscriber, cupti::DriverApi, id));
}

}  // namespace
}  // namespace autotune::capture

/// It always succeeds, so that the program runs even if it cannot be watched.
extern "C" int InitializeInjection() {  // NOLINT(readability-identifier-naming): NVIDIA's name
  using namespace autotune::capture;
  static std::atomic<bool> has_started = false;
  if (has_started.exchange(true)) return 1;
  std::string problem;
  try {
    subscribe();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  report(Message::of(Event::Started, problem));
  return 1;
}
