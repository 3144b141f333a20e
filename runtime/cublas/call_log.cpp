#include "cublas/call_log.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "cublas/kind_map.hpp"

namespace autotune::cublas {
namespace {

/// The mapping keeps the shared lock until the process ends, which is how `autotune run --tune` waits for it.
CallLog* map_log() {
  const char* path = secure_getenv(CallLog::variable);
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return nullptr;
  void* mapped = MAP_FAILED;
  if (lseek(file, 0, SEEK_END) == sizeof(CallLog)) {
    flock(file, LOCK_SH | LOCK_NB);
    mapped = mmap(nullptr, sizeof(CallLog), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  close(file);
  return mapped != MAP_FAILED ? static_cast<CallLog*>(mapped) : nullptr;
}

CallLog* shared_log() {
  static CallLog* const log = map_log();
  return log;
}

}  // namespace

bool logs_calls() { return shared_log() != nullptr; }

void log_call(const CallKind& kind, const CallForecast& forecast) {
  static std::mutex mutex;
  static KindMap<CallKind, uint64_t*> counts;
  CallLog* log = shared_log();
  if (log == nullptr) return;

  const std::lock_guard lock(mutex);
  uint64_t* count = &log->unlisted_calls;
  if (const auto known = counts.find(kind); known != counts.end()) {
    count = known->second;
  } else if (const uint64_t row = std::atomic_ref(log->rows_taken)++; row < log->rows.size()) {
    log->rows[row] = {kind, forecast, 0};
    count = counts[kind] = &log->rows[row].calls;
  }
  ++std::atomic_ref(*count);
}

}  // namespace autotune::cublas
