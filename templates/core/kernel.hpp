#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings.hpp"

namespace autotune {

struct SourceFile {
  std::string name;
  std::string text;
};

/// A source file, followed by all that it includes.
class Program {
 public:
  explicit Program(std::vector<SourceFile> files);

  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  [[nodiscard]] const std::string& hash() const { return hash_; }

 private:
  std::vector<SourceFile> files_;
  std::string hash_;
};

/// Device source that the build embedded, by its path below templates/.
std::shared_ptr<const Program> built_in_program(std::string_view path);
std::shared_ptr<const Program> find_built_in_program(std::string_view path);  // Null if there is none.

/// All that a compiler needs to make one binary.
struct Kernel {
  std::shared_ptr<const Program> program;
  std::string entry;
  Settings macros;
  std::string architecture;  // As NVRTC names it: sm_90a.

  [[nodiscard]] std::vector<std::string> options() const;

  /// Covers source, includes, entry, options and architecture, but not the compiler's version.
  [[nodiscard]] std::string id() const;
};

}  // namespace autotune
