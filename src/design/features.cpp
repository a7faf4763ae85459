#include "gyrus/design/features.hpp"

#include <cmath>

namespace gyrus::design {

Matrix with_delays(const MatrixRef& values, const Indices& delays, const std::vector<Range>& runs) {
  const Index copies = std::ssize(delays);
  Matrix delayed = Matrix::Zero(values.rows(), values.cols() * copies);
  for (Index column = 0; column < delayed.cols(); ++column) {
    const Index delay = delays[column % copies];
    for (const Range run : runs) {
      const Range to = run.overlap(run.shifted(delay));
      if (to.empty()) continue;
      delayed.col(column).segment(to.begin, to.size()) =
          values.col(column / copies).segment(to.begin - delay, to.size());
    }
  }
  return delayed;
}

Matrix centred_by_rows(const MatrixRef& values, const Indices& rows, bool unit_variance) {
  Matrix centred(values.rows(), values.cols());
  Array own(rows.size());
  for (Index column = 0; column < values.cols(); ++column) {
    for (Index i = 0; i < own.size(); ++i) own[i] = values(rows[i], column);
    const double mean = own.mean();
    const double deviation = std::sqrt((own - mean).square().mean());
    const bool constant = deviation <= 1e-13 * std::abs(mean);
    const double scale = constant ? 0 : (unit_variance ? 1 / deviation : 1);
    centred.col(column) = (values.col(column).array() - mean) * scale;
  }
  return centred;
}

Matrix centred_by_rows(const Features& features, const Indices& rows, bool unit_variance) {
  Matrix centred = centred_by_rows(features.values, rows, unit_variance);
  for (const auto& [columns, make] : features.learned)
    centred.middleCols(columns.begin, columns.size()) =
        centred_by_rows(make(rows), rows, unit_variance);
  return centred;
}

}  // namespace gyrus::design
