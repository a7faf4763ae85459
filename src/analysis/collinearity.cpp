#include "collinearity.hpp"

#include <fmt/format.h>

#include "gyrus/core/linalg.hpp"

namespace gyrus::analysis {
namespace {

/// A variance inflation factor of 5.
constexpr double least_share = 0.8;
constexpr Index most_columns = 500;
constexpr std::size_t most_notes = 12;

/// A column of a band, at all its delays.
struct Feature {
  std::string name;
  Range columns;  ///< among those compared
  double explained = 0;
};

Matrix inverse(Matrix symmetric) {
  const Matrix identity = Matrix::Identity(symmetric.rows(), symmetric.rows());
  return gram(solve_lower(cholesky(std::move(symmetric)), identity));
}

/// Narrow bands first, while they are too few columns to explain anything by chance.
std::vector<Feature> choose(const config::Settings& settings, const Bands& bands,
                            Indices& columns) {
  const std::vector<Range>& places = bands.features.bands;
  const Index room = std::min(most_columns, bands.features.values.rows() / 4);
  Indices order = indices_in({0, std::ssize(places)});
  std::ranges::stable_sort(order, {}, [&](Index band) { return places[band].size(); });
  std::vector<Feature> features;
  for (const Index band : order) {
    if (std::ssize(columns) + places[band].size() > room) break;
    Range own = Range{0, std::ssize(settings.bands[band].delays)}.shifted(std::ssize(columns));
    for (const std::string& name : bands.column_names[band]) {
      features.push_back({settings.bands[band].name + ":" + name, own});
      own = own.shifted(own.size());
    }
    for (const Index column : indices_in(places[band])) columns.push_back(column);
  }
  return features;
}

auto block_of(const Matrix& all, const Feature& one, const Feature& other) {
  return all.block(one.columns.begin, other.columns.begin, one.columns.size(),
                   other.columns.size());
}

std::string note_on(const Feature& feature, const std::vector<Feature>& all,
                    const Matrix& correlations) {
  double strongest = 0;
  std::string partner;
  for (const Feature& other : all) {
    if (other.columns == feature.columns) continue;
    const Matrix between = block_of(correlations, feature, other);
    for (const double r : between.reshaped()) {
      if (std::abs(r) <= std::abs(strongest)) continue;
      strongest = r;
      partner = other.name;
    }
  }
  return fmt::format(
      "Nearly collinear: the other features explain {:.0f}% of {}; closest is {} (r = {:.2f})",
      100 * feature.explained, feature.name, partner, strongest);
}

}  // namespace

std::vector<std::string> describe_collinearity(const config::Settings& settings,
                                               const Bands& bands) {
  Indices columns;
  std::vector<Feature> features = choose(settings, bands, columns);
  if (features.size() < 2) return {};
  const Index samples = bands.features.values.rows();
  Matrix correlations = gram(design::centred_by_rows(bands.features.values(Eigen::all, columns),
                                                     indices_in({0, samples}), true)) /
                        static_cast<double>(samples);
  // The excess keeps exact copies invertible, and leaves a constant column unexplained.
  correlations.diagonal().setConstant(1 + 1e-8);
  const Matrix precision = inverse(correlations);
  for (Feature& feature : features)
    feature.explained = 1 - inverse(block_of(precision, feature, feature)).diagonal().mean();

  std::ranges::stable_sort(features, std::greater(), [](const Feature& feature) {
    return std::lround(100 * feature.explained);
  });
  std::vector<std::string> notes;
  for (const Feature& feature : features) {
    if (feature.explained >= least_share) notes.push_back(note_on(feature, features, correlations));
  }
  if (const std::size_t count = notes.size(); count > most_notes) {
    notes.resize(most_notes);
    notes.push_back(fmt::format("Nearly collinear: {} more features", count - most_notes));
  }
  return notes;
}

}  // namespace gyrus::analysis
