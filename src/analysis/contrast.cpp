#include "contrast.hpp"

#include <fmt/core.h>

#include "cleaning.hpp"
#include "contrast_fits.hpp"
#include "contrast_localisers.hpp"
#include "contrast_regions.hpp"
#include "group_tests.hpp"
#include "publications.hpp"
#include "responses.hpp"

namespace gyrus::analysis::contrast {
namespace {

using engine::Address;
using engine::Records;

/// `tests` is null without draws.
void write_contrast(const Study& study, const MapTests* tests, Records& records,
                    const engine::Output& output, const Address& at) {
  const MapPlace place(study.subjects[at.subject], false, study.name_of(at.part));
  const Estimate estimate = read_estimate(study, records, at.subject, at.part);
  const double freedom = study.designs[at.subject].plans[at.part].freedom;
  const Eigen::ArrayXf t = estimate.t();
  place.write(output, "effect", estimate.effect);
  place.write(output, "t", t);
  place.write(output, "z", t.unaryExpr([&](float value) {
    return static_cast<float>(stats::z_of_t(value, freedom));
  }));
  if (tests != nullptr)
    tests->write(records, output, {at.subject, at.part}, "effect", estimate.effect);
  records.put("contrast figures", at,
              std::array<double, 2>{t.maxCoeff<Eigen::PropagateNumbers>(),
                                    static_cast<double>(t.isNaN().count())});
}

void write_design(const Study& study, const engine::Output& output, Index subject) {
  for (Index run = 0; const Range volumes : study.subjects[subject].runs) {
    write_region(output, fmt::format("/subjects/{}/design", study.subjects[subject].id),
                 {volumes, {0, study.sums.rows()}},
                 Tile(study.regressors(subject, run++).cast<float>()));
  }
}

engine::Summary summarise(const Study& study, const MapTests* tests, Records& records) {
  engine::Summary summary;
  for (Index subject = 0; subject < std::ssize(study.subjects); ++subject) {
    const std::string& id = study.subjects[subject].id;
    double excluded = INFINITY;
    for (Index contrast = 0; contrast < study.contrasts(); ++contrast) {
      const std::string name = study.name_of(contrast);
      const Plan& plan = study.designs[subject].plans[contrast];
      const auto figures =
          records.get<double>("contrast figures", {.subject = subject, .part = contrast});
      summary.figures.push_back({id, name, "max_t", figures[0]});
      summary.figures.push_back({id, name, "freedom", plan.estimate ? plan.freedom : NAN});
      summary.figures.push_back({id, name, "excluded_voxels", figures[1]});
      if (plan.estimate) excluded = std::min(excluded, figures[1]);
      if (tests == nullptr) continue;
      const Passing passing = tests->summarise(summary, records, {subject, contrast});
      if (study.subjects.size() > 1 || std::isnan(passing.voxels)) continue;
      summary.notes.push_back(
          fmt::format("{}: {} voxels with p_fwer <= {}", name, passing.voxels, significance));
    }
    if (excluded == 0 || std::isinf(excluded)) continue;
    summary.notes.push_back(fmt::format(
        "Subject {}: {} voxels are NaN, as they are constant or not finite{}", id, excluded,
        study.settings.trials.percent_change ? ", or their mean is not above zero" : ""));
  }
  return summary;
}

engine::Publication publication(const SharedStudy& study, const SharedTests& tests) {
  engine::Publication result;
  result.layout.texts.push_back({"/conditions", study->conditions});
  for (Index number = 0; const Subject& subject : study->subjects) {
    const MapCost each(subject);
    result.bytes = std::max(result.bytes, each.bytes);
    result.layout.datasets.push_back({fmt::format("/subjects/{}/design", subject.id),
                                      io::Element::float32,
                                      {subject.samples(), study->sums.rows()}});
    result.units.push_back({{.subject = number}, 1e7});
    for (Index contrast = 0; contrast < study->contrasts(); ++contrast) {
      const MapPlace place(subject, false, study->name_of(contrast));
      for (const char* measure : {"effect", "t", "z"}) place.declare(result.layout, measure);
      const double of_test = tests ? tests->declare(result, {number, contrast}) : 0;
      result.units.push_back({{.subject = number, .part = contrast}, 3 * each.cost + of_test});
    }
    ++number;
  }
  result.start = [study, tests](Records& records, const engine::Output& output) {
    return [&, study, tests](const engine::Unit& unit) {
      if (unit.address.part < 0) return write_design(*study, output, unit.address.subject);
      write_contrast(*study, tests.get(), records, output, unit.address);
    };
  };
  result.summarise = [study, tests](Records& records) {
    return summarise(*study, tests.get(), records);
  };
  return result;
}

SubjectMaps effects_of(const SharedStudy& study) {
  SubjectMaps maps{.read =
                       [study](Records& records, Index subject, Index contrast) {
                         return read_estimate(*study, records, subject, contrast).effect;
                       },
                   .tests_means = true,
                   .has_figures = !study->wanted().regions.empty()};
  for (Index contrast = 0; contrast < study->contrasts(); ++contrast)
    maps.paths.push_back(study->name_of(contrast));
  return maps;
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  const auto study = std::make_shared<const Study>(settings, device->grain().tile_bytes);
  const std::vector<Subject>& subjects = study->subjects;
  engine::Job job{.identity = {settings.keys, {{"null.draws", settings.draws}}},
                  .notes = study->notes(),
                  .strands = subjects.back().strands.end,
                  .bytes = study->bytes(),
                  .stages = response_stages(subjects, {.standardize = settings.standardize,
                                                       .probes = true,
                                                       .recipes = study->recipes})};
  job.identity.settings.erase("null.draws");
  job.identity.inputs = input_files(settings.data, subjects, settings.trials.events);
  describe_cleaning(job, subjects);
  job.stages.push_back(fit_stage(study));
  SharedTests tests;
  if (settings.draws > 0) {
    config::Settings voxelwise = settings;
    voxelwise.regions.reset();
    tests = std::make_shared<const MapTests>(voxelwise, flip_null(study, device));
    tests->add_stages(job);
    for (const MapTest& test : tests->null().tests)
      job.identity.partition += test.exhaustive ? 'e' : 'r';
  }
  job.publication = publication(study, tests);
  if (tests && settings.regions) add_pooled_tests(job, study, device);
  add_group_tests(job, settings, device, subjects, effects_of(study));
  add_localisers(job, study);
  return job;
}

}  // namespace gyrus::analysis::contrast
