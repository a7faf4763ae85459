#include "socialgnn_study.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::analysis::socialgnn {
namespace {

using Names = std::vector<std::string>;
using std::filesystem::path;

constexpr Index most_classes = 1'000;
constexpr double most_weights = 1e8;

const config::SocialGnn& keys_of(const config::Settings& settings) {
  const auto& keys = settings.trajectories->socialgnn;
  if (!keys) fail("the config has no keys for the networks");
  return *keys;
}

/// Nodes always have velocities, and may all be given one size.
void add_derived_columns(const config::Trajectories& wanted, Clips& clips) {
  const auto has = [&](const char* name) { return std::ranges::count(clips.columns, name) > 0; };
  const bool adds_velocity = !has("vx") && !has("vy");
  if (wanted.size && has("size"))
    refuse("{}: has sizes, so trajectories.size has no use", wanted.file.string());
  if (adds_velocity) clips.columns.insert(clips.columns.end(), {"vx", "vy"});
  if (wanted.size) clips.columns.emplace_back("size");
  for (agents::Clip& clip : clips.clips) {
    for (agents::Track& track : clip.tracks) {
      const Index had = track.values.cols();
      track.values.conservativeResizeLike(Matrix::Zero(clip.steps(), std::ssize(clips.columns)));
      if (adds_velocity) track.values.middleCols(had, 2) = agents::velocities(track, clips.step);
      for (const Index step : indices_in(wanted.size ? track.present : Range{}))
        track.values(step, track.values.cols() - 1) = wanted.size.value_or(0);
    }
  }
}

/// Clips x columns.
Matrix clip_columns(const Clips& clips, const Names& columns) {
  Matrix values(clips.count(), std::ssize(columns));
  for (Index i = 0; i < values.cols(); ++i) values.col(i) = clips.numbers(columns[i]);
  return values;
}

std::shared_ptr<const Clips> read_graphs(const config::Settings& settings) {
  const config::Trajectories& wanted = *settings.trajectories;
  const config::SocialGnn& keys = keys_of(settings);
  const auto clips = std::make_shared<Clips>(wanted);
  add_derived_columns(wanted, *clips);
  const Matrix context = clip_columns(*clips, keys.context);
  for (Index i = 0; i < clips->count(); ++i) clips->clips[i].context = context.row(i);
  if (std::ranges::none_of(keys.models, [](const config::JudgeModel& model) {
        return model.network == "socialgnn" || model.network == "visualrnn-edges";
      })) {
    return clips;
  }

  const Index size = std::ranges::find(clips->columns, "size") - clips->columns.begin();
  if (!wanted.edges && size == std::ssize(clips->columns)) {
    refuse("{}: contact needs a column 'size' or trajectories.size; or else set trajectories.edges",
           wanted.file.string());
  }
  Names corners;
  for (const Names& wall : keys.walls) corners.insert(corners.end(), wall.begin(), wall.end());
  const Matrix walls = clip_columns(*clips, corners).transpose();
  std::size_t edges = 0;
  for (Index i = 0; i < clips->count(); ++i) {
    agents::Clip& clip = clips->clips[i];
    const Matrix own = Matrix::Map(walls.col(i).data(), 4, std::ssize(keys.walls)).transpose();
    if (!wanted.edges) clip.edges = agents::contacts(clip, size, keys.reach, own);
    edges += clip.edges.size();
  }
  if (edges == 0) refuse("{}: no clip has any edge between its entities", wanted.file.string());
  clips->notes.push_back(fmt::format("Entities: {}; {} edges in all, {}",
                                     fmt::join(clips->entities, ", "), edges,
                                     wanted.edges ? "as given" : "from contact"));
  return clips;
}

/// As the config or a saved model has them, or else all that the tables name.
Names classes_of(const config::Settings& settings, const Names& labels, const Names& responses) {
  const config::SocialGnn& keys = keys_of(settings);
  Names classes = keys.classes;
  for (const config::JudgeModel& model : keys.models) {
    if (!model.weights) continue;
    const SavedWeights saved(*model.weights, model.saved_as);
    if (saved.is_folder() && keys.classes.empty())
      refuse("{}: socialgnn.classes must give the order of its outputs", model.weights->string());
    if (saved.is_folder()) continue;
    Names own;
    boost::split(own, saved.text("classes"), boost::is_any_of("\n"));
    if (!classes.empty() && own != classes) {
      refuse("{}: has the classes {}, not {}", model.weights->string(), fmt::join(own, ", "),
             fmt::join(classes, ", "));
    }
    classes = own;
  }
  if (!classes.empty()) return classes;
  std::map<std::string, std::string> spellings;
  for (const Names* names : {&labels, &responses}) {
    for (const std::string& name : *names) {
      if (!name.empty()) spellings.try_emplace(lower_case(name), name);
    }
  }
  for (const auto& entry : spellings) classes.push_back(entry.second);
  return classes;
}

/// -1 for an empty cell.
Index class_of(const Names& classes, const std::string& name, const path& file) {
  if (name.empty()) return -1;
  const auto found = std::ranges::find(classes, lower_case(name), lower_case);
  if (found == classes.end())
    refuse("{}: '{}' is not one of the classes: {}", file.string(), name, fmt::join(classes, ", "));
  return found - classes.begin();
}

Matrix read_predictions(const Study& study, const config::JudgeModel& model, const path& file) {
  const io::TextTable table = io::read_text_table(file);
  const Names& classes = study.people.classes;
  Matrix rows = Matrix::Zero(table.rows(), study.classes());
  for (Index i = 0; !model.column && i < rows.cols(); ++i)
    rows.col(i) = Vector::Map(table.numbers(model.prefix + classes[i]).data(), rows.rows());
  const Names labels = model.column ? table.labels(*model.column) : Names();
  const Indices clips = study.clips->of_rows(table);
  Matrix found = Matrix::Constant(study.clips->count(), rows.cols(), NAN);
  for (Index row = 0; row < table.rows(); ++row) {
    if (clips[row] < 0) continue;
    if (!std::isnan(found(clips[row], 0)))
      refuse("{}: has clip '{}' twice", file.string(), study.clips->names[clips[row]]);
    if (model.column) {
      const Index label = class_of(classes, labels[row], file);
      if (label < 0) continue;
      rows(row, label) = 1;
    }
    found.row(clips[row]) = rows.row(row);
  }
  for (Index clip = 0; clip < found.rows(); ++clip) {
    if (!found.row(clip).allFinite())
      refuse("{}: has no prediction for clip '{}'", file.string(), study.clips->names[clip]);
  }
  return found;
}

Model wire(const Study& study, const config::JudgeModel& wanted) {
  const Clips& clips = *study.clips;
  Model model{.wanted = wanted};
  model.encoding = {.wiring = wanted.network == "socialgnn"   ? agents::Wiring::graph
                              : wanted.network == "visualrnn" ? agents::Wiring::nodes
                                                              : agents::Wiring::nodes_and_edges,
                    .slots_as_listed = wanted.slots_as_listed};
  Names inputs = wanted.inputs.empty() ? clips.columns : wanted.inputs;
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  for (std::string& name : inputs) {
    name = lower_case(name);
    if (std::ranges::count(clips.columns, name) == 0) {
      refuse("{}: model \"{}\" has no input '{}'; the nearest is '{}'",
             study.settings.file.string(), wanted.name, name, nearest_name(name, clips.columns));
    }
    for (Index column = 0; column < std::ssize(clips.columns); ++column) {
      if (clips.columns[column] == name) model.encoding.columns.push_back(column);
    }
  }
  const agents::Sequence sample(clips.clips.front(), model.encoding);
  const bool is_graph = model.encoding.wiring == agents::Wiring::graph;
  model.shape = {sample.rows.cols(), std::ssize(sample.slots),
                 is_graph ? study.wanted().edge_width : 0, study.wanted().hidden, study.classes()};
  model.inputs = fmt::format("{}{} with entities {}, nodes {} and context {}", wanted.network,
                             wanted.slots_as_listed ? " (slots as listed)" : "", clips.entities,
                             inputs, study.wanted().context);
  return model;
}

void check_size(const Study& study, const Model& model) {
  const agents::NetworkShape& shape = model.shape;
  const Index fed = shape.slots * (shape.inputs + shape.edge_width);
  if (static_cast<double>(fed * 4 * shape.hidden) <= most_weights) return;
  refuse("{}: model \"{}\" passes the limit of {:g} weights", study.settings.file.string(),
         model.wanted.name, most_weights);
}

void load(const Study& study, SavedWeights& saved, Model& model) {
  saved.require_inputs(model.inputs, study.clips->step);
  model.shape.hidden = std::max<Index>(1, saved.read("lstm_w").cols() / 4);
  if (model.shape.edge_width > 0) model.shape.edge_width = saved.read("edge_w").cols();
  check_size(study, model);
  Matrices defaults = agents::Network(model.shape).parameters();
  Matrices blank = defaults;
  // Imported weights take their inputs as they are.
  if (saved.is_folder())
    std::erase_if(blank, [](auto& one) { return one.first.starts_with("input"); });
  Matrices found = saved.read_like(blank);
  found.merge(defaults);
  model.saved.emplace(model.shape, found);
}

bool trains(const config::Settings& settings) {
  return std::ranges::any_of(keys_of(settings).models, &config::JudgeModel::is_trained);
}

}  // namespace

