#include "compile/toolkit_headers.hpp"

#include <fmt/format.h>

#include <set>

#include "compile/file_stamp.hpp"
#include "support/text.hpp"

namespace autotune {

ToolkitHeaders::ToolkitHeaders(const std::filesystem::path& nvrtc, const std::filesystem::path& toolkit) {
  std::error_code unknown;
  const std::filesystem::path root = weakly_canonical(nvrtc, unknown).parent_path().parent_path();
  // CUDA 12's Python packages have a folder each.
  for (const std::filesystem::path& each : {root, root.parent_path() / "cuda_runtime", toolkit}) {
    if (!exists(each / "include/cuda_fp16.h", unknown)) continue;
    for (const char* below : {"include", "include/cccl", "../cuda_cccl/include", "../cuda_nvcc/include"}) {
      if (exists(each / below, unknown)) folders_.push_back(each / below);
    }
    return;
  }
}

std::vector<std::string> ToolkitHeaders::options() const {
  std::vector<std::string> options;
  options.reserve(folders_.size());
  for (const std::filesystem::path& folder : folders_) options.push_back("--include-path=" + folder.string());
  return options;
}

const std::string& ToolkitHeaders::fingerprint() const {
  std::call_once(has_fingerprint_, [&] {
    std::set<std::string> files;
    std::error_code unknown;
    for (const std::filesystem::path& folder : folders_) {
      for (const auto& file : std::filesystem::recursive_directory_iterator(
               folder, std::filesystem::directory_options::skip_permission_denied, unknown)) {
        files.insert(file_stamp(file.path()));
      }
    }
    fingerprint_ = hash_text(fmt::format("{}", fmt::join(files, "")));
  });
  return fingerprint_;
}

}  // namespace autotune
