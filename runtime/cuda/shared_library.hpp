#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace autotune {

/// A library that is loaded when first needed. It is never unloaded: CUDA's libraries do not survive that.
class SharedLibrary {
 public:
  /// By path, or by name through the system's search.
  static std::optional<SharedLibrary> open(const std::string& name);

  /// By name through the system's search, then in the usual toolkit folders and the one that the build used, and then
  /// beside a cuBLAS that the program has loaded, as from a Python environment.
  static std::optional<SharedLibrary> open_from_toolkit(const std::string& name);

  static std::string last_error();

  std::filesystem::path path() const;

  template <class Function>
  Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* address_of(const char* symbol) const;

  void* handle_;
};

}  // namespace autotune

#define AUTOTUNE_QUOTE(symbol) #symbol

/// Declares a member that points to a header's function, looked up in a member named `library`. CUDA's headers map
/// some names to versioned ones by macro, and the member follows them.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared
#define AUTOTUNE_IMPORT(name) decltype(&::name) name = library.function<decltype(::name)>(AUTOTUNE_QUOTE(name))
