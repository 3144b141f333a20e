// The exported functions: the one boundary at which exceptions become statuses.
#include <autotune/autotune.h>
#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>

#include "api/answers.hpp"
#include "api/gemm_call.hpp"
#include "api/gemm_request.hpp"
#include "api/kernel_call.hpp"
#include "api/struct_format.hpp"
#include "api/weight_args.hpp"
#include "cuda/process_exit.hpp"
#include "dispatch/dispatcher.hpp"
#include "support/failure.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C header names it
struct autotune_library : autotune::Dispatcher {
  using Dispatcher::Dispatcher;

  std::mutex kernels_mutex;
  /// Keyed by name and edition, so that repeated loads use no more memory.
  std::map<std::string, std::unique_ptr<autotune_user_kernel>> kernels;
};
// NOLINTEND(readability-identifier-naming)

namespace autotune {
namespace {

/// This thread's last error. Unlike a thread_local string, it survives for calls from exit handlers.
std::string& last_error() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* text) { delete static_cast<std::string*>(text); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new std::string);
  return *static_cast<std::string*>(pthread_getspecific(key));
}

/// The library is usually loaded by the main thread, which may never call it.
[[gnu::constructor]] void on_load() { watch_for_exit(); }

autotune_status status_of(Cause cause) {
  switch (cause) {
    case Cause::BadInput:
      return AUTOTUNE_ERROR_INVALID_ARGUMENT;
    case Cause::NoGpu:
      return AUTOTUNE_ERROR_NO_GPU;
    case Cause::Compiler:
      return AUTOTUNE_ERROR_COMPILER;
    case Cause::OutOfMemory:
      return AUTOTUNE_ERROR_OUT_OF_MEMORY;
    case Cause::Cuda:
      return AUTOTUNE_ERROR_CUDA;
    default:
      return AUTOTUNE_ERROR_INTERNAL;
  }
}

template <class Work>
autotune_status guarded(Work work) {
  const auto failed = [](const std::exception& error, autotune_status status) {
    yield_to_exit();
    last_error() = error.what();
    return status;
  };
  try {
    work();
    return AUTOTUNE_OK;
  } catch (const Failure& failure) {
    return failed(failure, status_of(failure.cause()));
  } catch (const db::Error& error) {
    return failed(error, AUTOTUNE_ERROR_DATABASE);
  } catch (const std::bad_alloc& error) {
    return failed(error, AUTOTUNE_ERROR_OUT_OF_MEMORY);
  } catch (const std::exception& error) {
    return failed(error, AUTOTUNE_ERROR_INTERNAL);
  }
}

template <class T>
T& not_null(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_input(fmt::format("{} is NULL", name));
  return *pointer;
}

constexpr StructFormat<autotune_options> options_format{"options", AUTOTUNE_OPTIONS_INIT, 48};
constexpr StructFormat<autotune_gemm_args> args_format{"args", AUTOTUNE_GEMM_INIT, 192};
constexpr StructFormat<autotune_groups> groups_format{"groups", AUTOTUNE_GROUPS_INIT, 40};
constexpr StructFormat<autotune_checkpoint> checkpoint_format{"checkpoint", AUTOTUNE_CHECKPOINT_INIT, 80};
constexpr StructFormat<autotune_selection> selection_format{"selection", AUTOTUNE_SELECTION_INIT, 56};
constexpr StructFormat<autotune_verdict> verdict_format{"verdict", AUTOTUNE_VERDICT_INIT, 56};
constexpr StructFormat<autotune_signature> signature_format{"signature", AUTOTUNE_SIGNATURE_INIT, 64};

template <class Struct>
autotune_status initialise(const StructFormat<Struct>& format, Struct* pointer, size_t size) {
  return guarded([&] { format.write(pointer, format.defaults, size); });
}

// The next three serve the gemm and the grouped entry points. `groups` is null, or has been read.

