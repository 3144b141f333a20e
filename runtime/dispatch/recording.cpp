#include "dispatch/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <charconv>
#include <thread>
#include <utility>

#include "operations.hpp"

namespace autotune {
namespace {

constexpr size_t count_width = 15;
constexpr int64_t most_calls = 999'999'999'999'999;
constexpr std::string_view last_column = "calls\n";

using LineBuffer = std::array<char, 8192>;

class OpenFile {
 public:
  explicit OpenFile(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor_ < 0) return;
    flock(descriptor_, LOCK_UN);  // Closing is not enough if another thread has forked meanwhile.
    close(descriptor_);
  }

  /// Negative unless it is an open, regular file.
  off_t size() const {
    struct stat facts {};
    return fstat(descriptor_, &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : -1;
  }

  /// A process that is stopped while it has the lock must not hold up the others for long.
  [[nodiscard]] bool lock(RecordFile::Wait wait) const {
    for (int tries = wait == RecordFile::Wait::No ? 0 : 2000; flock(descriptor_, LOCK_EX | LOCK_NB) != 0; --tries) {
      if (errno != EWOULDBLOCK) return true;  // The file system has no locks.
      if (tries == 0) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return true;
  }

  std::string_view read(LineBuffer& buffer, off_t at) const {
    return {buffer.data(),
            static_cast<size_t>(std::max<ssize_t>(pread(descriptor_, buffer.data(), buffer.size(), at), 0))};
  }

  [[nodiscard]] bool write(std::string_view text, off_t at) const {
    return pwrite(descriptor_, text.data(), text.size(), at) == std::ssize(text);
  }

  [[nodiscard]] bool append(std::string_view text, off_t end) const {
    if (write(text, end)) return true;
    [[maybe_unused]] const int ignored = ftruncate(descriptor_, end);
    return false;
  }

 private:
  int descriptor_;
};

template <class... Values>
std::string_view format_into(LineBuffer& buffer, fmt::format_string<const Values&...> format, const Values&... values) {
  return {buffer.data(), fmt::format_to_n(buffer.data(), buffer.size(), format, values...).out};
}

struct StoredCount {
  off_t place;
  int64_t calls;
};

/// Searches from the first whole line after `start`. A row that was reformatted by hand is missed, which is harmless
/// because the tuner sums duplicate rows.
std::optional<StoredCount> find_count(const OpenFile& file, std::string_view row, off_t start) {
  LineBuffer buffer;
  for (bool is_whole = false;;) {
    std::string_view text = file.read(buffer, start);
    if (text.find('\n') == std::string_view::npos) return std::nullopt;
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      if (std::exchange(is_whole, true) && end == row.size() + count_width && text.starts_with(row)) {
        StoredCount found{start + std::ssize(row), 0};
        const char* digits = text.data() + text.find_first_not_of(' ', row.size());
        const bool is_number = std::from_chars(digits, text.data() + end, found.calls).ptr == text.data() + end;
        if (is_number && found.calls > 0) return found;
      }
      start += static_cast<off_t>(end + 1);
    }
  }
}

}  // namespace

std::filesystem::path recording_of(const std::filesystem::path& path, const Operation& operation,
                                   const Problem& problem) {
  std::string keys;
  for (const std::string& key : operation.optional_keys()) {
    if (find_value(problem.variant, key) != nullptr) keys += "." + key;
  }
  const bool is_main_file = &operation == &default_operation() && keys.empty();
  const std::string infix = is_main_file ? "" : "." + std::string(operation.name()) + keys;
  return path.parent_path() / (path.stem().string() + infix + path.extension().string());
}

std::vector<std::filesystem::path> recordings_of(const std::filesystem::path& path, const Operation& operation) {
  std::vector<Problem> problems(1);
  for (const std::string& key : operation.optional_keys()) {
    for (Problem problem : std::vector(problems)) {
      problem.variant.push_back({key, ""});
      problems.push_back(std::move(problem));
    }
  }
  std::vector<std::filesystem::path> paths;
  for (const Problem& problem : problems) {
    std::filesystem::path its = recording_of(path, operation, problem);
    if (std::error_code unknown; exists(its, unknown)) paths.push_back(std::move(its));
  }
  return paths;
}

WorkloadLines workload_lines(const Problem& problem) {
  WorkloadLines lines;
  for (const Settings* part : {&problem.sizes, &problem.variant}) {
    for (const auto& [name, value] : *part) {
      lines.header += name + ",";
      lines.row += to_text(value) + ",";
    }
  }
  return lines;
}

RecordFile::RecordFile(const std::filesystem::path& path, Log warn) : path_(absolute(path)), warn_(std::move(warn)) {}

bool RecordFile::add(std::string_view header, std::string_view row, int64_t calls, Wait wait,
                     std::atomic<off_t>& place) const {
  const OpenFile file(path_);
  if (file.size() < 0) return complain("it cannot be opened for writing"), true;
  if (!file.lock(is_held_up_ ? Wait::No : wait)) {
    if (wait == Wait::Briefly && !is_held_up_.exchange(true)) complain("another process keeps it locked");
    return false;
  }
  is_held_up_ = false;

  LineBuffer buffer;
  bool is_written = file.size() > 0 || file.append(format_into(buffer, "{}{}", header, last_column), 0);
  const off_t end = file.size();
  if (const std::string_view start = file.read(buffer, 0);
      is_written && !(start.starts_with(header) && start.substr(header.size()).starts_with(last_column))) {
    return complain("it holds something else; name a new file"), true;
  }
  std::optional<StoredCount> stored = place > 0 ? find_count(file, row, place - 1) : std::nullopt;
  if (!stored) stored = find_count(file, row, 0);
  if (stored) {
    place = stored->place - std::ssize(row);
    is_written = file.write(format_into(buffer, "{:{}}", std::min(stored->calls + calls, most_calls), count_width),
                            stored->place);
  } else if (end + std::ssize(row) + 64 > most_workload_bytes) {
    complain("it has reached 4 MiB; tune it, and start another");
  } else if (is_written) {
    const char* gap = file.read(buffer, end - 1) == "\n" ? "" : "\n";
    is_written = file.append(format_into(buffer, "{}{}{:{}}\n", gap, row, calls, count_width), end);
    place = end;
  }
  if (!is_written) complain("a write failed; the disk may be full");
  return true;
}

void RecordFile::complain(const char* cause) const {
  if (!has_complained_.exchange(true)) warn_(fmt::format("the recording {} misses calls: {}", path_, cause));
}

CallCounter::CallCounter(const RecordFile& file, const Problem& problem)
    : file_(file), lines_(workload_lines(problem)), process_(getpid()) {}

void CallCounter::count() {
  const int64_t calls = calls_.fetch_add(1, std::memory_order_relaxed) + 1;
  if (std::has_single_bit(static_cast<uint64_t>(calls)))
    save(calls == 1 ? RecordFile::Wait::Briefly : RecordFile::Wait::No);
}

void CallCounter::save(RecordFile::Wait wait) {
  if (process_ != getpid()) return;  // A forked child's copy holds its parent's calls.
  const int64_t calls = calls_;
  int64_t saved = saved_;
  while (saved < calls && !saved_.compare_exchange_weak(saved, calls)) {
  }
  if (saved < calls && !file_.add(lines_.header, lines_.row, calls - saved, wait, place_)) saved_ -= calls - saved;
}

}  // namespace autotune
