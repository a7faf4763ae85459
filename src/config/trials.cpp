#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_slices = 100;

}  // namespace

void read_event_files(const Value& root, Settings& settings) {
  const Value data = root["data"];
  const Value preprocess = root["preprocess"];
  Trials& trials = settings.trials;

  const Value events = data["events"];
  if (events) {
    trials.events = read_paths(events, settings.file.parent_path());
    if (data["samples"]) events.fault("and data.samples both describe the trials; give one");
  } else if (settings.data.bids && !data["samples"]) {
    trials.events = {{{}, "{events}"}};
  }
  trials.percent_change = preprocess["percent_change"].boolean().value_or(false);

  require(settings.data.tr.has_value(), "data.tr", {events});
  require(!trials.events.empty(), "data.events", {preprocess["percent_change"]});
  if (trials.percent_change) {
    if (preprocess["standardize"] && settings.standardize)
      preprocess["standardize"].fault("would undo preprocess.percent_change; choose one");
    settings.standardize = false;
  }
}

void read_trials(const Value& root, Settings& settings) {
  read_event_files(root, settings);
  const Value table = root["trials"];
  Trials& trials = settings.trials;
  if (trials.events.empty() && !root["data"]["events"])
    (void)root["data"]["samples"].required(
        "a table with a row per sample; or else give data.events");
  trials.delay = table["delay"].number().value_or(trials.delay);
  trials.length = read_positive(table["length"]);
  trials.slices =
      read_distinct(table["slices"], max_slices, [](const Value& item) { return item.number(); });
  trials.fixation = table["fixation"].label();
  require(!trials.events.empty(), "data.events", {table});
}

}  // namespace gyrus::config