void launch_product(autotune_handle library, const autotune_gemm_args* args, const autotune_groups* groups,
                    autotune_stream stream) {
  Dispatcher& dispatcher = not_null(library, "library");
  autotune_gemm_args room;
  const autotune_gemm_args& given = args_format.view(args, room);
  const GemmCall call = read_call(given, Pointers::Required, groups);
  if (!call.is_empty()) dispatcher.launch(GemmRequest(call.problem), call.slots, workspace_of(given), stream);
}

void launch_product_if_faster(autotune_handle library, const autotune_gemm_args* args, const autotune_groups* groups,
                              autotune_stream stream, autotune_verdict* verdict) {
  Dispatcher& dispatcher = not_null(library, "library");
  autotune_gemm_args room;
  const autotune_gemm_args& given = args_format.view(args, room);
  const GemmCall call = read_call(given, Pointers::Required, groups);
  if (call.is_empty()) return;
  const StreamContext context(stream);
  const Workspace workspace = workspace_of(given);
  const std::shared_ptr<const Route> route = dispatcher.route_if_faster(GemmRequest(call.problem), workspace, context);
  verdict_format.write(verdict, verdict_of(*route));
  if (route->plan && !route->launch(call.slots, workspace.address, stream)) verdict->outcome = AUTOTUNE_OUTCOME_FAILED;
}

void select_product(autotune_handle library, const autotune_gemm_args* args, const autotune_groups* groups,
                    autotune_stream stream, autotune_selection* selection) {
  Dispatcher& dispatcher = not_null(library, "library");
  autotune_gemm_args room;
  const autotune_gemm_args& given = args_format.view(args, room);
  const GemmCall call = read_call(given, Pointers::MayBeNull, groups);
  if (call.is_empty()) return;
  selection_format.write(selection,
                         selection_of(*dispatcher.select(GemmRequest(call.problem), workspace_of(given), stream)));
}

Limits limits_of(const autotune_options& options) {
  if (options.max_sms < 0)
    refuse_input(fmt::format("max_sms is {}; it must be positive, or 0 for all", options.max_sms));
  return {options.never_compile != 0, options.max_sms};
}

/// The open handles, so that a program that never closes them still leaves the counts of its recordings.
class OpenHandles {
 public:
  static OpenHandles& instance() {
    static OpenHandles only;
    return only;
  }

  void add(const Dispatcher* dispatcher) {
    const std::lock_guard lock(mutex_);
    open_.insert(dispatcher);
  }

  void remove(const Dispatcher* dispatcher) {
    const std::lock_guard lock(mutex_);
    open_.erase(dispatcher);
  }

 private:
  OpenHandles() {
    on_exit(
        [](int /*status*/, void* /*unused*/) {
          OpenHandles& all = instance();
          const std::lock_guard lock(all.mutex_);
          for (const Dispatcher* dispatcher : all.open_) dispatcher->save_counts();
        },
        nullptr);
  }

  std::mutex mutex_;
  std::set<const Dispatcher*> open_;
};

Log log_of(const autotune_options& options) {
  return [callback = options.log, context = options.log_context](const std::string& message) {
    if (callback != nullptr) return callback(context, message.c_str());
    std::fprintf(stderr, "autotune: %s\n", message.c_str());
  };
}

}  // namespace
}  // namespace autotune

// The linker sends this library's registrations of static destructors here, so its static objects are never destroyed.
// Other threads and exit handlers may go on calling it while the process exits.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap names it
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

autotune_status autotune_options_init(autotune_options* options, size_t size) {
  return autotune::initialise(autotune::options_format, options, size);
}

autotune_status autotune_gemm_init(autotune_gemm_args* args, size_t size) {
  return autotune::initialise(autotune::args_format, args, size);
}

autotune_status autotune_groups_init(autotune_groups* groups, size_t size) {
  return autotune::initialise(autotune::groups_format, groups, size);
}

autotune_status autotune_checkpoint_init(autotune_checkpoint* checkpoint, size_t size) {
  return autotune::initialise(autotune::checkpoint_format, checkpoint, size);
}

