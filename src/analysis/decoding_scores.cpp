#include "decoding_scores.hpp"

#include "gyrus/decode/comparison.hpp"

namespace gyrus::analysis::decoding {
namespace {

using engine::Address;
using engine::Records;
using engine::Unit;

/// Of a place that has no voxel to analyse.
constexpr decode::Score no_score{-1, -1};

class Decoder {
 public:
  Decoder(const Study& study, Records& records) : study_(study), records_(records) {}

  void operator()(const Unit& unit) {
    const Address& at = unit.address;
    const Question& question = study_.questions[at.part];
    const decode::Task& task = question.tasks[at.subject];
    const std::vector<Indices> labellings = question.shuffles[at.subject].labellings(at.draws);
    std::vector<Indices> places;
    for (const Index place : indices_in(at.voxels))
      places.push_back(study_.places[at.subject].voxels(place));
    const Patterns& patterns = patterns_for(at, places);

    std::vector<decode::Score> scores;
    std::vector<double> differences;
    decode::Confusion confusion = decode::Confusion::Zero(task.classes(), task.classes());
    for (const Index place : indices_in(at.voxels)) {
      Indices columns = columns_of(patterns, places[place - at.voxels.begin]);
      if (study_.is_searchlight() && columns_of(patterns, {place}).empty()) columns.clear();
      const Tile values = patterns.values(Eigen::all, columns);
      const Array offsets = patterns.offsets(columns);
      if (columns.empty()) {
        scores.insert(scores.end(), labellings.size(), no_score);
        differences.assign(labellings.size(), NAN);
      } else if (question.compares) {
        differences = decode::compare_sets(task, study_.method, values, offsets, labellings);
      } else {
        const decode::Decoded decoded = task.decode(study_.method, values, offsets, labellings);
        scores.insert(scores.end(), decoded.scores.begin(), decoded.scores.end());
        confusion = decoded.confusion;
      }
    }
    if (question.compares) return records_.put("differences", at, differences);
    records_.put("decoded", at, scores);
    if (at.draws.begin == 0 && !study_.is_searchlight()) records_.put("confusion", at, confusion);
  }

 private:
  /// The tiles that these places reach into, which the next units are likely to need too.
  const Patterns& patterns_for(const Address& at, const std::vector<Indices>& places) {
    const Subject& subject = study_.data.subjects[at.subject];
    Range reach{0, subject.voxels};
    if (study_.is_searchlight()) {
      reach = at.voxels;
      for (const Indices& voxels : places)
        reach = {std::min(reach.begin, voxels.front()), std::max(reach.end, voxels.back() + 1)};
    }
    const Index width = subject.tiles.front().size();
    const Range tiles{reach.begin / width, ceil_div(reach.end, width)};
    return patterns_({at.subject, at.fold, -1, tiles},
                     [&] { return study_.data.read_tiles(records_, at.subject, tiles, at.fold); });
  }

  /// Of those voxels that can be analysed.
  static Indices columns_of(const Patterns& patterns, const Indices& voxels) {
    Indices columns;
    for (const Index voxel : voxels) {
      const auto found = std::ranges::lower_bound(patterns.voxels, voxel);
      if (found != patterns.voxels.end() && *found == voxel)
        columns.push_back(found - patterns.voxels.begin());
    }
    return columns;
  }

