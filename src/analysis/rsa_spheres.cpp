#include "rsa_spheres.hpp"

#include "responses.hpp"

namespace gyrus::analysis::similarity {
namespace {

/// The numbers of the subject's tiles that hold these voxels.
Range tiles_over(const Subject& subject, Range voxels) {
  const Index width = subject.tiles.front().size();
  return {voxels.begin / width, ceil_div(voxels.end, width)};
}

Range span_of(const std::vector<Indices>& spheres) {
  Range span{spheres.front().front(), 0};
  for (const Indices& sphere : spheres)
    span = {std::min(span.begin, sphere.front()), std::max(span.end, sphere.back() + 1)};
  return span;
}

/// Items x voxels, of trials x voxels.
Tile item_means(const Tile& trials, const Indices& items, Index count) {
  Tile sums = Tile::Zero(count, trials.cols());
  Eigen::VectorXf counts = Eigen::VectorXf::Zero(count);
  for (Index trial = 0; trial < trials.rows(); ++trial) {
    sums.row(items[trial]) += trials.row(trial);
    ++counts[items[trial]];
  }
  return counts.cwiseInverse().asDiagonal() * sums;
}

}  // namespace

SphereMatrices::SphereMatrices(const config::Settings& settings, const Responses& responses)
    : responses_(responses),
      places_(decoding::make_places({.searchlight = settings.rsa->searchlight},
                                    responses.data.subjects)) {
  for (const decoding::Places& own : places_) responses.check_width(settings, own.widest);
}

void SphereMatrices::of_subject(engine::Records& records, Index subject, Range tile,
                                const Sink& sink) const {
  std::vector<Indices> spheres;
  for (const Index centre : indices_in(tile)) spheres.push_back(places_[subject].voxels(centre));
  const Range span = span_of(spheres);
  const Patterns patterns = responses_.data.read_tiles(
      records, subject, tiles_over(responses_.data.subjects[subject], span), 0);
  Indices columns(span.size(), -1);
  for (Index column = 0; column < std::ssize(patterns.voxels); ++column) {
    if (span.contains(patterns.voxels[column]))
      columns[patterns.voxels[column] - span.begin] = column;
  }

  const rsa::Repeats& repeats = responses_.repeats[subject];
  const Index items = responses_.items().count();
  rsa::VoxelSets sets(item_means(patterns.values, repeats.items, items), patterns.offsets,
                      responses_.distance);
  for (Index place = 0; place < tile.size(); ++place) {
    Indices& sphere = spheres[place];
    if (columns[tile.begin + place - span.begin] < 0) sphere.clear();
    for (Index& voxel : sphere) voxel = columns[voxel - span.begin];
    std::erase(sphere, -1);
    rsa::Rdm matrix(rsa::pair_count(items));
    if (responses_.noise && !sphere.empty()) {
      rsa::Crossnobis crossnobis(repeats, *responses_.noise);
      const Matrix trials = patterns.values(Eigen::all, sphere).transpose().cast<double>();
      crossnobis.add(trials.colwise() + patterns.offsets(sphere).matrix());
      matrix = crossnobis.distances();
    } else {
      sets.distances(sphere, matrix.data());
    }
    sink(place, std::move(matrix));
  }
}

void SphereMatrices::for_each(engine::Records& records, Index subject, Range tile,
                              const Sink& sink) const {
  if (subject < std::ssize(places_)) return of_subject(records, subject, tile, sink);
  std::vector<rsa::MeanRdm> group(tile.size());
  for (Index member = 0; member < subject; ++member)
    of_subject(records, member, tile,
               [&](Index place, const rsa::Rdm& matrix) { group[place].add(matrix); });
  for (Index place = 0; place < tile.size(); ++place) sink(place, group[place].mean());
}

double SphereMatrices::cost(Index subject) const {
  const Index pairs = rsa::pair_count(responses_.items().count());
  const double each = responses_.noise
                          ? responses_.crossnobis_cost(0, widest())
                          : static_cast<double>(pairs * (30 + 2 * widest()) + 1000 * widest());
  const Index members = subject < std::ssize(places_) ? 1 : subject;
  return static_cast<double>(members) * each + 200 * static_cast<double>(pairs);
}

double SphereMatrices::bytes(Index subject, const std::vector<Range>& tiles) const {
  const bool is_group = subject == std::ssize(places_);
  const Index own = is_group ? 0 : subject;
  const Subject& shape = responses_.data.subjects[own];
  // A tile's spheres reach about as far as its first and last do, and a tile more on each side.
  Index reach = 0;
  for (const Range tile : tiles) {
    reach = std::max(
        reach, places_[own].voxels(tile.end - 1).back() - places_[own].voxels(tile.begin).front());
  }
  const Index voxels = std::min(shape.voxels, 2 * reach + 2 * shape.tiles.front().size());
  const Index items = responses_.items().count();
  const Index per_sphere = 8 * widest() + (is_group ? 16 * rsa::pair_count(items) : 0);
  return tile_bytes(shape) + (responses_.noise ? 24 * std::pow(widest(), 2) : 0) +
         static_cast<double>(4 * voxels * (responses_.data.trials[own].count() + 3 * items + 50) +
                             tiles.front().size() * per_sphere + 40 * items * items);
}

}  // namespace gyrus::analysis::similarity
