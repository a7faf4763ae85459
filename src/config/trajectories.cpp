#include "gyrus/config/trajectories.hpp"

#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

using std::filesystem::path;

constexpr Index max_names = 100'000;
constexpr Index max_models = 256;

std::vector<std::string> read_names(const Value& list) {
  return read_distinct(list, max_names, [](const Value& item) { return item.label(); });
}

std::optional<path> read_file(const Value& value, const Settings& settings) {
  const auto pattern = read_path(value, settings.file.parent_path());
  return pattern ? std::optional(pattern->folder / pattern->text) : std::nullopt;
}

ClipFolds read_clip_folds(const Value& table, Index repeats) {
  ClipFolds cv{.folds = table["folds"].integer(0, 1'000).value_or(5),
               .repeats = table["repeats"].integer(1, 1'000).value_or(repeats),
               .group = table["group"].text(),
               .split = table["split"].text()};
  if (cv.folds == 1) table["folds"].must_be("2 or more, or 0 to hold nothing out");
  for (const char* key : {"folds", "repeats"}) {
    if (cv.split && table[key]) table[key].fault("cannot go with cv.split");
  }
  return cv;
}

Trajectories read_shared(const Value& root, const Settings& settings, const char* rating,
                         Index repeats) {
  const Value table = root["trajectories"];
  const auto column = [&](const char* name) {
    return table["columns"][name].text().value_or(name);
  };
  Trajectories shared{.file = read_file(table["file"].required(), settings).value_or(""),
                      .clips = read_file(table["clips"], settings),
                      .ratings = read_file(table["ratings"], settings),
                      .columns = {column("clip"), column("time"), column("entity"), column("x"),
                                  column("y"), column("label"), column(rating)},
                      .step = read_positive(table["step"]),
                      .entities = read_names(table["entities"]),
                      .skip_unusable = table["skip_unusable"].boolean().value_or(false),
                      .cv = read_clip_folds(root["cv"], repeats)};
  require(shared.clips.has_value(), "trajectories.clips",
          {root["cv"]["group"], root["cv"]["split"]});
  return shared;
}

JudgeModel read_model(const Value& table, const Settings& settings) {
  JudgeModel model{.name = table["name"].required().text().value_or("model"),
                   .inputs = read_names(table["inputs"]),
                   .weights = read_file(table["weights"], settings),
                   .predictions = read_file(table["predictions"], settings),
                   .column = table["column"].text(),
                   .prefix = table["prefix"].text().value_or("")};
  model.saved_as = table["saved_as"].text().value_or(model.name);
  const std::string slots = table["slots"].text().value_or("own");
  model.slots_as_listed = slots == "listed";
  if (slots != "own" && slots != "listed") table["slots"].must_be(R"("own" or "listed")");
  require(model.weights.has_value(), "weights", {table["slots"], table["saved_as"]});
  require(model.predictions.has_value(), "predictions", {table["column"], table["prefix"]});
  if (model.column && table["prefix"]) table["prefix"].fault("cannot go with column");
  const Value network = table["network"];
  if (model.predictions) {
    for (const char* key : {"network", "inputs", "weights"}) {
      if (table[key]) table[key].fault("cannot go with predictions");
    }
    return model;
  }
  model.network = network.text().value_or(model.name);
  if (!std::set<std::string>{"socialgnn", "visualrnn", "visualrnn-edges"}.contains(model.network)) {
    (network ? network : table["name"])
        .fault(R"(needs network = "socialgnn", "visualrnn" or "visualrnn-edges")");
  }
  return model;
}

std::vector<JudgeModel> read_models(const Value& list, const Settings& settings) {
  std::vector<JudgeModel> models;
  NameSet names;
  for (const Value& table : list.items(max_models)) {
    models.push_back(read_model(table, settings));
    names.add(models.back().name, table["name"]);
    if (models.back().name == "raters") table["name"].fault("is kept for the raters' own figures");
  }
  if (list) return models;
  for (const char* name : {"socialgnn", "visualrnn", "visualrnn-edges"})
    models.push_back({.name = name, .network = name});
  return models;
}

std::vector<std::pair<Index, Index>> read_comparisons(const Value& list,
                                                      const std::vector<JudgeModel>& models) {
  std::vector<std::pair<Index, Index>> pairs;
  for (const Value& pair : list.items(max_names)) {
    Indices numbers;
    for (const std::string& name : read_names(pair))
      numbers.push_back(std::ranges::find(models, name, &JudgeModel::name) - models.begin());
    if (numbers.size() == 2 && std::ranges::max(numbers) < std::ssize(models)) {
      pairs.emplace_back(numbers[0], numbers[1]);
    } else {
      pair.must_be(R"(a pair of models' names, as in compare = [["a", "b"]])");
    }
  }
  for (Index first = 0; !list && first < std::ssize(models); ++first) {
    for (Index second = first + 1; second < std::ssize(models); ++second)
      pairs.emplace_back(first, second);
  }
  return pairs;
}

void read_training(const Value& table, SocialGnn& wanted) {
  wanted.edge_width = table["edge_width"].integer(1, 1'024).value_or(wanted.edge_width);
  wanted.hidden = table["hidden"].integer(1, 1'024).value_or(wanted.hidden);
  wanted.epochs = table["epochs"].integer(1, 100'000).value_or(wanted.epochs);
  wanted.batch = table["batch"].integer(1, 1'000'000).value_or(wanted.batch);
  wanted.learning_rate = read_positive(table["learning_rate"]).value_or(wanted.learning_rate);
  if (wanted.learning_rate > 1) table["learning_rate"].must_be("at most 1");
  wanted.penalty = table["penalty"].number().value_or(wanted.penalty);
  if (wanted.penalty < 0 || wanted.penalty > 100) table["penalty"].must_be("from 0 to 100");
  for (const auto& [name, weight] : table["class_weights"].entries(max_names))
    wanted.class_weights[name] = read_positive(weight).value_or(1);
}

}  // namespace

void read_socialgnn(const Value& root, Settings& settings) {
  Trajectories shared = read_shared(root, settings, "response", 5);
  const Value tracks = root["trajectories"];
  shared.optional = read_names(tracks["optional"]);
  if (tracks["attributes"]) shared.attributes = read_names(tracks["attributes"]);
  shared.held = read_names(tracks["held"]);
  shared.features = read_file(tracks["features"], settings);
  shared.edges = tracks["edges"].text();
  shared.size = read_positive(tracks["size"]);

  const Value table = root["socialgnn"];
  SocialGnn& wanted = shared.socialgnn.emplace();
  wanted.classes = read_names(table["classes"]);
  wanted.context = read_names(table["context"]);
  for (const Value& wall : table["walls"].items(1'000)) {
    wanted.walls.push_back(read_names(wall));
    if (wanted.walls.back().size() != 4) wall.must_be("the four columns of x0, y0, x1 and y1");
  }
  require(shared.clips.has_value(), "trajectories.clips", {table["context"], table["walls"]});
  wanted.reach = read_positive(table["reach"]).value_or(wanted.reach);
  for (const char* key : {"reach", "walls"}) {
    if (shared.edges && table[key]) table[key].fault("has no use where the edges are given");
  }
  read_training(table, wanted);
  wanted.models = read_models(root["model"], settings);
  wanted.comparisons = read_comparisons(table["compare"], wanted.models);
  settings.draws = root["null"]["draws"].integer(0, max_draws).value_or(10'000);
  settings.trajectories = std::make_shared<const Trajectories>(std::move(shared));
}

void read_fields(const Value& root, Settings& settings) {
  Trajectories shared = read_shared(root, settings, "rating", 1);
  if (!shared.entities.empty() && shared.entities.size() != 2)
    root["trajectories"]["entities"].must_be("two entities, the reference first");
  const Value table = root["fields"];
  InteractiveFields& wanted = shared.fields.emplace();
  wanted.interacting = read_names(table["interacting"]);
  require(shared.clips.has_value(), "trajectories.clips", {table["interacting"]});
  wanted.count = table["count"].integer(1, 200).value_or(wanted.count);
  wanted.sweeps = table["sweeps"].integer(1, 100'000).value_or(wanted.sweeps);
  wanted.chains = table["chains"].integer(1, 100).value_or(wanted.chains);
  wanted.weights = read_file(table["weights"], settings);
  for (const char* key : {"count", "sweeps", "chains"}) {
    if (wanted.weights && table[key]) table[key].fault("has no use with saved weights");
  }
  wanted.switching = table["switching"].number();
  if (wanted.switching && (*wanted.switching < 1e-9 || *wanted.switching > 0.5))
    table["switching"].must_be("from 1e-9 to 0.5");
  wanted.temperature = table["temperature"].number().value_or(wanted.temperature);
  if (wanted.temperature < 1) table["temperature"].must_be("at least 1");
  const Value synthesis = root["synthesis"];
  wanted.synthesised_clips = synthesis["clips"].integer(0, 100'000).value_or(0);
  wanted.synthesised_steps = synthesis["steps"].integer(2, 100'000).value_or(50);
  if (wanted.synthesised_clips * wanted.synthesised_steps > 500'000)
    synthesis["clips"].fault("times synthesis.steps passes the limit of 500,000");
  settings.trajectories = std::make_shared<const Trajectories>(std::move(shared));
}

}  // namespace gyrus::config
