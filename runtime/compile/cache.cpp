#include "compile/cache.hpp"

#include <fmt/core.h>

#include <fstream>
#include <random>
#include <sstream>

#include "core/text.hpp"

namespace autotune {

// A file is a line with a checksum of the kernel's id and the rest of the file, a line of resources, and the cubin.

KernelCache::KernelCache(const std::filesystem::path& root, const std::string& compiler,
                         std::shared_ptr<const ToolkitHeaders> headers)
    : folder_(root.empty() ? root : root / compiler), headers_(std::move(headers)) {}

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

  Build build;
  rest >> build.resources.registers >> build.resources.spill_bytes >> build.resources.static_shared_bytes;
  build.cubin = body.substr(body.find('\n') + 1);
  return build;
}

bool KernelCache::has(const std::string& kernel_id) const {
  std::error_code unknown;
  return !folder_.empty() && std::filesystem::exists(folder_ / kernel_id, unknown);
}

void KernelCache::store(const Kernel& kernel, const Build& build) const {
  if (folder_.empty() || !build.succeeded()) return;
  const std::string id = kernel.id();
  const auto& [registers, spill_bytes, static_shared_bytes] = build.resources;
  const std::string body = fmt::format("{} {} {}\n", registers, spill_bytes, static_shared_bytes) + build.cubin;

  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  const std::filesystem::path draft = folder_ / fmt::format("{}.{:08x}.tmp", id, std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << checksum_of(kernel, body) << '\n' << body;
  file.close();
  if (file) std::filesystem::rename(draft, folder_ / id, error);
  if (!file || error) std::filesystem::remove(draft, error);
}

}  // namespace autotune
