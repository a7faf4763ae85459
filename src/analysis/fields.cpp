#include "fields.hpp"

#include <fmt/format.h>

#include "fields_results.hpp"

namespace gyrus::analysis::fields {
namespace {

using engine::Records;
using SharedStudy = std::shared_ptr<const Study>;

/// Of filtering one move, in the units of Unit::cost.
double move_cost(const Study& study) {
  return static_cast<double>(study.wanted.count * (1000 + 15 * study.wanted.count));
}

double pass_bytes(const Study& study) {
  return static_cast<double>(study.steps() * (300 + 40 * study.wanted.count));
}

/// `fold` is a split, and `part` a chain.
engine::Stage chain_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "chains", .bytes = pass_bytes(*study)};
  for (Index split = 0; split < study->folds.count(); ++split) {
    Index moves = 0;
    for (const Index clip : study->folds.splits[split].train) {
      const std::vector<bool>& labels = study->pairs[clip].interacting;
      moves += std::count(labels.begin(), labels.end(), true);
    }
    for (Index chain = 0; chain < study->wanted.chains; ++chain) {
      stage.units.push_back(
          {.address = {.fold = split, .part = chain},
           .cost = move_cost(*study) * static_cast<double>(moves * study->wanted.sweeps),
           .strands = Range{0, 1}.shifted(std::ssize(stage.units))});
    }
  }
  stage.start = [study](Records& records) {
    return [&records, study](const engine::Unit& unit) {
      const engine::Address& at = unit.address;
      // The saved model does not depend on how many folds there are.
      RandomStream random(study->settings.seed, fmt::format("fields {}", at.part),
                          at.fold == study->folds.last() ? 0 : at.fold + 1);
      std::vector<agents::LabelledPair> strangers;
      put_matrices(records, "chain", at,
                   agents::learn_fields(study->training(at.fold, strangers), study->wanted.count,
                                        study->wanted.sweeps, random)
                       .parameters());
    };
  };
  return stage;
}

/// The chain that explains its training clips best, with the baselines.
Matrices learned_weights(const Study& study, Records& records, Index split) {
  Matrices best;
  for (Index chain = 0; chain < study.wanted.chains; ++chain) {
    Matrices own = get_matrices(records, "chain", {.fold = split, .part = chain});
    if (chain == 0 || own.at("likelihood")(0) > best.at("likelihood")(0)) best = std::move(own);
  }
  std::vector<agents::LabelledPair> strangers;
  const auto training = study.training(split, strangers);
  for (const agents::Cues& cues : agents::baselines)
    best[std::string("baseline_") + cues.name] = agents::learn_baseline(training, cues.range);
  return best;
}

/// A step has what is known once the move into it has been seen; a clip's first has the prior.
void infer(const Study& study, Records& records, const engine::Address& at) {
  Matrices weights = study.wanted.weights ? study.saved : learned_weights(study, records, at.fold);
  if (study.wanted.switching) weights.at("switching")(0) = *study.wanted.switching;
  const agents::FieldModel model(weights);
  const bool is_last = at.fold == study.folds.last();
  Matrix states(study.steps(), model.count());
  Matrix parses(study.steps(), 1);
  Matrices chances;
  const auto chances_of = [&](const char* name, Range steps) {
    Matrix& all = chances.try_emplace(name, Matrix::Constant(study.steps(), 1, 0.5)).first->second;
    return all.col(0).segment(steps.begin + 1, steps.size() - 1);
  };
  for (Index clip = 0; clip < study.clips->count(); ++clip) {
    const agents::Pair& pair = study.pairs[clip].pair;
    const Range steps = study.clips->steps[clip];
    const Matrix filtered = agents::filter(model, pair, study.wanted.temperature);
    states.row(steps.begin) = model.frequencies / 2;
    states.middleRows(steps.begin + 1, pair.moves()) = filtered.topRows(model.count()).transpose();
    chances_of("fields", steps) =
        states.middleRows(steps.begin + 1, pair.moves()).rowwise().sum().cwiseMin(1);
    for (const agents::Cues& cues : agents::baselines) {
      chances_of(cues.name, steps) = agents::apply_baseline(
          weights.at(std::string("baseline_") + cues.name), pair, cues.range);
    }
    if (!is_last) continue;
    const Indices parse = agents::parse(model, pair, study.wanted.temperature);
    for (Index step = 0; step < steps.size(); ++step)
      parses(steps.begin + step) = static_cast<double>(parse[std::max<Index>(step - 1, 0)]);
  }
  put_matrices(records, "chances", at, chances);
  if (!is_last) return;
  put_matrices(records, "details", at, {{"step_states", states}, {"parse", parses}});
  put_matrices(records, "weights", at, weights);
}

engine::Stage inference_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "filter", .bytes = pass_bytes(*study), .records_per_unit = 6};
  for (Index split = 0; split < study->folds.count(); ++split) {
    stage.units.push_back({.address = {.fold = split},
                           .cost = 10 * move_cost(*study) * static_cast<double>(study->steps())});
  }
  stage.start = [study](Records& records) {
    return [&records, study](const engine::Unit& unit) { infer(*study, records, unit.address); };
  };
  return stage;
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& /*device*/) {
  const auto study = std::make_shared<const Study>(settings);
  engine::Job job = start_clip_job(settings, study->clips);
  std::ranges::copy(study->saved_files, std::back_inserter(job.identity.inputs));
  job.bytes += 80 * static_cast<double>(study->steps());
  if (!study->wanted.weights) {
    job.stages.push_back(chain_stage(study));
    job.strands = std::ssize(job.stages.back().units);
    job.notes.push_back(fmt::format("Fields: {}, by {} chains of {} sweeps in each of {} splits",
                                    study->wanted.count, study->wanted.chains, study->wanted.sweeps,
                                    study->folds.count()));
  }
  job.stages.push_back(inference_stage(study));
  add_results(job, study);
  return job;
}

}  // namespace gyrus::analysis::fields
