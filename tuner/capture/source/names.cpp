#include "capture/source/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace autotune::capture {
namespace {

/// Removes a final bracketed list, as in "f<g<1>>" or "f(int (*)[2])".
std::string without_last_list(std::string name, char open, char close) {
  if (!name.ends_with(close)) return name;
  int depth = 0;
  do {
    depth += name.back() == close ? 1 : name.back() == open ? -1 : 0;
    name.pop_back();
  } while (depth > 0 && !name.empty());
  return name;
}

std::string demangled(const std::string& mangled) {
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!text) return mangled;
  std::string name = text.get();
  // nvcc puts what has internal linkage in a namespace of its own.
  for (const char* hidden : {"_INTERNAL_", "(anonymous namespace)"}) {
    for (size_t at = name.find(hidden); at != std::string::npos; at = name.find(hidden, at + 1)) {
      const bool starts_word =
          at == 0 || (std::isalnum(static_cast<unsigned char>(name[at - 1])) == 0 && name[at - 1] != '_');
      const size_t end = name.find("::", at);
      if (starts_word && end != std::string::npos) name.erase(at, end + 2 - at);
    }
  }
  return name;
}

}  // namespace

std::string source_name(const std::string& mangled) {
  std::string name = without_last_list(demangled(mangled), '(', ')');
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string parameter_types(const std::string& mangled) {
  const std::string whole = demangled(mangled);
  const std::string list = whole.substr(without_last_list(whole, '(', ')').size());
  return list.empty() ? list : list.substr(1, list.size() - 2);
}

std::string bare_name(const std::string& name) {
  const std::string qualified = without_last_list(name, '<', '>');
  return qualified.substr(qualified.rfind(':') + 1);
}

bool is_named(const std::string& mangled, const std::string& wanted) {
  std::string name = "::" + source_name(mangled);
  std::string ending = "::" + wanted;
  std::erase(name, ' ');
  std::erase(ending, ' ');
  return mangled == wanted || name.ends_with(ending) || without_last_list(name, '<', '>').ends_with(ending);
}

}  // namespace autotune::capture
