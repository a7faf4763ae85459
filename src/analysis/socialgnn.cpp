#include "socialgnn.hpp"

#include <fmt/ranges.h>

#include "gyrus/core/nearest.hpp"
#include "publications.hpp"
#include "socialgnn_scores.hpp"

namespace gyrus::analysis::socialgnn {
namespace {

using engine::Records;
using SharedStudy = std::shared_ptr<const Study>;
using Sequences = std::vector<agents::Sequence>;

/// By default, each class weighs the same in all.
std::vector<agents::Example> examples_of(const Study& study, const Sequences& sequences,
                                         const Indices& clips) {
  Array counts = Array::Zero(study.classes());
  for (const Index clip : clips) ++counts[study.people.labels[clip]];
  Array weights = counts.sum() / static_cast<double>((counts > 0).count()) / counts;
  if (!study.wanted().class_weights.empty()) weights.setOnes();
  const std::vector<std::string>& classes = study.people.classes;
  for (const auto& [name, weight] : study.wanted().class_weights)
    weights[std::ranges::find(classes, lower_case(name), lower_case) - classes.begin()] = weight;
  std::vector<agents::Example> examples;
  for (const Index clip : clips) {
    const Index label = study.people.labels[clip];
    examples.push_back({&sequences[clip], label, weights[label]});
  }
  return examples;
}

agents::Network train(const Study& study, const Model& model, const Sequences& sequences,
                      Index split, Matrices& details) {
  const config::SocialGnn& keys = study.wanted();
  // The saved model does not depend on how many folds there are.
  RandomStream random(study.settings.seed, "network " + model.wanted.name,
                      split == study.folds.last() ? 0 : split + 1);
  const auto examples = examples_of(study, sequences, study.folds.splits[split].train);
  agents::Network network = agents::initial_network(model.shape, examples, random);
  details["loss"] = agents::train(
      network, examples, {keys.epochs, keys.batch, keys.learning_rate, keys.penalty}, random);
  return network;
}

void run_unit(const Study& study, const Sequences& sequences, const engine::Address& at,
              Records& records) {
  const Model& model = study.models[at.part];
  const Clips& clips = *study.clips;
  Matrices details;
  const agents::Network network =
      model.saved ? *model.saved : train(study, model, sequences, at.fold, details);
  std::vector<agents::Example> all;
  for (const agents::Sequence& sequence : sequences) all.push_back({&sequence});
  const std::vector<agents::Response> responses = agents::respond(network, all);

  Matrices answers;
  for (const auto& [name, part] : {std::pair("states", &agents::Response::states),
                                   std::pair("probabilities", &agents::Response::probabilities)}) {
    const Index width = (responses.front().*part).cols();
    Matrix& last = answers[name] = Matrix(clips.count(), width);
    Matrix& steps = details[std::string("step_") + name] = Matrix(clips.steps.back().end, width);
    for (Index clip = 0; clip < clips.count(); ++clip) {
      const Range own = clips.steps[clip];
      steps.middleRows(own.begin, own.size()) = responses[clip].*part;
      last.row(clip) = steps.row(own.end - 1);
    }
  }
  put_matrices(records, "answers", at, answers);
  if (at.fold != study.folds.last()) return;
  for (auto& [name, values] : network.parameters()) details["weights/" + name] = std::move(values);
  put_matrices(records, "details", at, details);
}

engine::Stage network_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "networks", .records_per_unit = 4};
  const Clips& clips = *study->clips;
  const auto steps = static_cast<double>(clips.steps.back().end);
  double edges = 0;
  for (const agents::Clip& clip : clips.clips) edges += static_cast<double>(clip.edges.size());
  for (Index number = 0; number < std::ssize(study->models); ++number) {
    const Model& model = study->models[number];
    if (model.wanted.predictions) continue;
    const agents::NetworkShape& shape = model.shape;
    const double rows = shape.edge_width > 0 ? edges : steps;
    const auto gates = static_cast<double>(round_up(4 * shape.hidden, 64));
    const auto inputs = static_cast<double>(shape.inputs);
    const auto slots = static_cast<double>(shape.slots);
    const auto edge_width = static_cast<double>(shape.edge_width);
    const double epoch = gates * (5 * rows * inputs + steps * (200 + gates));
    const double update = gates * slots * (edge_width * (3 * inputs + 200) + 100 * inputs);
    const Index first = model.wanted.is_trained() ? 0 : study->folds.last();
    for (Index split = first; split < study->folds.count(); ++split) {
      const auto trained = model.saved ? 0 : std::ssize(study->folds.splits[split].train);
      const double cost =
          epoch * static_cast<double>(trained) / static_cast<double>(clips.count()) +
          update * static_cast<double>(ceil_div(trained, study->wanted().batch));
      stage.units.push_back({.address = study->address(number, split),
                             .cost = epoch + static_cast<double>(study->wanted().epochs) * cost,
                             .setup = number,
                             .setup_cost = 100 * rows * inputs,
                             .strands = Range{0, 1}.shifted(std::ssize(stage.units))});
    }
    // The rows; one clip's trace at most; the outputs; and the weights in their several forms.
    stage.bytes =
        std::max(stage.bytes,
                 rows * (12 * inputs + 4 * gates + 8) +
                     steps * (20 * gates + 32 * static_cast<double>(shape.classes)) +
                     48 * (slots * gates * (inputs + edge_width + gates) + inputs * edge_width));
  }
  stage.start = [study](Records& records) {
    return [&records, study,
            latest = engine::Latest<Index, Sequences>()](const engine::Unit& unit) mutable {
      const auto encode = [&] {
        Sequences sequences;
        for (const agents::Clip& clip : study->clips->clips)
          sequences.emplace_back(clip, study->models[unit.address.part].encoding);
        return sequences;
      };
      run_unit(*study, latest(unit.address.part, encode), unit.address, records);
    };
  };
  return stage;
}