Judgments::Judgments(const config::Settings& settings, const Clips& clips) {
  const config::Trajectories& wanted = *settings.trajectories;
  const bool has_labels =
      clips.table && (clips.table->has(wanted.columns.label) || wanted.columns.label != "label");
  const Names given = has_labels ? clips.texts(wanted.columns.label) : Names(clips.count());
  Names responses;
  Indices rated;
  if (wanted.ratings) {
    const io::TextTable table = io::read_text_table(*wanted.ratings);
    responses = table.labels(wanted.columns.rating);
    rated = clips.of_rows(table);
    for (std::size_t row = 0; row < rated.size(); ++row) {
      if (rated[row] < 0) responses[row].clear();
    }
  }
  classes = classes_of(settings, given, responses);
  if (classes.size() < 2 || std::ssize(classes) > most_classes) {
    refuse(
        "{}: there are {} classes, not 2 to {}. Labels come from the column '{}' of "
        "trajectories.clips, or from trajectories.ratings",
        settings.file.string(), classes.size(), most_classes, wanted.columns.label);
  }
  votes.setZero(clips.count(), std::ssize(classes));
  for (std::size_t row = 0; row < rated.size(); ++row) {
    const Index vote = class_of(classes, responses[row], wanted.ratings.value_or(""));
    if (vote >= 0) ++votes(rated[row], vote);
  }
  for (Index clip = 0; clip < clips.count(); ++clip) {
    labels.push_back(class_of(classes, given[clip], wanted.clips.value_or("")));
    if (!has_labels && votes.row(clip).sum() > 0) votes.row(clip).maxCoeff(&labels.back());
  }
}

