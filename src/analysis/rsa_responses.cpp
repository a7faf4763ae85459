#include "rsa_responses.hpp"

#include "gyrus/core/error.hpp"
#include "responses.hpp"

namespace gyrus::analysis::similarity {
namespace {

constexpr Index widest_covariance = 5000;

/// Runs are the folds. Within a single run, an item's k-th trial is in fold k.
rsa::Repeats repeats_of(const Trials& trials, const ItemList& shown, const Items& items) {
  rsa::Repeats repeats{{}, trials.runs};
  for (const std::string& name : shown.names) repeats.items.push_back(items.find(name).value_or(0));
  if (std::ranges::max(trials.runs) > 0) return repeats;
  Indices seen(items.count());
  for (const Index trial : trials.by_repetition())
    repeats.folds[trial] = seen[repeats.items[trial]]++;
  return repeats;
}

/// The matrix of some of a subject's trials, as their voxels come in.
class Accumulator {
 public:
  Accumulator(const Responses& owner, Index subject, Indices trials)
      : trials_(std::move(trials)),
        repeats_(owner.repeats[subject].only(trials_)),
        kind_(owner.distance),
        products_(owner.items().count()) {
    if (owner.noise) crossnobis_.emplace(repeats_, *owner.noise);
  }

  void add(const Matrix& all_trials) {
    const Matrix own = all_trials(Eigen::all, trials_);
    crossnobis_ ? crossnobis_->add(own) : products_.add(repeats_.means(own));
  }

  [[nodiscard]] rsa::Rdm matrix() const {
    return crossnobis_ ? crossnobis_->distances() : products_.distances(kind_);
  }

 private:
  Indices trials_;
  rsa::Repeats repeats_;
  rsa::Distance kind_;
  rsa::Products products_;
  std::optional<rsa::Crossnobis> crossnobis_;
};

/// Reads a subject's voxels in ascending order, a tile at a time.
class VoxelReader {
 public:
  VoxelReader(const TrialStudy& data, engine::Records& records, Index subject)
      : data_(data), records_(records), subject_(subject) {}

  /// Voxels x trials; NaN for a voxel that cannot be analysed.
  Matrix read(std::span<const Index> voxels) {
    Matrix trials(voxels.size(), data_.trials[subject_].count());
    const std::vector<Range>& tiles = data_.subjects[subject_].tiles;
    for (auto next = voxels.begin(); next != voxels.end();) {
      const Range tile = *std::ranges::upper_bound(tiles, *next, {}, &Range::end);
      const auto& [values, offsets] = latest_(tile, [&] {
        return std::pair(data_.read_tile(records_, subject_, tile),
                         read_offsets(records_, subject_, tile));
      });
      const Index first = next - voxels.begin();
      Indices inside;
      for (; next != voxels.end() && *next < tile.end; ++next) inside.push_back(*next - tile.begin);
      const Array own = offsets(inside);
      for (Index trial = 0; trial < trials.cols(); ++trial) {
        for (Index i = 0; i < own.size(); ++i)
          trials(first + i, trial) = values(trial, inside[i]) + own[i];
      }
    }
    return trials;
  }