autotune_status autotune_selection_init(autotune_selection* selection, size_t size) {
  return autotune::initialise(autotune::selection_format, selection, size);
}

autotune_status autotune_verdict_init(autotune_verdict* verdict, size_t size) {
  return autotune::initialise(autotune::verdict_format, verdict, size);
}

autotune_status autotune_signature_init(autotune_signature* signature, size_t size) {
  return autotune::initialise(autotune::signature_format, signature, size);
}

autotune_status autotune_open(const autotune_options* options, autotune_handle* library) {
  using namespace autotune;
  return guarded([&] {
    not_null(library, "library") = nullptr;
    watch_for_exit();
    const autotune_options chosen = options != nullptr ? options_format.read(options) : options_format.defaults;
    Environment environment = read_environment();
    if (chosen.databases != nullptr)
      name_databases(environment.databases, chosen.databases, DatabaseList::Origin::Caller);
    if (chosen.record != nullptr) environment.record = chosen.record;
    if (chosen.background_jobs < -1 || chosen.background_jobs > most_background_jobs) {
      refuse_input(fmt::format("background_jobs is {}; it must be from 0 to {}, or -1 for the default",
                               chosen.background_jobs, most_background_jobs));
    }
    if (chosen.background_jobs >= 0) environment.background_jobs = static_cast<size_t>(chosen.background_jobs);
    auto opened = std::make_unique<autotune_library>(environment, limits_of(chosen), log_of(chosen));
    OpenHandles::instance().add(opened.get());
    *library = opened.release();
  });
}

void autotune_close(autotune_handle library) {
  if (library == nullptr) return;
  // A global object's destructor may close a handle that other threads still use, and the driver may be gone.
  if (autotune::process_is_exiting()) return library->save_counts();
  autotune::OpenHandles::instance().remove(library);
  delete library;
}

autotune_status autotune_gemm(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream) {
  using namespace autotune;
  return guarded([&] { launch_product(library, args, nullptr, stream); });
}

autotune_status autotune_gemm_if_faster(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream,
                                        autotune_verdict* verdict) {
  using namespace autotune;
  return guarded([&] {
    verdict_format.write(verdict, verdict_format.defaults);
    launch_product_if_faster(library, args, nullptr, stream, verdict);
  });
}

autotune_status autotune_gemm_select(autotune_handle library, const autotune_gemm_args* args, autotune_stream stream,
                                     autotune_selection* selection) {
  using namespace autotune;
  return guarded([&] {
    selection_format.write(selection, selection_format.defaults);
    select_product(library, args, nullptr, stream, selection);
  });
}

autotune_status autotune_grouped(autotune_handle library, const autotune_gemm_args* args, const autotune_groups* groups,
                                 autotune_stream stream) {
  using namespace autotune;
  return guarded([&] {
    const autotune_groups given = groups_format.read(groups);
    launch_product(library, args, &given, stream);
  });
}

autotune_status autotune_grouped_if_faster(autotune_handle library, const autotune_gemm_args* args,
                                           const autotune_groups* groups, autotune_stream stream,
                                           autotune_verdict* verdict) {
  using namespace autotune;
  return guarded([&] {
    verdict_format.write(verdict, verdict_format.defaults);
    const autotune_groups given = groups_format.read(groups);
    launch_product_if_faster(library, args, &given, stream, verdict);
  });
}

autotune_status autotune_grouped_select(autotune_handle library, const autotune_gemm_args* args,
                                        const autotune_groups* groups, autotune_stream stream,
                                        autotune_selection* selection) {
  using namespace autotune;
  return guarded([&] {
    selection_format.write(selection, selection_format.defaults);
    const autotune_groups given = groups_format.read(groups);
    select_product(library, args, &given, stream, selection);
  });
}

autotune_status autotune_checkpoint_format(const autotune_checkpoint* checkpoint, autotune_weight_format* format,
                                           size_t* bytes) {
  using namespace autotune;
  return guarded([&] {
    const gemm::Checkpoint tensors = read_checkpoint(checkpoint_format.read(checkpoint));
    not_null(format, "format") = to_weight_format(tensors.format());
    not_null(bytes, "bytes") = static_cast<size_t>(tensors.bytes());
  });
}

