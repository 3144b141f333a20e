#include "dispatch/environment.hpp"

#include <autotune/autotune.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "compile/background_compiler.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Empty if there is no home. The XDG specification has relative paths ignored.
std::filesystem::path user_folder(const char* xdg_name, const char* below_home) {
  if (const std::filesystem::path base = environment_variable(xdg_name); base.is_absolute()) return base / "autotune";
  const std::filesystem::path home = environment_variable("HOME");
  return home.empty() ? home : home / below_home / "autotune";
}

std::filesystem::path toolkit_folder() {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string folder = environment_variable(name); !folder.empty()) return folder;
  }
  return "/usr/local/cuda";
}

/// The toolkit's own goes before that on the PATH, since the toolkit's headers are the ones that NVRTC reads.
NvccPlaces nvcc_places() {
  std::error_code unknown;
  if (const char* chosen = secure_getenv("AUTOTUNE_NVCC")) return {std::filesystem::absolute(chosen, unknown)};
  return {.folders = (toolkit_folder() / "bin").string() + ":" + environment_variable("PATH")};
}

/// Nothing if the variable is not set.
std::optional<int64_t> number_variable(const char* name, int64_t most) {
  const std::string text = environment_variable(name);
  if (text.empty()) return std::nullopt;
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number > most)
    refuse_input(fmt::format("{} is '{}'; it must be a whole number from 0 to {}", name, text, most));
  return number;
}

int64_t cache_limit_bytes() {
  const std::optional<int64_t> mib = number_variable("AUTOTUNE_CACHE_MIB", int64_t{1} << 40);
  return mib ? *mib << 20 : KernelCache::default_limit_bytes;
}

size_t background_jobs() {
  const std::optional<int64_t> jobs = number_variable("AUTOTUNE_BACKGROUND_JOBS", most_background_jobs);
  return jobs ? static_cast<size_t>(*jobs) : default_background_jobs();
}

std::filesystem::path shipped_folder() {
  if (const char* chosen = secure_getenv("AUTOTUNE_SHIPPED")) return chosen;
  const std::filesystem::path file = library_file();
  return file.empty() ? file : file.parent_path() / "autotune";
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path library_file() {
  // The version string lies in libautotune, even when this code is linked into a program.
  Dl_info library{};
  if (dladdr(autotune_version(), &library) == 0) return {};
  std::error_code unknown;
  return std::filesystem::canonical(library.dli_fname, unknown);
}

void name_databases(DatabaseList& databases, std::string_view paths, DatabaseList::Origin origin) {
  const std::vector<std::string> pieces = split(paths, ":");
  databases.paths = {pieces.begin(), pieces.end()};
  databases.origin = origin;
}

Environment read_environment() {
  const std::string log = environment_variable("AUTOTUNE_LOG");
  Environment environment{.databases = {.shipped = shipped_folder()},
                          .compiler = {environment_variable("AUTOTUNE_NVRTC"), user_folder("XDG_CACHE_HOME", ".cache"),
                                       toolkit_folder(), cache_limit_bytes(), nvcc_places()},
                          .record = environment_variable("AUTOTUNE_RECORD"),
                          .logs_selections = !log.empty() && log != "0",
                          .background_jobs = background_jobs()};
  DatabaseList& databases = environment.databases;
  name_databases(databases, environment_variable("AUTOTUNE_DB"), DatabaseList::Origin::Environment);
  if (databases.paths.empty()) {
    databases.origin = DatabaseList::Origin::Default;
    if (const auto data = user_folder("XDG_DATA_HOME", ".local/share"); !data.empty())
      databases.paths = {data / "tuning.db"};
  }
  return environment;
}

}  // namespace autotune
