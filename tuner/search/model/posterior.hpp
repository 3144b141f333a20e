#pragma once

#include "search/model/covariance.hpp"
#include "support/cholesky.hpp"

namespace autotune {

/// A Gaussian process posterior over the candidates' scores, updated incrementally. With E observations (the evidence)
/// and C candidates, adding an observation costs O(EC), and adding a candidate O(E^2).
class Posterior {
 public:
  explicit Posterior(Covariance covariance) : covariance_(std::move(covariance)) {}

  const std::vector<Input>& evidence() const { return evidence_; }
  const std::vector<Input>& candidates() const { return candidates_; }

  /// Reduces the variances at once, as they do not depend on the score. That keeps a batch's proposals apart.
  void add_evidence(const Input& input);
  void add_candidates(std::vector<Input> inputs);

  /// The posterior mean of each candidate. `scores` are indexed by evidence; pending ones take their predicted values.
  std::vector<float> means(const std::vector<std::optional<double>>& scores);
  const std::vector<float>& variances() const { return variances_; }

 private:
  /// Fills in a row of `whitened_`, from a candidate on.
  void whiten(size_t row, size_t first);

  Covariance covariance_;
  std::vector<Input> evidence_;
  std::vector<Covariance::From> from_evidence_;
  Cholesky factor_;
  std::vector<size_t> scored_;  // The evidence that has scores.
  Cholesky scored_factor_;

  std::vector<Input> candidates_;
  std::vector<std::vector<float>> whitened_;  // L^-1 of the covariances, by evidence and candidate.
  std::vector<float> variances_;
};

}  // namespace autotune
