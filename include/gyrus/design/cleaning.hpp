#pragma once

#include <optional>
#include <span>

#include "gyrus/design/responses.hpp"

namespace gyrus::design {

/// Volumes x components: orthonormal, and orthogonal to a constant. They span the polynomials up
/// to `order` and, as SPM's high-pass filter does, the cosines with a period of `cutoff` volumes
/// or more.
Matrix drift_basis(Index volumes, Index order, std::optional<double> cutoff);

/// How many components that has at most.
Index drift_count(Index volumes, Index order, std::optional<double> cutoff);

/// Takes regressors out of each run of a subject in one least-squares fit to its kept volumes, so
/// that no step brings back what another removed. It knows no feature or label.
class Cleaner {
 public:
  /// Adds the next run, which has a volume for each row of `regressors`. `censored` counts from
  /// its start, ascends, and leaves some volume. Those rows are not read.
  void add_run(const Matrix& regressors, const Indices& censored);

  /// Of all runs' samples, ascending.
  [[nodiscard]] const Indices& censored() const { return censored_; }
  /// The most independent regressors that a run has.
  [[nodiscard]] Index widest_basis() const;
  [[nodiscard]] double bytes() const;

  /// Each run keeps its mean, which its censored samples then hold, whatever they held before.
  void apply(RawResponses& samples) const;

  /// The run's volumes x what is removed from it, beside its mean.
  [[nodiscard]] Matrix removed_from(Index run) const { return runs_[run].with_spikes(); }

  /// Samples x independent columns that span what every one of `cleaners` removes, beside the
  /// runs' means. A censored sample is a spike. They must have the same runs.
  static Matrix removed_by_all(std::span<const Cleaner* const> cleaners);

 private:
  struct Run {
    Range samples;
    Indices censored;
    Matrix basis;  ///< orthonormal, centred, and zero in the censored rows

    /// The basis and the spikes, orthonormal and orthogonal to a constant over the kept rows.
    [[nodiscard]] Matrix with_spikes() const;
    void apply(Eigen::Ref<RawResponses> series) const;
  };

  std::vector<Run> runs_;
  Indices censored_;
};

}  // namespace gyrus::design
