// Turns a snapshot into a manifest and the files that it names.
#pragma once

#include "capture/replay/snapshot.hpp"
#include "support/settings.hpp"

namespace autotune::capture {

/// What the manifest says beyond the snapshot. Paths are relative to the manifest.
struct ManifestHead {
  std::string name;
  std::string origin;  // For its first comment, as in "launch 1 of blur".
  std::string source;
  std::vector<std::string> include_dirs;
  std::vector<std::string> options;
  Settings parameters;  // Each macro, and its value in the program's build.
  std::string entry;
  std::optional<std::string> overload;
  LaunchShape shape;
};

struct CaptureFiles {
  std::string manifest;
  std::map<std::string, std::string> others;  // By name.
  std::vector<std::string> outputs;           // The buffers that are compared.
  std::vector<std::string> notes;
};

/// Throws a BadInput failure if the kernel changed no buffer.
CaptureFiles describe_snapshot(Snapshot snapshot, const ManifestHead& head);

}  // namespace autotune::capture
