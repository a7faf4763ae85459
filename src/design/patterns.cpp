#include "gyrus/design/patterns.hpp"

namespace gyrus::design {

Array make_patterns(RawResponses& raw, const PatternRecipe& recipe, Eigen::Ref<Tile> patterns,
                    const Indices& censored) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  for (std::size_t run = 0; run < recipe.fixation.size(); ++run) {
    auto series = raw.middleRows(recipe.runs[run].begin, recipe.runs[run].size());
    const Row mean = raw(recipe.fixation[run], Eigen::all).colwise().mean();
    const Row baseline = (mean > 0).select(mean, NAN);
    series = 100 * (series.rowwise() / baseline - 1);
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