 private:
  const TrialStudy& data_;
  engine::Records& records_;
  Index subject_;
  engine::Latest<Range, std::pair<Tile, Array>> latest_;
};

}  // namespace

Responses::Responses(const config::Settings& settings)
    : data(settings, compute::cpu_grain.tile_bytes) {
  const config::Rsa& rsa = *settings.rsa;
  subjects = settings.data.subjects;
  reads_records = true;
  distance = rsa.distance == "correlation" ? rsa::Distance::correlation : rsa::Distance::euclidean;
  const std::map<std::string, rsa::Noise> noises{{"identity", rsa::Noise::identity},
                                                 {"diagonal", rsa::Noise::diagonal},
                                                 {"shrinkage", rsa::Noise::shrinkage}};
  if (rsa.distance == "crossnobis") noise = noises.at(rsa.noise);
  find_items(settings);
  find_regions(rsa);
  if (!rsa.searchlight) check_width(settings, widest());
}

void Responses::find_items(const config::Settings& settings) {
  std::vector<ItemList> shown, distinct;
  for (const Trials& trials : data.trials) {
    const ItemList& all = shown.emplace_back(items_of(trials.table, settings.data.item));
    const Levels levels(all.names);
    distinct.push_back(
        levels.count() == all.count ? all : ItemList{all.file, levels.count(), levels.names});
  }
  // Where all subjects list each item once and alike, no other order can be meant.
  const bool has_one_order = std::ranges::all_of(
      shown, [&](const ItemList& list) { return list.names == distinct.front().names; });
  items_ = std::make_unique<Items>(settings, distinct.front(), has_one_order,
                                   &data.trials.front().table);
  for (std::size_t subject = 0; subject < subjects.size(); ++subject) {
    (void)items_->rows_in(distinct[subject], "subject " + subjects[subject]);
    repeats.push_back(repeats_of(data.trials[subject], shown[subject], *items_));
    if (!noise || repeats.back().least_folds() >= 2) continue;
    refuse("{}: the crossnobis distance needs each item of subject {} in two runs, or twice in one",
           shown[subject].file.string(), subjects[subject]);
  }
}

void Responses::find_regions(const config::Rsa& rsa) {
  if (rsa.atlas) {
    const Atlas atlas = read_atlas(*rsa.atlas, rsa.atlas_names, data.subjects);
    regions = atlas.names;
    voxels_ = atlas.voxels;
    return;
  }
  std::vector<Atlas::Voxels> all(subjects.size());
  for (const auto& [name, file] : rsa.regions) {
    regions.push_back(name);
    const Atlas mask = read_atlas(file, std::nullopt, data.subjects);
    for (std::size_t subject = 0; subject < all.size(); ++subject) {
      Indices& own = all[subject].emplace_back();
      for (const Indices& part : *mask.voxels[subject])
        own.insert(own.end(), part.begin(), part.end());
      std::ranges::sort(own);
    }
  }
  if (regions.empty()) regions = {""};
  for (std::size_t subject = 0; subject < all.size(); ++subject) {
    if (all[subject].empty()) all[subject] = {indices_in({0, data.subjects[subject].voxels})};
    voxels_.push_back(std::make_shared<const Atlas::Voxels>(std::move(all[subject])));
  }
}

Index Responses::widest() const {
  std::size_t most = 0;
  for (const auto& own : voxels_) {
    for (const Indices& region : *own) most = std::max(most, region.size());
  }
  return static_cast<Index>(most);
}

void Responses::check_width(const config::Settings& settings, Index voxels) const {
  if (noise != rsa::Noise::shrinkage || voxels <= widest_covariance) return;
  refuse("{}: a covariance of {} voxels is more than the limit of {}; set rsa.noise = \"diagonal\"",
         settings.file.string(), voxels, widest_covariance);
}

engine::Job Responses::start_job(const config::Settings& settings) const {
  std::vector<config::PathPattern> inputs;
  for (const auto& file : {settings.rsa->atlas, settings.rsa->atlas_names}) {
    if (file) inputs.push_back(*file);
  }
  for (const config::NamedPath& region : settings.rsa->regions) inputs.push_back(region.file);
  engine::Job job = data.start_job(settings, inputs);
  for (const Subject& subject : data.subjects)
    job.bytes += 16 * static_cast<double>(subject.voxels);
  return job;
}

Measurement Responses::measure(engine::Records& records, Index subject, Index region,
                               const PatternSink& sink) const {
  const rsa::Repeats& own = repeats[subject];
  std::vector<Accumulator> parts;
  parts.emplace_back(*this, subject, indices_in({0, std::ssize(own.items)}));
  // A crossnobis distance needs two folds in each half.
  for (Index half = 0; half < 2 && own.least_folds() >= (noise ? 4 : 2); ++half)
    parts.emplace_back(*this, subject, own.half(half));

  const std::span<const Index> all = voxels_of(subject, region);
  VoxelReader reader(data, records, subject);
  Matrix pending(0, std::ssize(own.items));
  for (const Range piece : pieces_of(std::ssize(all))) {
    const Matrix trials = reader.read(all.subspan(piece.begin, piece.size()));
    sink(piece, own.means(trials));
    Indices usable = indices_in({0, trials.rows()});
    std::erase_if(usable, [&](Index voxel) { return std::isnan(trials(voxel, 0)); });
    pending.conservativeResize(pending.rows() + std::ssize(usable), Eigen::NoChange);
    pending.bottomRows(std::ssize(usable)) = trials(usable, Eigen::all);
    // A covariance needs all the voxels at once.
    if (pending.rows() == 0 || (noise == rsa::Noise::shrinkage && piece.end < std::ssize(all)))
      continue;
    for (Accumulator& part : parts) part.add(pending);
    pending.resize(0, Eigen::NoChange);
  }
  if (parts.size() == 1) return {parts[0].matrix()};
  return {parts[0].matrix(), {parts[1].matrix(), parts[2].matrix()}};
}

double Responses::bytes() const {
  const bool whole = noise == rsa::Noise::shrinkage;
  const auto voxels = static_cast<double>(whole ? widest() : std::min(widest(), widest_piece));
  double most = 0;
  for (Index subject = 0; subject < std::ssize(subjects); ++subject) {
    most = std::max(most, tile_bytes(data.subjects[subject]) +
                              64 * voxels * static_cast<double>(data.trials[subject].count()));
  }
  return most + (whole ? 24 * voxels * voxels : 0);
}

double Responses::crossnobis_cost(Index subject, Index voxels) const {
  const auto width = static_cast<double>(voxels);
  const auto trials = static_cast<double>(data.trials[subject].count());
  const auto items = static_cast<double>(items_->count());
  const double whitening =
      noise == rsa::Noise::shrinkage ? width * width * (4 * trials + width) : 0;
  return whitening + width * trials * (2 * items + 500) + 100 * items * trials;
}

double Responses::cost(Index subject, Index region) const {
  const Index width = voxels(subject, region);
  const Index trials = data.trials[subject].count();
  return static_cast<double>(trials * (400 * width + 20 * data.subjects[subject].voxels)) +
         (noise ? 2 * crossnobis_cost(subject, width)
                : 6 * static_cast<double>(width * items_->count() * items_->count()));
}

}  // namespace gyrus::analysis::similarity
