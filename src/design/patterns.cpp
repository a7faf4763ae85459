#include "gyrus/design/patterns.hpp"

namespace gyrus::design {

Array make_patterns(RawResponses& raw, const PatternRecipe& recipe, Eigen::Ref<Tile> patterns,
                    const Indices& censored) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  for (std::size_t run = 0; run < recipe.fixation.size(); ++run) {
    Row mean = Row::Zero(raw.cols());
    for (const Index sample : recipe.fixation[run]) mean += raw.row(sample);
    mean /= static_cast<double>(recipe.fixation[run].size());
    const Row to_percent = (mean > 0).select(100 / mean, NAN);
    for (const Index sample : indices_in(recipe.runs[run]))
      raw.row(sample) = (raw.row(sample) - mean) * to_percent;
  }
  Tile samples(raw.rows(), raw.cols());
  Array offsets = clean_responses(raw, recipe.runs, recipe.standardize, samples, censored);
  for (Index row = 0; row < patterns.rows(); ++row) {
    Indices kept = kept_in(recipe.windows[row], censored);
    if (kept.empty()) kept = {recipe.windows[row].begin};
    patterns.row(row).setZero();
    for (const Index sample : kept) patterns.row(row) += samples.row(sample);
    patterns.row(row) /= static_cast<float>(kept.size());
  }
  return offsets;
}

}  // namespace gyrus::design
