#pragma once

#include <sys/types.h>

#include <atomic>

#include "core/operation.hpp"
#include "select/winners.hpp"

namespace autotune {

/// The largest workload file that the tuner reads.
inline constexpr int most_workload_bytes = 4 << 20;

/// Each set of columns has a file of its own. Beside calls.csv, any operation but the default has calls.NAME.csv, and
/// the problems with an optional variant key have calls.NAME.KEY.csv, since a user's kernel may be named KEY.
std::filesystem::path recording_of(const std::filesystem::path& path, const Operation& operation,
                                   const Problem& problem);

/// Those of the operation's files that exist.
std::vector<std::filesystem::path> recordings_of(const std::filesystem::path& path, const Operation& operation);

/// A problem as CSV text for a workload file. Both lines end with a comma, before the last column, `calls`.
struct WorkloadLines {
  std::string header;
  std::string row;
};

WorkloadLines workload_lines(const Problem& problem);

/// A workload file with a row for each problem, to which any number of processes add their calls. Counts have a fixed
/// width and are changed in place, so that the file is whole whenever a writer dies.
class RecordFile {
 public:
  enum class Wait : uint8_t { No, Briefly };

  RecordFile(const std::filesystem::path& path, Log warn);

  /// `header` and `row` lack the last column. `place` remembers where the row starts. Returns false if the file was
  /// locked. Allocates only to warn, which it does once.
  bool add(std::string_view header, std::string_view row, int64_t calls, Wait wait, std::atomic<off_t>& place) const;

 private:
  void complain(const char* cause) const;

  std::string path_;
  Log warn_;
  mutable std::atomic<bool> has_complained_ = false;
  mutable std::atomic<bool> is_held_up_ = false;  // The last wait for the lock timed out, so later calls do not wait.
};

/// Counts one problem's calls. They reach the file whenever their number has doubled, and at the end.
class CallCounter {
 public:
  /// The file must outlive it.
  CallCounter(const RecordFile& file, const Problem& problem);
  CallCounter(const CallCounter&) = delete;
  CallCounter& operator=(const CallCounter&) = delete;
  ~CallCounter() { save(RecordFile::Wait::Briefly); }

  void count();
  void save(RecordFile::Wait wait);

 private:
  const RecordFile& file_;
  WorkloadLines lines_;
  pid_t process_;
  std::atomic<off_t> place_ = 0;
  std::atomic<int64_t> calls_ = 0;
  std::atomic<int64_t> saved_ = 0;
};

}  // namespace autotune