  const Study& study_;
  Records& records_;
  engine::Latest<Address, Patterns> patterns_;
};

/// The observed value and then the draws, x places.
Eigen::ArrayXXd read_values(const Study& study, Records& records, const Address& at,
                            Index measure) {
  const Question& question = study.questions[at.part];
  Eigen::ArrayXXd values(1 + at.draws.size(), at.voxels.size());
  if (question.compares) {
    records.read("differences", at, values);
    return values;
  }
  const decode::Task& task = question.tasks[at.subject];
  std::ranges::transform(records.get<decode::Score>("decoded", at), values.data(),
                         [&](decode::Score score) -> double {
                           if (score == no_score) return NAN;
                           return measure == 0 ? task.accuracy(score) : task.rank_accuracy(score);
                         });
  return values;
}

void tally(const Study& study, Records& records, const Address& at) {
  const Index places = at.voxels.size();
  Eigen::ArrayXXf packed(2 * places + at.draws.size(), study.questions[at.part].measures());
  for (Index measure = 0; measure < packed.cols(); ++measure) {
    auto observed = packed.col(measure).head(places);
    auto reached = packed.col(measure).segment(places, places).setZero();
    for (const Range draws : study.draw_ranges(at.part)) {
      const Eigen::ArrayXXf values =
          read_mean(study, records, {at.subject, at.fold, at.part, at.voxels, draws}, measure);
      auto maxima = packed.col(measure).segment(2 * places + draws.begin, draws.size());
      maxima.setConstant(-INFINITY);
      observed = values.row(0);
      for (Index place = 0; place < places; ++place) {
        if (std::isnan(observed[place])) continue;
        const auto drawn = values.col(place).tail(draws.size());
        reached[place] += static_cast<float>((drawn >= observed[place]).count());
        maxima = maxima.max(drawn);
      }
    }
  }
  records.put("tally", at, packed);
}

/// With all the draws.
std::vector<Address> addresses_of(const Study& study, Index subject, Index question) {
  std::vector<Address> addresses;
  for (Index slice = 0; slice < study.slices(); ++slice) {
    for (const Range places : study.place_ranges(subject, question))
      addresses.push_back(
          {subject, slice, question, places, {0, study.questions[question].draws()}});
  }
  return addresses;
}

void add_units(engine::Stage& stage, const Study& study, Index subject, Index question) {
  const Places& places = study.places[subject];
  const Subject& shape = study.data.subjects[subject];
  const Index trials = study.data.trials[subject].count();
  const decode::Cost widest = study.cost(subject, question, places.widest);
  const Cut cut = study.cuts[question];
  const Index held = 4 * trials * (shape.voxels + 2 * places.widest + shape.tiles[0].size()) +
                     8 * cut.draws * (trials + 2 * cut.places) + 8 * cut.places * places.widest;
  stage.bytes = std::max(stage.bytes, widest.bytes + static_cast<double>(held));

  const std::vector<Range> draw_ranges = study.draw_ranges(question);
  std::vector<Unit> units;
  for (Address at : addresses_of(study, subject, question)) {
    const decode::Cost cost =
        study.is_searchlight()
            ? widest
            : study.cost(subject, question, std::ssize(places.regions[at.voxels.begin]));
    for (const Range draws : draw_ranges) {
      at.draws = draws;
      const double per_place = cost.setup + cost.per_draw * static_cast<double>(1 + draws.size());
      units.push_back({at, per_place * static_cast<double>(at.voxels.size()),
                       subject * study.slices() + at.fold,
                       100 * static_cast<double>(trials * shape.voxels)});
    }
  }
  for (Index i = 0; i < std::ssize(units); ++i) {
    units[i].strands =
        Range{0, 1}.shifted(shape.strands.begin + i * shape.strands.size() / std::ssize(units));
    stage.units.push_back(units[i]);
  }
}

}  // namespace

// Single precision hides the order of the sum, so that equal means tie.
Eigen::ArrayXXf read_mean(const Study& study, Records& records, Address at, Index measure) {
  Eigen::ArrayXXd sum = Eigen::ArrayXXd::Zero(1 + at.draws.size(), at.voxels.size());
  Eigen::ArrayXXd count = sum;
  for (const Index member : study.members(at.subject)) {
    at.subject = member;
    const Eigen::ArrayXXd values = read_values(study, records, at, measure);
    sum += values.isNaN().select(0, values);
    count += values.isFinite().cast<double>();
  }
  // A difference of zero has no magnitude to round by, so round as a number near 1 would be.
  return (sum / count * 0x1p40).round().cast<float>() * 0x1p-40F;
}

engine::Stage decode_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "decode",
                      .start = [study](Records& records) { return Decoder(*study, records); }};
  for (Index subject = 0; subject < study->group(); ++subject) {
    for (Index question = 0; question < std::ssize(study->questions); ++question)
      add_units(stage, *study, subject, question);
  }
  return stage;
}

engine::Stage tally_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "tally", .start = [study](Records& records) {
                        return
                            [&, study](const Unit& unit) { tally(*study, records, unit.address); };
                      }};
  for (const Index subject : study->reported()) {
    const Index members = std::ssize(study->members(subject));
    for (Index question = 0; question < std::ssize(study->questions); ++question) {
      const Cut cut = study->cuts[question];
      const Index draws = study->questions[question].draws();
      stage.bytes =
          std::max(stage.bytes, static_cast<double>(40 * cut.places * cut.draws + 8 * draws));
      for (const Address& at : addresses_of(*study, subject, question))
        stage.units.push_back(
            {at, static_cast<double>(members * (1'000'000 + 1000 * at.voxels.size() * draws))});
    }
  }
  return stage;
}

stats::Tally read_tally(const Study& study, Records& records, Index subject, Index question,
                        Index measure) {
  const Index places = study.places_of(subject).count;
  stats::Tally whole{Eigen::ArrayXf(study.slices() * places),
                     Eigen::ArrayXf(study.slices() * places),
                     Eigen::ArrayXf::Constant(study.questions[question].draws(), -INFINITY)};
  for (const Address& at : addresses_of(study, subject, question)) {
    const Range part = at.voxels.shifted(at.fold * places);
    Eigen::ArrayXf packed(2 * part.size() + at.draws.size());
    records.read("tally", at, packed, measure * packed.size());
    whole.observed.segment(part.begin, part.size()) = packed.head(part.size());
    whole.reached.segment(part.begin, part.size()) = packed.segment(part.size(), part.size());
    whole.maxima = whole.maxima.max(packed.tail(at.draws.size()));
  }
  return whole;
}

decode::Confusion read_confusion(const Study& study, Records& records, Index subject,
                                 Index question, Index slice, Index place) {
  const Index classes = std::ssize(study.questions[question].labels);
  const Range draws = study.draw_ranges(question).front();
  decode::Confusion sum = decode::Confusion::Zero(classes, classes);
  decode::Confusion own = sum;
  for (const Index member : study.members(subject)) {
    records.read("confusion", {member, slice, question, {place, place + 1}, draws}, own);
    sum += own;
  }
  return sum;
}

}  // namespace gyrus::analysis::decoding
