#pragma once

#include "core/operation.hpp"
#include "cublas/call_log.hpp"
#include "temporary_file.hpp"

namespace autotune {

/// The calls of one product that met one fate, from all of a program's processes.
struct LoggedProduct {
  std::string name;
  std::optional<Problem> problem;  // Nothing if autotune cannot express it.
  cublas::Fate fate = cublas::Fate::Served;
  cublas::CallForecast forecast;
  uint64_t calls = 0;
  double flops = 0;  // Of one call.

  double cublas_seconds() const { return forecast.cublas_seconds * static_cast<double>(calls); }
};

struct LoggedCalls {
  std::vector<LoggedProduct> products;  // The costliest first.
  uint64_t unlisted_calls = 0;
};

/// The file in which the drop-in counts calls.
class CallLogFile {
 public:
  /// Throws a std::runtime_error if the temporary folder cannot hold it.
  CallLogFile();
  CallLogFile(const CallLogFile&) = delete;
  CallLogFile& operator=(const CallLogFile&) = delete;
  ~CallLogFile();

  const std::filesystem::path& path() const { return file_.path(); }

  /// Whether a process that has called cuBLAS still runs.
  bool is_in_use() const;

  LoggedCalls read() const;

 private:
  db::TemporaryFile file_;
  int descriptor_;
};

/// The value of AUTOTUNE_MATH that the text means. Throws a BadInput failure if there is none.
std::string read_drop_in_math(const std::string& text);

/// A workload file of the products whose speed on this GPU has not been measured. Each gets the math that the drop-in
/// tries first under `math`. Empty if there are none.
std::string unmeasured_workload(const LoggedCalls& calls, std::string_view math);

}  // namespace autotune
