#include "rsa_panel.hpp"

#include <boost/math/distributions/students_t.hpp>

#include "gyrus/core/random.hpp"

namespace gyrus::analysis::similarity {
namespace {

/// Ascending, which keeps the reading of a matrix in order.
Indices sample_of(Index count, bool resample, RandomStream random) {
  Indices picks = indices_in({0, count});
  if (!resample) return picks;
  for (Index& pick : picks) pick = random.below(count);
  std::ranges::sort(picks);
  return picks;
}

double t_quantile(Index sample) {
  return quantile(boost::math::students_t(static_cast<double>(sample - 1)), 0.975);
}

}  // namespace

Panel::Panel(std::vector<rsa::Rdm> matrices, Index regions, rsa::Measure measure, Indices members)
    : regions_(regions), of_subjects_(std::ssize(matrices)) {
  const Index subjects = of_subjects_ / regions;
  if (members.empty()) members = indices_in({0, subjects});
  for (Index region = 0; subjects > 1 && region < regions; ++region) {
    rsa::MeanRdm group;
    for (const Index subject : members) group.add(matrices[subject * regions + region]);
    matrices.push_back(group.mean());
  }
  for (rsa::Rdm& matrix : matrices) all_.emplace_back(std::move(matrix), measure);
}

Panel::Panel(rsa::Rdm lone, rsa::Measure measure) : regions_(1), of_subjects_(1) {
  all_.emplace_back(std::move(lone), measure);
}

Panel Panel::among(const Indices& items, const Indices& members) const {
  std::vector<rsa::Rdm> parts;
  parts.reserve(of_subjects_);
  for (Index i = 0; i < of_subjects_; ++i) parts.push_back(rsa::among(all_[i].values, items));
  return {std::move(parts), regions_, all_.front().measure, members};
}

Matrix compare(std::span<const Panel> layers, const Panel& measured) {
  return Matrix::NullaryExpr(std::ssize(layers), measured.size(), [&](Index layer, Index target) {
    return rsa::compare(layers[layer][target], measured[target]);
  });
}

Matrix bootstrap_margins(const Study& study, std::span<const Panel> layers, const Panel& measured) {
  const Index items = rsa::item_count(measured[0].values.size());
  const Eigen::ArrayXXd observed = compare(layers, measured);
  Eigen::ArrayXXd counts = Eigen::ArrayXXd::Zero(observed.rows(), observed.cols());
  Eigen::ArrayXXd sums = counts;
  Eigen::ArrayXXd squares = counts;
  for (Index draw = 0; draw < study.options.bootstrap; ++draw) {
    const std::uint64_t seed = study.settings.seed;
    const Indices shown = sample_of(items, study.options.resample_items,
                                    {seed, "sample of items", std::uint64_t(draw)});
    const Indices members = sample_of(study.subjects(), study.options.resample_subjects,
                                      {seed, "sample of subjects", std::uint64_t(draw)});
    std::vector<Panel> drawn;
    for (const Panel& layer : layers) drawn.push_back(layer.among(shown, members));
    const Eigen::ArrayXXd change =
        compare(drawn, measured.among(shown, members)).array() - observed;
    counts += change.isFinite().cast<double>();
    sums += change.isFinite().select(change, 0);
    squares += change.isFinite().select(change.square(), 0);
  }
  Matrix margins = ((squares - sums.square() / counts) / (counts - 1)).sqrt();

  // The degrees of freedom are those of the smaller sample.
  const Index own = margins.cols() / study.reported() * study.subjects();
  margins.leftCols(own) *= study.options.resample_items ? t_quantile(items) : NAN;
  if (study.subjects() == 1) return margins;
  const Index sample = !study.options.resample_subjects ? items
                       : study.options.resample_items   ? std::min(items, study.subjects())
                                                        : study.subjects();
  margins.rightCols(margins.cols() - own) *= t_quantile(sample);
  return margins;
}

}  // namespace gyrus::analysis::similarity
