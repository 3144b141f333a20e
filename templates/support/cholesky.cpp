#include "support/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autotune {

void Cholesky::append(std::vector<double> covariances) {
  std::vector<double> row = whiten(std::move(covariances));
  const double explained = std::transform_reduce(row.begin(), row.end() - 1, row.begin(), 0.0);
  row.back() = std::sqrt(std::max(row.back() - explained, 1e-6));
  rows_.push_back(std::move(row));
}

std::vector<double> Cholesky::whiten(std::vector<double> values) const {
  for (size_t i = 0; i < size(); ++i) {
    const std::vector<double>& row = rows_[i];
    values[i] = (values[i] - std::transform_reduce(row.begin(), row.end() - 1, values.begin(), 0.0)) / row.back();
  }
  return values;
}

std::vector<double> Cholesky::solve(std::vector<double> values) const {
  values = whiten(std::move(values));
  for (size_t i = size(); i-- > 0;) {
    const double solved = values[i] /= rows_[i].back();
    for (size_t j = 0; j < i; ++j) values[j] -= rows_[i][j] * solved;
  }
  return values;
}

}  // namespace autotune
