#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace autotune {

/// A temporary folder in which programs run. If this process is killed, as it is when a compile takes too long, a guard
/// process ends those programs and their children, and removes the folder. Failures are thrown as Compiler failures.
class BuildFolder {
 public:
  BuildFolder();
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder();

  void write(const std::string& name, std::string_view bytes) const;

  /// Empty if there is no such file.
  std::string read(const std::string& name) const;

  /// Runs a program, given by its absolute path, and returns all that it printed. There is no exit status, since a
  /// program that links the library may reap its children itself.
  std::string run(std::vector<std::string> command) const;

 private:
  void remove() const;

  std::filesystem::path path_;
  int lifeline_ = -1;  // The guard acts when this pipe closes.
  pid_t guard_ = 0;    // It leads the programs' process group.
};

}  // namespace autotune
