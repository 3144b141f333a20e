#pragma once

#include <fmt/core.h>
#include <sys/stat.h>

#include <string>

namespace autotune {

/// A line that changes when the file is edited, replaced or removed.
inline std::string file_stamp(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {}.{}\n", path, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace autotune
