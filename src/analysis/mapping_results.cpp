#include "mapping_results.hpp"

#include <fmt/core.h>

#include "gyrus/config/isc.hpp"
#include "map_writer.hpp"
#include "mapping_null.hpp"
#include "mapping_scores.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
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
  Index excluded = 0;
};

MapPlace place_of(const Study& study, Index subject, Index map) {
  return {study.shape_of(subject), subject == study.group(), study.outline.maps[map]};
}

/// Of the bands' shares. Alternatives have none, as one of them is the whole model.
std::vector<std::string> share_names(const Study& study) {
  if (study.outline.alternatives) return {};
  std::vector<std::string> names = study.outline.bands;
  for (std::string& name : names) name.insert(0, "shares/");
  return names;
}

void write_map(const Study& study, const MapTests& tests, Records& records, const Output& output,
               const Address& at) {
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
    Index row = rows.shares.begin;
    for (const std::string& name : share_names(study)) write_scores(name, row++);
  }
  if (study.is_tested(at.subject)) tests.write(records, output, {at.subject, at.part}, "r2", r2);
  records.put(study.tagged("figures"), at, std::array{figures});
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
  records.put(study.tagged("tile's solver work"), at, std::array{details.work});
}

void declare_map(io::Layout& layout, const Study& study, Index subject, Index map) {
  const MapPlace place = place_of(study, subject, map);
  const Cohort& cohort = study.cohort_of(subject);
  place.declare(layout, "r2");
  if (map == 0) {
    place.declare(layout, "r");
    for (const std::string& name : share_names(study)) place.declare(layout, name);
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
    declare("weights", Element::float32, {std::ssize(cohort.column_labels), voxels});
    layout.texts.push_back({place.path("columns"), cohort.column_labels});
  }
  if (study.settings.output.predictions) {
    declare("predictions", Element::float32, {problem.features.values.rows(), voxels});
  }
}

void add_figures(engine::Summary& summary, const Study& study, const MapTests& tests,
                 Records& records, Index subject) {
  const std::string id = study.id_of(subject);
  for (Index map = 0; map < study.maps(); ++map) {
    const MapFigures figures =
        records.get<MapFigures>(study.tagged("figures"), {.subject = subject, .part = map}).front();
    const auto add = [&](const char* measure, double value, std::optional<double> p = {}) {
      summary.figures.push_back({id, study.outline.maps[map], measure, value, p});
    };
    add("mean_r2", figures.mean_r2);
    add("max_r2", figures.largest_r2);
    const Passing passing =
        study.is_tested(subject) ? tests.summarise(summary, records, {subject, map}) : Passing();
    if (map == 0) {
      add("mean_r", figures.mean_r);
      add("excluded_voxels", static_cast<double>(figures.excluded));
    }
    if (map == 0 && figures.excluded > 0 && subject != study.group()) {
      summary.notes.push_back(fmt::format(
          "Subject {}: {} of {} voxels are {}constant or not finite, and are NaN in every map.", id,
          figures.excluded, study.subjects[subject].voxels,
          study.settings.isc && study.settings.isc->mask.restricts() ? "outside the ISC mask, "
                                                                     : ""));
    }
    if (subject == study.mapped_subjects().back() && (subject == study.group() || subject == 0)) {
      summary.notes.push_back(fmt::format(
          "{}, {}: largest r2 {:.3f}{}", id, study.outline.maps[map], figures.largest_r2,
          std::isnan(passing.voxels)
              ? ""
              : fmt::format(", {} voxels with p_fwer <= {}", passing.voxels, significance)));
    }
  }
}

engine::Summary summarise(const Study& study, const MapTests& tests, Records& records) {
  engine::Summary summary;
  fit::SolverWork work;
  for (Index subject = 0; subject < study.group(); ++subject) {
    for (const Range tile : study.subjects[subject].tiles) {
      work += records
                  .get<fit::SolverWork>(study.tagged("tile's solver work"),
                                        {.subject = subject, .voxels = tile})
                  .front();
    }
  }
  summary.notes.push_back(fmt::format(
      "{} ({}): {} iterations for {} right-hand sides in {} blocks.", study.tagged("PETSc"),
      study.solver, work.iterations, work.right_hand_sides, work.blocks));
  for (const Index subject : study.mapped_subjects())
    add_figures(summary, study, tests, records, subject);
  return summary;
}

}  // namespace

engine::Publication publication(const SharedStudy& study) {
  const SharedTests tests = Tests(study).maps;
  engine::Publication result;
  for (const Index subject : study->mapped_subjects()) {
    const Subject& shape = study->shape_of(subject);
    const Cohort& cohort = study->cohort_of(subject);
    const MapCost each(shape);
    for (Index map = 0; map < study->maps(); ++map) {
      declare_map(result.layout, *study, subject, map);
      const auto written = static_cast<double>(map == 0 ? 2 + study->outline.bands.size() : 1);
      const double of_test = study->is_tested(subject) ? tests->declare(result, {subject, map}) : 0;
      result.units.push_back(
          {.address = {.subject = subject, .part = map}, .cost = written * each.cost + of_test});
    }
    const config::Output& wanted = study->settings.output;
    const double rows = static_cast<double>(
        2 * study->maps() * cohort.folds() + (wanted.predictions ? shape.samples() : 0) +
        (wanted.weights ? cohort.problem.features.values.cols() : 0));
    result.bytes = std::max(
        {result.bytes, each.bytes, 20 * rows * static_cast<double>(shape.tiles.front().size())});
    for (const Range tile : subject == study->group() ? std::vector<Range>() : shape.tiles) {
      result.units.push_back({.address = {.subject = subject, .voxels = tile},
                              .cost = rows * (3e5 + 1000 * static_cast<double>(tile.size()))});
    }
  }
  result.start = [study, tests](Records& records, const Output& output) {
    return [&, study, tests](const engine::Unit& unit) {
      if (unit.address.part < 0) return write_details(*study, records, output, unit.address);
      write_map(*study, *tests, records, output, unit.address);
    };
  };
  result.summarise = [study, tests](Records& records) {
    return summarise(*study, *tests, records);
  };
  return result;
}

}  // namespace gyrus::analysis::mapping
