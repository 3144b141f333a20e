#include "cuda/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include "support/failure.hpp"

namespace autotune {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle == nullptr ? std::nullopt : std::optional(SharedLibrary(handle));
}

std::optional<SharedLibrary> SharedLibrary::open_from_toolkit(const std::string& name) {
  for (const char* folder : {"", AUTOTUNE_CUDA_LIBRARY_DIR "/", "/usr/local/cuda/lib64/"}) {
    if (auto library = open(folder + name)) return library;
  }
  for (const char* cublas : {"libcublasLt.so.13", "libcublasLt.so.12"}) {
    void* loaded = dlopen(cublas, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded == nullptr) continue;
    if (auto library = open(SharedLibrary(loaded).path().replace_filename(name))) return library;
  }
  return std::nullopt;
}

std::string SharedLibrary::last_error() {
  const char* error = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
  return error == nullptr ? "" : error;
}

std::filesystem::path SharedLibrary::path() const {
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &map);
  return map->l_name;
}

void* SharedLibrary::address_of(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw Failure(Cause::Cuda, fmt::format("{} has no {}; CUDA 12.0 or later is needed", path().string(), symbol));
}

}  // namespace autotune