autotune_status autotune_checkpoint_reorder(autotune_handle library, const autotune_checkpoint* checkpoint,
                                            void* weights, autotune_stream stream) {
  using namespace autotune;
  return guarded([&] {
    Dispatcher& dispatcher = not_null(library, "library");
    const autotune_checkpoint given = checkpoint_format.read(checkpoint);
    const gemm::Checkpoint tensors = read_checkpoint(given);
    const ReorderSlots slots = reorder_slots(given, weights);
    dispatcher.launch_untuned(tensors.plan(dispatcher.facts(stream)), slots, stream);
  });
}

autotune_status autotune_kernel_load(autotune_handle library, const char* manifest_or_packed_name,
                                     autotune_kernel* kernel) {
  using namespace autotune;
  return guarded([&] {
    not_null(kernel, "kernel") = nullptr;
    Dispatcher& dispatcher = not_null(library, "library");
    auto loaded = std::make_unique<autotune_user_kernel>(
        dispatcher, find_manifest(&not_null(manifest_or_packed_name, "manifest_or_packed_name"), dispatcher.packs()));
    const std::string key = loaded->operation->manifest().name + " " + loaded->operation->manifest().edition;
    const std::lock_guard lock(library->kernels_mutex);
    *kernel = library->kernels.try_emplace(key, std::move(loaded)).first->second.get();
  });
}

autotune_status autotune_kernel_bind(autotune_kernel kernel, const char* config, autotune_kernel* bound) {
  using namespace autotune;
  return guarded([&] {
    not_null(bound, "bound") = nullptr;
    *bound = &not_null(kernel, "kernel").bind(&not_null(config, "config"));
  });
}

autotune_status autotune_kernel_value(autotune_kernel bound, const char* parameter, const char** value) {
  using namespace autotune;
  return guarded(
      [&] { not_null(value, "value") = not_null(bound, "bound").value_of(&not_null(parameter, "parameter")); });
}

autotune_status autotune_launch(autotune_kernel kernel, const int64_t* sizes, size_t size_count, void* const* args,
                                size_t arg_count, autotune_stream stream) {
  using namespace autotune;
  return guarded([&] {
    const KernelRequest request(not_null(kernel, "kernel"), sizes, size_count);
    kernel->require_bound();
    Signature::Bound slots;
    kernel->signature.read(args, arg_count, request.has_empty_size(), slots);
    kernel->dispatcher.launch(request, slots, {}, stream);
  });
}

autotune_status autotune_kernel_select(autotune_kernel kernel, const int64_t* sizes, size_t size_count,
                                       autotune_stream stream, autotune_selection* selection) {
  using namespace autotune;
  return guarded([&] {
    selection_format.write(selection, selection_format.defaults);
    const KernelRequest request(not_null(kernel, "kernel"), sizes, size_count);
    selection_format.write(selection, selection_of(*kernel->dispatcher.select(request, {}, stream)));
  });
}

autotune_status autotune_kernel_signature(autotune_kernel kernel, autotune_signature* signature) {
  using namespace autotune;
  return guarded([&] { signature_format.write(signature, not_null(kernel, "kernel").signature.describe()); });
}

autotune_status autotune_kernel_counts(autotune_kernel kernel, const int64_t* sizes, size_t size_count, int64_t* counts,
                                       size_t arg_count, autotune_stream stream) {
  using namespace autotune;
  return guarded([&] {
    const KernelRequest request(not_null(kernel, "kernel"), sizes, size_count);
    kernel->require_bound();
    kernel->signature.require_count(arg_count);
    std::ranges::copy(kernel->operation->counts(request.problem(), kernel->dispatcher.facts(stream)),
                      &not_null(counts, "counts"));
  });
}

const char* autotune_last_error() { return autotune::last_error().c_str(); }

const char* autotune_version() { return AUTOTUNE_VERSION; }
