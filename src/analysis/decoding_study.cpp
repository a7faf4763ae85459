#include "decoding_study.hpp"

#include <utility>

#include "gyrus/compute/device.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::analysis::decoding {
namespace {

/// About half a second, in the units of Unit::cost.
constexpr double unit_cost = 2.5e10;
constexpr double most_units = 5e6;

decode::Method method_of(const config::Decoding& decoding) {
  const std::map<std::string, decode::Kind> kinds{{"gnb", decode::Kind::naive_bayes},
                                                  {"svm", decode::Kind::svm},
                                                  {"logistic", decode::Kind::logistic},
                                                  {"correlation", decode::Kind::correlation}};
  return {kinds.at(decoding.classifier), decoding.cost, decoding.stable_voxels};
}

/// Beyond this, single precision no longer finds the minimum.
void check_cost(const Study& study, const Places& places) {
  constexpr double limit = 5e5;
  const decode::Method& method = study.method;
  if (method.kind != decode::Kind::svm && method.kind != decode::Kind::logistic) return;
  const auto voxels = static_cast<double>(
      method.stable_voxels > 0 ? std::min(method.stable_voxels, places.widest) : places.widest);
  if (method.cost * voxels <= limit) return;
  refuse("{}: with {} voxels, decoding.cost may be at most {:g} / {}; the margin is hard by then",
         study.settings.file.string(), voxels, limit, voxels);
}

/// It does not depend on the number of draws, so that a later run can add to them.
Cut cut_of(const Study& study, Index question) {
  constexpr double fewest_draws = 16;
  constexpr double most = 1024;
  const decode::Cost cost = study.cost(0, question, study.places[0].widest);
  if (study.is_searchlight()) {
    const double places = unit_cost / (cost.setup + most * cost.per_draw);
    return {static_cast<Index>(std::clamp(places, 1.0, most)), static_cast<Index>(most)};
  }
  const double draws = std::max(unit_cost / 4, 16 * cost.setup) / cost.per_draw;
  return {1, static_cast<Index>(std::clamp(draws, fewest_draws, most))};
}

}  // namespace

Study::Study(config::Settings checked)
    : settings(std::move(checked)),
      data(settings, compute::make_cpu_device()->grain().tile_bytes),
      method(method_of(*settings.decoding)),
      questions(make_questions(settings, data)),
      places(make_places(*settings.decoding, data.subjects)) {
  for (const Places& own : places) check_cost(*this, own);
  // Shards divide a subject's draws and places, however few its tiles.
  constexpr Index strands = 1024;
  for (Index subject = 0; subject < group(); ++subject)
    data.subjects[subject].strands = Range{0, strands}.shifted(subject * strands);

  double units = 0;
  for (Index question = 0; question < std::ssize(questions); ++question) {
    cuts.push_back(cut_of(*this, question));
    units += static_cast<double>(group() * slices() * place_ranges(0, question).size() *
                                 draw_ranges(question).size());
  }
  if (units > most_units) {
    refuse(
        "{}: subjects x sets x slices x places x draws make {:.2g} units of work; the limit is "
        "{:.2g}",
        settings.file.string(), units, most_units);
  }
}

std::vector<Range> Study::draw_ranges(Index question) const {
  const Index draws = questions[question].draws();
  return draws == 0 ? std::vector<Range>(1) : split_by_length({0, draws}, cuts[question].draws);
}

decode::Cost Study::cost(Index subject, Index question, Index voxels) const {
  decode::Cost cost = decode::cost_of(questions[question].tasks[subject], method, voxels);
  // Each partition is two new tasks.
  if (questions[question].compares) cost.per_draw += std::exchange(cost.setup, 0);
  return cost;
}

}  // namespace gyrus::analysis::decoding
