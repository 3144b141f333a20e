#pragma once

#include <cstddef>
#include <vector>

namespace autotune {

/// The lower triangular L for which L L^T is a covariance matrix, grown a row at a time.
class Cholesky {
 public:
  /// `covariances` are with each earlier row, and then with itself.
  void append(std::vector<double> covariances);

  size_t size() const { return rows_.size(); }
  const std::vector<double>& row(size_t index) const { return rows_[index]; }

  /// L^-1 v. Whatever v has beyond `size` stays as it is.
  std::vector<double> whiten(std::vector<double> values) const;

  /// (L L^T)^-1 v.
  std::vector<double> solve(std::vector<double> values) const;

 private:
  std::vector<std::vector<double>> rows_;
};

}  // namespace autotune
