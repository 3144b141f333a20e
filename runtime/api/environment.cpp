#include "api/environment.hpp"

#include <cstdlib>

#include "core/text.hpp"

namespace autotune {
namespace {

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

/// Empty if there is no home. The XDG specification has relative paths ignored.
std::filesystem::path user_folder(const char* xdg_name, const char* below_home) {
  if (const std::filesystem::path base = variable(xdg_name); base.is_absolute()) return base / "autotune";
  const std::filesystem::path home = variable("HOME");
  return home.empty() ? home : home / below_home / "autotune";
}

}  // namespace

DatabaseList database_list(std::string_view paths, DatabaseList::Origin origin) {
  const std::vector<std::string> pieces = split(paths, ":");
  return {{pieces.begin(), pieces.end()}, origin};
}

Environment read_environment() {
  Environment environment{database_list(variable("AUTOTUNE_DB"), DatabaseList::Origin::Environment),
                          {variable("AUTOTUNE_NVRTC"), user_folder("XDG_CACHE_HOME", ".cache")}};
  if (const auto data = user_folder("XDG_DATA_HOME", ".local/share");
      environment.databases.paths.empty() && !data.empty()) {
    environment.databases = {{data / "tuning.db"}, DatabaseList::Origin::Default};
  }
  return environment;
}

}  // namespace autotune
