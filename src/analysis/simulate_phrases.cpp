#include <fmt/os.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "gyrus/io/table.hpp"
#include "gyrus/semantics/composition.hpp"
#include "simulate_parts.hpp"

namespace gyrus::analysis::simulation {
namespace {

namespace fs = std::filesystem;
using Rows = std::vector<std::vector<std::string>>;

// In seconds, which are volumes too.
constexpr Index shown_for = 3;
constexpr Index trial_length = 10;
constexpr Index fixation_length = 31;
constexpr Range window{4, 8};
constexpr double baseline = 1000;

struct Stimulus {
  std::string modifier;
  std::string head;
  std::string kind;
  double modifier_weight = 0.5;  ///< in the additive slab

  [[nodiscard]] std::string phrase() const {
    return modifier.empty() ? head : modifier + " " + head;
  }
};

struct Experiment {
  std::vector<Stimulus> stimuli;
  Index repetitions = 6;
  Index dimensions = 5;
  bool is_time_series = true;
  std::string keys;  ///< more for [composition]
};

Experiment adjective_noun() {
  const std::vector<Stimulus> phrases{
      {"soft", "bear", "attribute"},   {"large", "cat", "attribute"},
      {"strong", "dog", "attribute"},  {"plastic", "bottle", "attribute"},
      {"small", "cup", "attribute"},   {"sharp", "knife", "attribute"},
      {"hard", "carrot", "attribute"}, {"cut", "corn", "attribute"},
      {"firm", "tomato", "attribute"}, {"paper", "airplane", "object"},
      {"model", "train", "object"},    {"toy", "truck", "object"}};
  Experiment experiment{.stimuli = phrases, .keys = "by = \"kind\"\ntwo_vs_two = true\n"};
  for (const Stimulus& phrase : phrases) experiment.stimuli.push_back({"", phrase.head});
  return experiment;
}

/// A property reading leans on the modifier, and a relation reading on the head.
Experiment noun_noun() {
  const std::vector<Stimulus> phrases{
      {"window", "cup"},   {"cow", "chair"},   {"corn", "coat"},  {"bell", "dress"},
      {"bee", "airplane"}, {"pliers", "hand"}, {"dog", "beetle"}, {"refrigerator", "house"},
      {"celery", "table"}, {"tomato", "ant"}};
  Experiment experiment{.keys =
                            "norms = \"norms.tsv\"\nby = \"kind\"\nlikeness = [\"correlation\", "
                            "\"norms\", \"buffet\"]\n"};
  for (const Stimulus& phrase : phrases) {
    experiment.stimuli.insert(experiment.stimuli.end(),
                              {{phrase.modifier, phrase.head, "property", 0.8},
                               {phrase.modifier, phrase.head, "relation", 0.2},
                               {"", phrase.modifier},
                               {"", phrase.head}});
  }
  return experiment;
}

Experiment planted() {
  constexpr Index words = 25;
  Experiment experiment{.repetitions = 3, .dimensions = 10, .is_time_series = false};
  for (Index i = 0; i < 4 * words; ++i) {
    experiment.stimuli.push_back({fmt::format("modifier{}", i % words),
                                  fmt::format("head{}", (i + 7 * (i / words)) % words)});
  }
  return experiment;
}

/// Writes vectors.tsv, and returns the stimuli's features under each model that is planted.
std::vector<Tile> compose(const Experiment& experiment, std::uint64_t seed,
                          const fs::path& folder) {
  std::map<std::string, RowVector> vectors;
  const auto vector_of = [&](const std::string& word) {
    return vectors[word] =
               gaussian(1, experiment.dimensions, {seed, "vector " + word}).cast<double>();
  };
  const Index count = std::ssize(experiment.stimuli);
  semantics::Constituents words{Matrix::Zero(count, experiment.dimensions),
                                Matrix(count, experiment.dimensions)};
  for (Index i = 0; i < count; ++i) {
    const Stimulus& stimulus = experiment.stimuli[i];
    words.heads.row(i) = vector_of(stimulus.head);
    if (stimulus.modifier.empty()) {
      words.lone_words.push_back(i);
    } else {
      words.modifiers.row(i) = vector_of(stimulus.modifier);
    }
  }
  Matrix sums(count, experiment.dimensions);
  for (Index i = 0; i < count; ++i)
    sums.row(i) = semantics::weighted_sum(words, experiment.stimuli[i].modifier_weight).row(i);

  std::vector<std::string> header{"word"};
  for (Index i = 1; i <= experiment.dimensions; ++i)
    header.push_back(fmt::format("dimension{}", i));
  Rows rows;
  for (const auto& [word, values] : vectors) {
    rows.push_back({word});
    for (const double value : values)
      rows.back().push_back(fmt::to_string(static_cast<float>(value)));
  }
  io::write_table(folder / "vectors.tsv", header, rows);
  return {semantics::weighted_sum(words, 1).cast<float>(), words.heads.cast<float>(),
          sums.cast<float>(), semantics::product(words).cast<float>()};
}

/// Each word has ten features of its own, and a reading takes each from one word or the other.
void write_norms(const Experiment& experiment, std::uint64_t seed, const fs::path& file) {
  const std::array types{"visual", "function", "taxonomic"};
  RandomStream random(seed, "norms");
  Rows rows;
  for (const Stimulus& stimulus : experiment.stimuli) {
    const bool lone = stimulus.modifier.empty();
    for (std::size_t i = 0; i < 10; ++i) {
      const bool from_modifier = !lone && random.uniform() < stimulus.modifier_weight;
      rows.push_back(
          {lone ? stimulus.head : fmt::format("{} ({})", stimulus.phrase(), stimulus.kind),
           fmt::format("{} {}", from_modifier ? stimulus.modifier : stimulus.head, i + 1),
           types[i % types.size()], std::to_string(5 + random.below(25))});
    }
  }
  io::write_table(file, {"concept", "feature", "type", "frequency"}, rows);
}

/// Stimuli x voxels, with the variance `signal` in each driven voxel.
Tile true_patterns(const Simulation& wanted, const std::vector<Tile>& models,
                   const std::vector<Range>& slabs, const std::string& id) {
  Tile patterns = Tile::Zero(models.front().rows(), wanted.voxels);
  for (std::size_t model = 0; model < models.size(); ++model) {
    Tile driven =
        models[model] * tuning(wanted.seed, id, model, models[model].cols(), slabs[model].size());
    driven.rowwise() -= Eigen::RowVectorXf(driven.colwise().mean());
    patterns.middleCols(slabs[model].begin, driven.cols()) =
        std::sqrt(wanted.signal * static_cast<double>(driven.rows())) *
        driven.colwise().normalized();
  }
  return patterns;
}

Index onset_of(Index trial, Index stimuli) {
  return trial * trial_length + (1 + trial / stimuli) * fixation_length;
}

/// Volumes x voxels, in which `trials` are the percent signal change in the window, beside noise of
/// about unit variance there, times `noise`, and a slow drift.
Tile time_series(const Tile& trials, Index stimuli, double noise, RandomStream random) {
  constexpr double window_noise = 0.72;  // the deviation of the window's mean of unit noise
  Eigen::ArrayXf response = Eigen::ArrayXf::LinSpaced(20, 0, 19);
  response = response.pow(6) * (-1.1F * response).exp();
  response /= response.segment(window.begin, window.size()).mean();

  const Index volumes = onset_of(trials.rows(), stimuli);
  Tile series = noise / window_noise * smooth_series(volumes, trials.cols(), noise_memory, random);
  for (Index trial = 0; trial < trials.rows(); ++trial)
    series.middleRows(onset_of(trial, stimuli), response.size()) +=
        response.matrix() * trials.row(trial);
  series.array().colwise() += 3 * Eigen::ArrayXf::LinSpaced(volumes, 0, 3).cos();
  return baseline * (1 + series.array() / 100);
}

void write_subject(const Simulation& wanted, const Experiment& experiment, const Tile& patterns,
                   const io::Space& space, const fs::path& folder, const std::string& id) {
  const Index count = patterns.rows();
  Indices order;
  Rows rows;
  for (Index repetition = 0; repetition < experiment.repetitions; ++repetition) {
    Indices block = indices_in({0, count});
    RandomStream(wanted.seed, "order " + id, repetition).shuffle(block);
    for (const Index number : block) {
      const Stimulus& stimulus = experiment.stimuli[number];
      rows.push_back({std::to_string(onset_of(std::ssize(order), count)), std::to_string(shown_for),
                      stimulus.modifier, stimulus.head, stimulus.phrase(), stimulus.kind,
                      std::to_string(repetition + 1)});
      order.push_back(number);
    }
  }
  io::write_table(folder / fmt::format("sub-{}_events.tsv", id),
                  {"onset", "duration", "modifier", "head", "phrase", "kind", "repetition"}, rows);
  const Tile trials = patterns(order, Eigen::all);
  const double noise = std::sqrt(1 - wanted.signal);
  const RandomStream random(wanted.seed, "noise " + id);
  write_responses(folder / fmt::format("sub-{}_bold.{}", id, wanted.format), space,
                  experiment.is_time_series
                      ? time_series(trials, count, noise, random)
                      : trials + noise * gaussian(trials.rows(), trials.cols(), random));
}

void write_config(const Simulation& wanted, const Experiment& experiment, const fs::path& file) {
  auto out = fmt::output_file(file.string());
  out.print(
      "# Simulated: truth.nii.gz holds the model that drives each voxel: 1 modifier, 2 head,\n"
      "# 3 additive, 4 multiplicative, or 0.\n"
      "analysis = \"composition\"\nseed = {}\n\n[data]\nsubjects = {}\n"
      "responses = \"sub-{{subject}}_bold.{}\"\n{} = \"sub-{{subject}}_events.tsv\"\nmask = "
      "\"mask.nii.gz\"\n",
      wanted.seed, subject_ids(wanted), wanted.format,
      experiment.is_time_series ? "events" : "samples");
  if (experiment.is_time_series) {
    out.print(
        "tr = 1\n\n[preprocess]\nhigh_pass = 190\npercent_change = true\n\n[trials]\ndelay = "
        "{}\nlength = {}\n",
        window.begin, window.size());
  }
  out.print("\n[composition]\nvectors = \"vectors.tsv\"\n{}", experiment.keys);
  out.close();
}

const std::map<std::string, Experiment (*)()> experiments{
    {"adjective-noun", adjective_noun}, {"noun-noun", noun_noun}, {"planted", planted}};

}  // namespace

Index phrase_volumes(const std::string& design) {
  if (!experiments.contains(design)) return 0;
  const Experiment experiment = experiments.at(design)();
  const Index stimuli = std::ssize(experiment.stimuli);
  return onset_of(stimuli * experiment.repetitions, stimuli);
}

void simulate_phrases(const Simulation& wanted, const fs::path& folder) {
  const Experiment experiment = experiments.at(wanted.design)();
  const std::vector<Tile> models = compose(experiment, wanted.seed, folder);
  if (wanted.design == "noun-noun") write_norms(experiment, wanted.seed, folder / "norms.tsv");
  const Brain brain = make_brain(wanted, std::ssize(models), folder);
  for (const std::string& id : subject_ids(wanted))
    write_subject(wanted, experiment, true_patterns(wanted, models, brain.slabs, id), brain.space,
                  folder, id);
  write_config(wanted, experiment, folder / "config.toml");
}

}  // namespace gyrus::analysis::simulation
