#include "gyrus/design/responses.hpp"

#include <limits>

namespace gyrus::design {

Indices kept_in(Range samples, const Indices& censored) {
  Indices kept = indices_in(samples);
  std::erase_if(kept, [&](Index sample) { return std::ranges::binary_search(censored, sample); });
  return kept;
}

Array clean_responses(const RawResponses& raw, const std::vector<Range>& runs, bool standardize,
                      Eigen::Ref<Tile> clean, const Indices& censored) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  Row offset = Row::Zero(raw.cols());
  for (const Range run : standardize ? runs : std::vector<Range>{{0, raw.rows()}}) {
    Row mean = Row::Zero(raw.cols());
    for (Index row = run.begin; row < run.end; ++row) mean += raw.row(row);
    mean /= static_cast<double>(run.size());
    Row variance = Row::Zero(raw.cols());
    for (Index row = run.begin; row < run.end; ++row) variance += (raw.row(row) - mean).square();
    const Row deviation = (variance / static_cast<double>(kept_in(run, censored).size())).sqrt();

    // NaN and infinity fail this comparison too.
    offset = (deviation > 1e-12 * mean.abs()).select(standardize ? offset : mean, missing);
    const Row scale = standardize ? Row(deviation.inverse()) : Row::Ones(raw.cols());
    for (Index row = run.begin; row < run.end; ++row) {
      clean.row(row) = ((raw.row(row) - mean) * scale).cast<float>().matrix();
    }
  }
  for (Index voxel = 0; voxel < raw.cols(); ++voxel) {
    if (std::isnan(offset[voxel])) clean.col(voxel).setZero();
  }
  return offset.transpose();
}

}  // namespace gyrus::design
