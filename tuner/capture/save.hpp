// Saves one launch as a folder with a manifest and its data.
#pragma once

#include "capture/draft_folder.hpp"
#include "capture/replay/paused_program.hpp"
#include "worker/compile_pool.hpp"

namespace autotune::capture {

inline constexpr int64_t default_limit_mib = 4096;

struct CaptureSettings {
  std::string kernel;
  int64_t launch = 1;            // From 1.
  std::filesystem::path source;  // Empty: find it.
  std::vector<std::string> options;
  std::filesystem::path out;
  int64_t limit_mib = default_limit_mib;  // On the GPU memory that the launch can reach.
};

/// What a program gave NVRTC.
struct Compilation {
  std::string source;
  std::vector<std::string> options;
};

struct SavedCapture {
  std::string origin;
  std::filesystem::path manifest;
  std::filesystem::path source;
  int64_t bytes = 0;
  std::vector<std::string> outputs;
  std::vector<std::string> notes;
};

class CaptureWriter {
 public:
  /// Throws a BadInput failure if the source cannot be read, or if `out` is taken or cannot be created.
  explicit CaptureWriter(CaptureSettings settings);

  const CaptureSettings& settings() const { return settings_; }

  /// Either it throws, or the whole capture is in place. It can be called only once. `compilation` may be null.
  SavedCapture save(PausedProgram& program, const SeenLaunch& launch, const Compilation* compilation, Builder& builder);

 private:
  void require_disk(uint64_t bytes) const;

  CaptureSettings settings_;
  std::optional<DraftFolder> draft_;
};

}  // namespace autotune::capture
