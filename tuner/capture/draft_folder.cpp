#include "capture/draft_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <random>

#include "support/failure.hpp"
#include "temporary_file.hpp"

namespace autotune::capture {

DraftFolder::DraftFolder(const std::filesystem::path& parent, std::filesystem::perms permissions)
    : path_(parent / fmt::format(".autotune-{:08x}.tmp", std::random_device()())) {
  db::remove_abandoned_files(parent);
  if (mkdir(path_.c_str(), static_cast<mode_t>(permissions)) != 0)
    refuse_input(
        fmt::format("cannot create a folder in {}: {}", parent.string(), std::generic_category().message(errno)));
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  flock(descriptor_, LOCK_EX);
}

DraftFolder::~DraftFolder() {
  std::error_code kept;
  remove_all(path_, kept);
  close(descriptor_);
}

void DraftFolder::write(const std::string& name, std::string_view bytes) const {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen((path_ / name).c_str(), "wxe"), std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() || std::fflush(file.get()) != 0 ||
      fsync(fileno(file.get())) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + name);
}

void DraftFolder::publish(const std::filesystem::path& target) const {
  if (std::rename(path_.c_str(), target.c_str()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot create " + target.string());
}

}  // namespace autotune::capture
