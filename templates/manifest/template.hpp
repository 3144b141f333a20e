#pragma once

#include <atomic>

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// A manifest's kernel for one shape and GPU. The manifest must outlive it.
class KernelTemplate final : public Template {
 public:
  /// `interface` holds a value for each interface parameter, or none. Only configs with those values are valid.
  KernelTemplate(const Manifest& manifest, const Settings& sizes, const DeviceFacts& device, Settings interface = {});

  std::string_view name() const override { return manifest_.name; }
  std::string_view edition() const override { return manifest_.edition; }
  std::string data_hash() const override;
  const std::vector<Parameter>& parameters() const override { return manifest_.vocabulary.parameters(); }
  Objection why_unfit() const override { return std::nullopt; }
  /// Throws a BadInput failure once costly formulas have rejected too many configs in a row.
  Objection why_invalid(const Config& config) const override;
  std::vector<std::string_view> objections(const Config& config) const override;
  Plan plan(const Config& config) const override { return plan_of(manifest_.candidate, config); }
  std::optional<Seconds> estimate(const Config& /*config*/) const override { return std::nullopt; }

  /// The default config. If that had to be repaired, the sample shapes' defaults follow, since packs hold those.
  std::vector<Config> defaults() const override;

  /// Each parameter's first value, or else the nearest config that is valid, if one is found.
  std::optional<Config> default_config() const;

  /// The reference's launches, or else the default config's. Throws a BadInput failure if there can be none.
  Plan reference() const;

  /// The check's launches, with the default config's values.
  Plan check() const;

  /// For the formulas that depend on no parameter outside the interface.
  Scope interface_scope() const { return scope_.with(first_values()); }

 private:
  Config first_values() const;
  Config required_default() const;
  Plan default_plan_of(const Routine& routine, const char* title) const;
  Objection why_unpassable(const ArgumentSpec& argument, Scope& scope) const;
  Objection first_objection(Scope& scope) const;
  void charge_rejection(const Scope& scope) const;
  Objection why_beyond_limits(const Routine& routine, Scope& scope) const;
  Plan plan_of(const Routine& routine, const Config& config) const;

  const Manifest& manifest_;
  DeviceFacts device_;
  Settings interface_;
  Scope scope_;
  mutable std::atomic<size_t> fruitless_steps_ = 0;  // Spent since the last valid config.
};

/// Representative shapes, for packs that name no workload.
std::vector<Settings> sample_shapes(const Manifest& manifest);

}  // namespace autotune::manifest