void publish_network(engine::Job& job, const SharedStudy& study, Index number) {
  const Model& model = study->models[number];
  const std::string& name = model.wanted.name;
  MatrixGroup group("/models/" + name);
  for (const auto& [part, width] :
       {std::pair("states", model.shape.hidden), std::pair("probabilities", study->classes())}) {
    group.declare(part, study->clips->count(), width);
    group.declare(std::string("step_") + part, study->clips->steps.back().end, width);
  }
  for (const auto& [part, values] : agents::Network(model.shape).parameters())
    group.declare("weights/" + part, values.rows(), values.cols());
  if (!model.saved) group.declare("loss", study->wanted().epochs, 1);
  std::move(group).publish(job, [study, number](Records& records) {
    Matrices all = study->answers(records, number, study->folds.last());
    all.merge(get_matrices(records, "details", study->address(number, study->folds.last())));
    return all;
  });

  io::Layout& layout = job.publication.layout;
  describe_inputs(layout, name, model.inputs, study->clips->step);
  layout.texts.push_back({SavedWeights::group_of(name) + "/classes",
                          {fmt::to_string(fmt::join(study->people.classes, "\n"))},
                          true});
  const auto tables = [study, number, name](Records& records) {
    const Matrices answers = study->answers(records, number, study->folds.last());
    const Matrix& states = answers.at("states");
    return engine::Summary{
        .tables = {
            clip_table(name + "_states", *study->clips, numbered("state", states.cols()), states),
            clip_table(name + "_probabilities", *study->clips, study->people.classes,
                       answers.at("probabilities"))}};
  };
  append(job.publication, {.summarise = tables});
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& /*device*/) {
  const auto study = std::make_shared<const Study>(settings);
  engine::Job job = start_clip_job(settings, study->clips);
  std::ranges::copy(study->model_files, std::back_inserter(job.identity.inputs));
  job.stages.push_back(network_stage(study));
  job.strands = std::max<Index>(1, std::ssize(job.stages.back().units));
  job.notes.push_back(fmt::format("Classes: {}; {} networks to train or run",
                                  fmt::join(study->people.classes, ", "),
                                  job.stages.back().units.size()));

  std::vector<std::string> labels;
  for (const Index label : study->people.labels)
    labels.push_back(label < 0 ? "" : study->people.classes[label]);
  job.publication.layout.texts.push_back({"/clips/labels", labels});
  job.publication.layout.texts.push_back({"/classes", study->people.classes});
  for (Index model = 0; model < std::ssize(study->models); ++model) {
    if (!study->models[model].wanted.predictions) publish_network(job, study, model);
  }
  add_scores(job, study);
  return job;
}

}  // namespace gyrus::analysis::socialgnn
