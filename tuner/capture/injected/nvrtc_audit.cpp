// Reports the source and options that a program gives NVRTC. With this library in LD_AUDIT, the dynamic linker asks it
// about every binding, including those by dlsym, which is how CuPy finds NVRTC. That copy of the library is in a
// namespace of its own, and shares no state with the injected one.
#include <link.h>
#include <nvrtc.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "capture/injected/connection.hpp"

namespace autotune::capture {
namespace {

/// Only the first NVRTC that a program binds is watched.
std::atomic<uintptr_t> real_create = 0;
std::atomic<uintptr_t> real_compile = 0;

std::mutex sources_mutex;

std::map<nvrtcProgram, std::string>& sources() {
  static auto* const all = new std::map<nvrtcProgram, std::string>;
  return *all;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the linker gives addresses as integers
nvrtcResult create_program(nvrtcProgram* program, const char* source, const char* name, int header_count,
                           const char* const* headers, const char* const* header_names) {
  const nvrtcResult result = reinterpret_cast<decltype(&nvrtcCreateProgram)>(real_create.load())(
      program, source, name, header_count, headers, header_names);
  const std::lock_guard lock(sources_mutex);
  if (result == NVRTC_SUCCESS) sources()[*program] = source;
  return result;
}

nvrtcResult compile_program(nvrtcProgram program, int option_count, const char* const* options) {
  const nvrtcResult result =
      reinterpret_cast<decltype(&nvrtcCompileProgram)>(real_compile.load())(program, option_count, options);
  const std::lock_guard lock(sources_mutex);
  if (const auto source = sources().extract(program); source && result == NVRTC_SUCCESS) {
    report(Message::of(Event::Compiled, int64_t{gettid()}, source.mapped(),
                       std::vector<std::string>(options, options + option_count)));
  }
  return result;
}
// NOLINTEND(performance-no-int-to-ptr)

template <class Function>
uintptr_t wrap(uintptr_t address, std::atomic<uintptr_t>& real, Function* wrapper) {
  uintptr_t first = 0;
  return real.compare_exchange_strong(first, address) || first == address ? reinterpret_cast<uintptr_t>(wrapper)
                                                                          : address;
}

}  // namespace
}  // namespace autotune::capture

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones
extern "C" unsigned la_version(unsigned /*linkers_version*/) { return LAV_CURRENT; }

extern "C" unsigned la_objopen(link_map* map, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  return std::strstr(map->l_name, "libnvrtc") != nullptr ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

extern "C" uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*user*/, uintptr_t* /*definer*/,
                                  unsigned* flags, const char* name) {
  using namespace autotune::capture;
  *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
  if (std::strcmp(name, "nvrtcCreateProgram") == 0) return wrap(symbol->st_value, real_create, create_program);
  if (std::strcmp(name, "nvrtcCompileProgram") == 0) return wrap(symbol->st_value, real_compile, compile_program);
  return symbol->st_value;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