Study::Study(const config::Settings& given)
    : settings(given),
      clips(read_graphs(given)),
      people(given, *clips),
      folds(given, *clips, people.labels, trains(given)),
      wanted_(&keys_of(given)) {
  for (const auto& entry : wanted().class_weights)
    class_of(people.classes, entry.first, given.file);
  for (const ClipSplit& split : folds.splits) {
    std::set<Index> seen;
    for (const Index clip : split.train) seen.insert(people.labels[clip]);
    if (trains(given) && seen.size() < 2)
      refuse("{}: a training set has clips of fewer than two classes", given.file.string());
  }
  for (const config::JudgeModel& model : wanted().models) {
    if (model.predictions) {
      models.push_back(
          {.wanted = model, .predictions = read_predictions(*this, model, *model.predictions)});
      model_files.push_back(*model.predictions);
      continue;
    }
    models.push_back(wire(*this, model));
    check_size(*this, models.back());
    if (!model.weights) continue;
    SavedWeights saved(*model.weights, model.saved_as);
    load(*this, saved, models.back());
    model_files.insert(model_files.end(), saved.files_read().begin(), saved.files_read().end());
  }
}

engine::Address Study::address(Index model, Index split) const {
  return {.fold = models[model].wanted.is_trained() ? split : folds.last(), .part = model};
}

Matrices Study::answers(engine::Records& records, Index model, Index split) const {
  const Matrix& outside = models[model].predictions;
  if (outside.size() > 0) return {{"states", outside}, {"probabilities", outside}};
  return get_matrices(records, "answers", address(model, split));
}

}  // namespace gyrus::analysis::socialgnn
