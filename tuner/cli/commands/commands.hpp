#pragma once

#include "cli/arguments/invocation.hpp"
#include "worker/worker.hpp"

namespace autotune {

void run_tune(const Invocation& invocation);
void run_bench(const Invocation& invocation);
void run_query(const Invocation& invocation);
void run_compile(const Invocation& invocation);
void run_replay(const Invocation& invocation);
void run_list(const Invocation& invocation);
void run_merge(const Invocation& invocation);

/// The argument of this program's own helper processes.
inline constexpr const char* compiler_role = "--internal-compiler";
inline constexpr const char* worker_role = "--internal-worker";

/// A database that the user named and that does not open is bad input.
Winners read_winners(const DatabaseList& databases);
db::Database open_to_write(const std::filesystem::path& path, std::string_view flag);

/// The GPU that --device, --gpu or --arch names.
DeviceFacts chosen_gpu(const Invocation& invocation, const Winners& winners);

struct NumberedGpu {
  int device = 0;
  DeviceFacts facts;
};

/// The GPUs that --device or --devices names, at least one. The worker is set to the first.
std::vector<NumberedGpu> chosen_gpus(const Invocation& invocation, Worker& worker);

}  // namespace autotune
