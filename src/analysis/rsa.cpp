#include "rsa.hpp"

#include <fmt/core.h>

#include "publications.hpp"
#include "rsa_ceilings.hpp"
#include "rsa_hierarchy.hpp"
#include "rsa_matrices.hpp"
#include "rsa_results.hpp"
#include "rsa_scores.hpp"
#include "rsa_searchlight.hpp"

namespace gyrus::analysis::similarity {
namespace {

void describe(const Study& study, std::vector<std::string>& notes) {
  const Items& items = study.items;
  notes.push_back(fmt::format(
      "Models: {}, with {} layers in all; {} items{}", study.models.all.size(), study.layers(),
      items.count(),
      items.is_split() ? fmt::format(", of which {} are for training and {} for the test",
                                     items.training.size(), items.test.size())
                       : ""));
  if (study.settings.draws == 0) return;
  notes.push_back(
      fmt::format("Null: {} permutations of the items; the smallest possible p is {:.3g}",
                  study.settings.draws, 1 / static_cast<double>(1 + study.settings.draws)));
}

/// Shards divide the batches of layers, and each needs all the measurements.
void add_regions(engine::Job& job, const SharedStudy& study, const Responses* responses) {
  job.strands = std::ssize(study->batches);
  for (engine::Stage& stage : job.stages) {
    for (engine::Unit& unit : stage.units) unit.strands = {0, job.strands};
  }
  job.stages.insert(job.stages.begin(), check_stage(study, job.strands));
  job.stages.push_back(matrix_stage(study, job.strands));
  if (study->has_controls())
    job.stages.push_back(layer_stage(study, study->models.controls, job.strands));
  job.stages.push_back(compare_stage(study));
  job.stages.push_back(ceiling_stage(study));
  append(job.publication, publication(study));
  if (responses != nullptr && study->options.encoding && study->options.voxel_scores)
    append(job.publication, voxel_publication(study, *responses));
  add_hierarchy(job, study);
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& /*device*/) {
  const auto responses =
      settings.rsa->has_responses() ? std::make_shared<const Responses>(settings) : nullptr;
  const auto study = std::make_shared<const Study>(
      settings, responses ? std::shared_ptr<const Measured>(responses) : open_tables(settings));
  engine::Job job = study->measured->start_job(settings);
  job.identity.inputs.insert(job.identity.inputs.end(), study->models.inputs.begin(),
                             study->models.inputs.end());
  for (const Model& model : study->models.all) job.identity.pieces.push_back(model.piece);
  job.bytes += 2000 * static_cast<double>(study->layers());
  describe(*study, job.notes);
  if (settings.rsa->searchlight) {
    add_searchlight(job, study, *responses);
  } else {
    add_regions(job, study, responses.get());
  }
  return job;
}

}  // namespace gyrus::analysis::similarity
