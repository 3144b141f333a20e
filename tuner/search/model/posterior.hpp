#pragma once

#include "search/model/cholesky.hpp"
#include "search/model/covariance.hpp"

namespace autotune {

/// What a Gaussian process believes of some candidates' scores, given its evidence. Either may grow at any time. A new
/// piece of evidence costs their product, and a new candidate the square of the evidence.
class Posterior {
 public:
  explicit Posterior(Covariance covariance) : covariance_(std::move(covariance)) {}

  [[nodiscard]] const std::vector<Site>& evidence() const { return evidence_; }
  [[nodiscard]] const std::vector<Site>& candidates() const { return candidates_; }

  /// Narrows the deviations at once, as those do not depend on the score. That keeps a batch's proposals apart.
  void add_evidence(const Site& site);
  void add_candidates(std::vector<Site> sites);

  /// By candidate. `scores` are by evidence; one that is not known yet is taken to be what the others predict.
  [[nodiscard]] std::vector<float> means(const std::vector<std::optional<double>>& scores);
  [[nodiscard]] const std::vector<float>& variances() const { return variances_; }

 private:
  /// Fills in a row of `whitened_`, from a candidate on.
  void whiten(size_t row, size_t first);

  Covariance covariance_;
  std::vector<Site> evidence_;
  std::vector<Covariance::From> from_evidence_;
  Cholesky factor_;
  std::vector<size_t> scored_;  // The evidence whose scores have been given, and its own factor.
  Cholesky scored_factor_;

  std::vector<Site> candidates_;
  std::vector<std::vector<float>> whitened_;  // L^-1 of the covariances, by evidence and candidate.
  std::vector<float> variances_;
};

}  // namespace autotune
