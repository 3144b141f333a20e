#pragma once

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// A user's kernel. Its problems have no variant, and its sizes in the manifest's order. Safe for threads.
class KernelOperation final : public Operation {
 public:
  explicit KernelOperation(Files files);

  const Manifest& manifest() const { return manifest_; }
  Problem problem(std::span<const int64_t> sizes) const;

  std::string_view name() const override { return manifest_.name; }
  std::span<const Field> fields() const override { return fields_; }
  SizeRange read_shape(const std::string& text) const override;
  bool verifies_ranges() const override { return true; }
  bool has_estimates() const override { return false; }
  Templates templates(const Problem& problem, const DeviceFacts& device) const override;
  TestCase test_case(const Problem& problem, const DeviceFacts& device) const override;
  VerifyShapes verify_shapes() const override;
  PackSamples samples() const override;
  Work work(const Problem& problem) const override;
  Problem for_config(const Problem& problem, const Config& config) const override;
  std::string reference_name() const override;
  std::vector<std::string> caveats() const override;
  std::string crash_hint() const override;

  /// The elements of each of the caller's arguments; 0 for a scalar or a texture.
  std::vector<int64_t> counts(const Problem& problem, const DeviceFacts& device) const;

  /// The operands without the reference. Any GPU's facts will do to check counts and data files.
  TestCase inputs(const Problem& problem, const DeviceFacts& device) const;

 private:
  /// A problem without interface values gets those of its default config.
  Settings interface_of(const Problem& problem, const DeviceFacts& device) const;

  Manifest manifest_;
  std::vector<Field> fields_;
};

}  // namespace autotune::manifest
