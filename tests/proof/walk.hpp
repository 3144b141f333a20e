// A random walk among the shapes that one set of kernels serves. It bounds the compiles to those of one plan a series.
#pragma once

#include <set>

#include "proof/call.hpp"
#include "proof/session.hpp"

namespace autotune::proof {

class Walk {
 public:
  /// Draws variants and shapes until one suits the way, the narrowing and the options. Throws if next to none does.
  Walk(const Session& session, const Kind& kind, Way way, const Narrowing& narrowing, Random& random);

  /// Stays where it is if the shapes that it tries need other kernels.
  void step();

  const Variant& variant() const { return variant_; }
  const Shape& shape() const { return shape_; }
  const std::set<std::string>& kernel_ids() const { return kernel_ids_; }

  /// What runs for this shape. It is empty for a pack and a manifest.
  const Plan& plan() const { return plans_.back(); }

  /// These three are for the way `config`.
  const std::string& template_name() const { return template_name_; }
  std::string config() const { return to_text(config_); }
  std::optional<int64_t> most_blocks() const;

 private:
  bool start(const Kind& kind, Way way);
  bool draw_config(const Problem& problem);
  Problem problem_at(const Shape& shape) const;

  /// All that a call of this shape loads; nothing if the shape does not suit.
  std::vector<Plan> plans_at(const Shape& shape) const;
  std::optional<Plan> plan_of_config(const Problem& problem) const;

  const Session& session_;
  const Narrowing& narrowing_;
  Random& random_;
  DeviceFacts device_;
  bool must_be_faster_ = true;
  Variant variant_;
  Shape shape_;
  std::string template_name_;
  Config config_;
  std::vector<Plan> plans_;
  std::set<std::string> kernel_ids_;
};

}  // namespace autotune::proof
