#include "encoding_results.hpp"

#include <fmt/core.h>

#include "encoding_null.hpp"
#include "encoding_scores.hpp"
#include "map_writer.hpp"
#include "responses.hpp"

namespace gyrus::analysis::encoding {
namespace {

using engine::Address;
using engine::Output;
using engine::Records;
using io::Element;

/// One map in a few numbers.
struct MapFigures {
  double mean_r2 = NAN;
  double largest_r2 = NAN;
  double mean_r = NAN;
  double least_p_fwer = NAN;
  double significant = NAN;
  Index excluded = 0;
};

MapPlace place_of(const Study& study, Index subject, Index map) {
  return {study.shape_of(subject), subject == study.group(), study.map_name(map)};
}

bool is_tested(const Study& study, Index subject) {
  return subject == study.group() ? study.tests_group() : study.settings.draws > 0;
}

/// The subjects, and the group if there is one.
Indices mapped_subjects(const Study& study) {
  return indices_in({0, study.group() + (study.has_group() ? 1 : 0)});
}

std::string share_name(const config::Band& band) {
  return "shares/" + band.name;
}

double mean_of_numbers(const Eigen::ArrayXf& values) {
  return values.isNaN().select(0, values).cast<double>().sum() /
         static_cast<double>((!values.isNaN()).count());
}

stats::PValues write_test(const Study& study, Records& records, const Output& output,
                          const Address& at, const Eigen::ArrayXf& r2) {
  const Cohort& cohort = study.cohort_of(at.subject);
  const Test& test = cohort.tests[at.part];
  const MapPlace place = place_of(study, at.subject, at.part);
  const auto missing = [](Index size) { return Eigen::ArrayXf::Constant(size, NAN); };
  const stats::Tally tally =
      test.possible()
          ? read_tally(study, records, NullKind::flip, at.subject, at.part)
          : stats::Tally{missing(r2.size()), missing(r2.size()), missing(cohort.flips.count())};
  stats::PValues p = stats::p_values(tally);
  if (test.possible() && test.needs_gain) {
    const stats::Tally gain = read_tally(study, records, NullKind::gain, at.subject, at.part);
    p = stats::both_hold(p, stats::p_values(gain));
    place.write(output, "gain_statistic", gain.observed);
    write_region(output, place.path("gain_null_max"), {{0, gain.maxima.size()}}, gain.maxima);
  }
  place.write_test(output, tally, p, "r2", r2);
  return p;
}

void write_map(const Study& study, Records& records, const Output& output, const Address& at) {
  const MapPlace place = place_of(study, at.subject, at.part);
  const auto write_scores = [&](const std::string& measure, Index row) {
    Eigen::ArrayXf values = read_scores(study, records, at.subject, row);
    place.write(output, measure, values);
    return values;
  };
  const Eigen::ArrayXf r2 = write_scores("r2", at.part);
  MapFigures figures{.mean_r2 = mean_of_numbers(r2),
                     .largest_r2 = r2.maxCoeff<Eigen::PropagateNumbers>(),
                     .excluded = r2.isNaN().count()};
  if (at.part == 0) {
    const ScoreRows rows(study);
    figures.mean_r = mean_of_numbers(write_scores("r", rows.r));
    for (Index band = 0; band < rows.shares.size(); ++band) {
      write_scores(share_name(study.settings.bands[band]), rows.shares.begin + band);
    }
  }
  if (is_tested(study, at.subject)) {
    const Array p = write_test(study, records, output, at, r2).family_wise;
    figures.least_p_fwer = p.minCoeff<Eigen::PropagateNumbers>();
    if (!p.isNaN().all()) figures.significant = static_cast<double>((p <= significance).count());
  }
  records.put("figures", at, std::array{figures});
}

void write_details(const Study& study, Records& records, const Output& output, const Address& at) {
  const Details details = read_details(study, records, at.subject, at.voxels);
  const auto write = [&](Index map, const char* name, const auto& values) {
    if (values.size() == 0) return;
    write_region(output, place_of(study, at.subject, map).path(name),
                 {{0, values.rows()}, at.voxels}, values);
  };
  for (Index map = 0; map < study.maps(); ++map) {
    write(map, "alpha", details.alphas[map]);
    write(map, "candidate", details.candidates[map]);
  }
  write(0, "weights", details.weights);
  write(0, "predictions", details.predictions);
  if (at.voxels.begin == 0) {
    const Cohort& cohort = study.cohort_of(at.subject);
    const Matrix& candidates = cohort.problem.candidates;
    write_region(output, place_of(study, at.subject, 0).path("band_weights"),
                 {{0, cohort.folds()}, {0, candidates.rows()}, {0, candidates.cols()}},
                 details.band_weights);
  }
  records.put("tile's solver work", at, std::array{details.work});
}

void declare_map(io::Layout& layout, const Study& study, Index subject, Index map) {
  const MapPlace place = place_of(study, subject, map);
  const Cohort& cohort = study.cohort_of(subject);
  place.declare(layout, "r2");
  if (map == 0) {
    place.declare(layout, "r");
    for (const config::Band& band : study.settings.bands) place.declare(layout, share_name(band));
  }
  if (is_tested(study, subject)) {
    place.declare_test(layout, cohort.flips.count());
    if (cohort.tests[map].possible() && cohort.tests[map].needs_gain) {
      place.declare(layout, "gain_statistic");
      layout.datasets.push_back(
          {place.path("gain_null_max"), Element::float32, {cohort.flips.count()}});
    }
  }
  if (subject == study.group()) return;

  const Index voxels = study.subjects[subject].voxels;
  const auto declare = [&](const char* name, Element element, Indices shape) {
    layout.datasets.push_back({place.path(name), element, std::move(shape)});
  };
  declare("alpha", Element::float32, {cohort.folds(), voxels});
  declare("candidate", Element::int32, {cohort.folds(), voxels});
  if (map > 0) return;
  const ridge::Problem& problem = cohort.problem;
  declare("band_weights", Element::float32,
          {cohort.folds(), problem.candidates.rows(), problem.candidates.cols()});
  if (study.settings.output.weights) {
    declare("weights", Element::float32, {problem.features.values.cols(), voxels});
    layout.texts.push_back({place.path("columns"), cohort.column_labels});
  }
  if (study.settings.output.predictions) {
    declare("predictions", Element::float32, {problem.features.values.rows(), voxels});
  }
}

void add_figures(engine::Summary& summary, const Study& study, Records& records, Index subject) {
  const std::string id = subject == study.group() ? "group" : study.subjects[subject].id;
  for (Index map = 0; map < study.maps(); ++map) {
    const MapFigures figures =
        records.get<MapFigures>("figures", {.subject = subject, .part = map}).front();
    const auto add = [&](const char* measure, double value, std::optional<double> p = {}) {
      summary.figures.push_back({id, study.map_name(map), measure, value, p});
    };
    add("mean_r2", figures.mean_r2);
    add("max_r2", figures.largest_r2);
    if (is_tested(study, subject))
      add("significant_voxels", figures.significant, figures.least_p_fwer);
    if (map == 0) {
      add("mean_r", figures.mean_r);
      add("excluded_voxels", static_cast<double>(figures.excluded));
    }
    if (map == 0 && figures.excluded > 0 && subject != study.group()) {
      summary.notes.push_back(fmt::format(
          "Subject {}: {} of {} voxels are constant or not finite, and are NaN in every map.", id,
          figures.excluded, study.subjects[subject].voxels));
    }
    if (subject == mapped_subjects(study).back() && (subject == study.group() || subject == 0)) {
      summary.notes.push_back(fmt::format(
          "{}, {}: largest r2 {:.3f}{}", id, study.map_name(map), figures.largest_r2,
          std::isnan(figures.significant)
              ? ""
              : fmt::format(", {} voxels with p_fwer <= {}", figures.significant, significance)));
    }
  }
}

engine::Summary summarise(const Study& study, Records& records) {
  engine::Summary summary;
  fit::SolverWork work;
  for (Index subject = 0; subject < study.group(); ++subject) {
    for (const Range tile : study.subjects[subject].tiles) {
      work +=
          records.get<fit::SolverWork>("tile's solver work", {.subject = subject, .voxels = tile})
              .front();
    }
  }
  summary.notes.push_back(
      fmt::format("PETSc ({}): {} iterations for {} right-hand sides in {} blocks.", study.solver,
                  work.iterations, work.right_hand_sides, work.blocks));
  for (const Index subject : mapped_subjects(study)) add_figures(summary, study, records, subject);
  return summary;
}

}  // namespace

engine::Publication publication(const SharedStudy& study) {
  engine::Publication result;
  std::vector<std::string> bands;
  for (const config::Band& band : study->settings.bands) bands.push_back(band.name);
  result.layout.texts.push_back({"/provenance/bands", bands});
  result.layout.texts.push_back({"/provenance/solver", {study->solver}, true});

  for (const Index subject : mapped_subjects(*study)) {
    const Subject& shape = study->shape_of(subject);
    const Cohort& cohort = study->cohort_of(subject);
    const auto voxels = static_cast<double>(shape.voxels);
    const double grid = shape.space
                            ? static_cast<double>(shape.space->shape[0] * shape.space->shape[1] *
                                                  shape.space->shape[2])
                            : 0;
    const double per_map = 1e7 + 1000 * grid + 3000 * voxels;
    for (Index map = 0; map < study->maps(); ++map) {
      declare_map(result.layout, *study, subject, map);
      const auto written = static_cast<double>((map == 0 ? 2 + bands.size() : 1) +
                                               (is_tested(*study, subject) ? 5 : 0));
      result.units.push_back(
          {.address = {.subject = subject, .part = map}, .cost = written * per_map});
    }
    const config::Output& wanted = study->settings.output;
    const double rows = static_cast<double>(
        2 * study->maps() * cohort.folds() + (wanted.predictions ? shape.samples() : 0) +
        (wanted.weights ? cohort.problem.features.values.cols() : 0));
    result.bytes = std::max(
        {result.bytes, 100 * voxels + 12 * grid + 16 * static_cast<double>(cohort.flips.count()),
         20 * rows * static_cast<double>(shape.tiles.front().size())});
    for (const Range tile : subject == study->group() ? std::vector<Range>() : shape.tiles) {
      result.units.push_back({.address = {.subject = subject, .voxels = tile},
                              .cost = rows * (3e5 + 1000 * static_cast<double>(tile.size()))});
    }
  }
  result.start = [study](Records& records, const Output& output) {
    return [&, study](const engine::Unit& unit) {
      (unit.address.part < 0 ? write_details : write_map)(*study, records, output, unit.address);
    };
  };
  result.summarise = [study](Records& records) { return summarise(*study, records); };
  return result;
}

}  // namespace gyrus::analysis::encoding
