#include "compile/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

#include "compile/file_stamp.hpp"
#include "compile/nvcc.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

namespace fs = std::filesystem;

/// A writer locks its temporary file, so one that can be locked was left by a process that has ended.
void remove_if_abandoned(const fs::path& draft) {
  const int file = open(draft.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  if (flock(file, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) unlink(draft.c_str());
  close(file);
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  const std::string draft = fmt::format("{}.{:08x}.tmp", path.string(), std::random_device()());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return;
  flock(file, LOCK_EX);
  if (write(file, bytes.data(), bytes.size()) != std::ssize(bytes) || rename(draft.c_str(), path.c_str()) != 0)
    unlink(draft.c_str());
  close(file);
}

std::vector<fs::path> paths_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error))
    paths.push_back(entry->path());
  return paths;
}

/// Removes abandoned temporary files, and the least recently used builds until the rest take no more than `most_bytes`.
void trim(const fs::path& root, int64_t most_bytes) {
  struct File {
    std::pair<int64_t, int64_t> last_use;
    int64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  for (const fs::path& folder : paths_in(root)) {
    if (!folder.filename().string().starts_with("nvrtc-")) continue;
    for (fs::path& path : paths_in(folder)) {
      struct stat status {};
      if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      if (path.extension() == ".tmp") {
        remove_if_abandoned(path);
      } else {
        files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, std::move(path)});
      }
    }
  }
  std::ranges::sort(files, std::greater(), &File::last_use);
  for (int64_t bytes = 0; const File& file : files) {
    bytes += file.bytes;
    if (bytes > most_bytes) unlink(file.path.c_str());
  }
}

std::string nvcc_stamp(std::string fingerprint, std::span<const std::string> headers) {
  for (const std::string& path : headers) fingerprint += file_stamp(path);
  return hash_text(fingerprint);
}

/// A kernel's id gives the place of its byte in the file, which stays empty.
int lock_byte(int file, const std::string& kernel_id, int16_t type) {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = std::stoi(kernel_id.substr(0, 7), nullptr, 16);
  byte.l_len = 1;
  return fcntl(file, F_SETLK, &byte);
}

}  // namespace

// A file is a line with a checksum of the kernel's id and the rest of the file, a line of resources, and the cubin.
// If nvcc built the cubin, `nvcc_stamp` and the headers' paths follow the resources, each after a tab. A file's time of
// modification is that of its last use, since many file systems do not keep times of access.

KernelCache::KernelCache(const std::filesystem::path& root, const std::string& compiler,
                         std::shared_ptr<const ToolkitHeaders> headers, int64_t limit_bytes,
                         std::function<std::string()> nvcc)
    : folder_(root.empty() ? root : root / compiler),
      headers_(std::move(headers)),
      limit_bytes_(limit_bytes),
      nvcc_(std::move(nvcc)) {}

std::string KernelCache::checksum_of(const Kernel& kernel, const std::string& body) const {
  return hash_text(kernel.id() + (kernel.program->uses_toolkit() && headers_ ? headers_->fingerprint() : "") + body);
}

std::optional<Build> KernelCache::find(const Kernel& kernel) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(folder_ / kernel.id(), std::ios::binary);
  std::string checksum;
  std::getline(file, checksum);
  std::stringstream rest;
  rest << file.rdbuf();
  const std::string body = rest.str();
  if (checksum_of(kernel, body) != checksum) return std::nullopt;
  utimensat(AT_FDCWD, (folder_ / kernel.id()).c_str(), nullptr, 0);

  Build build;
  rest >> build.resources.registers >> build.resources.spill_bytes >> build.resources.static_shared_bytes;
  std::string line;
  std::getline(rest, line);
  if (const std::vector<std::string> words = split(line, "\t"); !words.empty()) {
    build.headers.assign(words.begin() + 1, words.end());
    const std::string nvcc = nvcc_at_hand();
    if (!nvcc.empty() && words[0] != nvcc_stamp(nvcc, build.headers)) return std::nullopt;
  }
  build.cubin = body.substr(body.find('\n') + 1);
  return build;
}

bool KernelCache::has(const std::string& kernel_id) const {
  std::error_code unknown;
  return !folder_.empty() && std::filesystem::exists(folder_ / kernel_id, unknown);
}

void KernelCache::store(const Kernel& kernel, const Build& build) const {
  if (folder_.empty() || !build.succeeded()) return;
  const auto& [registers, spill_bytes, static_shared_bytes] = build.resources;
  std::string body = fmt::format("{} {} {}", registers, spill_bytes, static_shared_bytes);
  if (!nvcc_that_built(build.cubin).empty())
    body += fmt::format("\t{}\t{}", nvcc_stamp(nvcc_at_hand(), build.headers), fmt::join(build.headers, "\t"));
  body += '\n' + build.cubin;

  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  const std::string contents = checksum_of(kernel, body) + '\n' + body;
  write_atomically(folder_ / kernel.id(), contents);

  // Measuring takes a system call for each file, so each trim makes room for many builds.
  *room_bytes_ -= std::ssize(contents);
  if (*room_bytes_ >= 0) return;
  const int64_t room = limit_bytes_ / 16;
  *room_bytes_ = room;
  trim(folder_.parent_path(), limit_bytes_ - room);
}

CacheClaims::CacheClaims(const KernelCache& cache) {
  std::error_code unknown;
  fs::create_directories(cache.folder_, unknown);
  file_ = open((cache.folder_.parent_path() / "compiling.lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

CacheClaims::~CacheClaims() {
  if (file_ >= 0) close(file_);
}

bool CacheClaims::claim(const std::string& kernel_id) const {
  return lock_byte(file_, kernel_id, F_WRLCK) == 0 || (errno != EAGAIN && errno != EACCES);
}

void CacheClaims::release(const std::string& kernel_id) const { lock_byte(file_, kernel_id, F_UNLCK); }

}  // namespace autotune
