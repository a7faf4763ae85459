#include "gyrus/config/settings.hpp"

#include <fmt/format.h>

#include "gyrus/config/trajectories.hpp"
#include "gyrus/core/nearest.hpp"
#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

using std::filesystem::path;

constexpr Index max_subjects = 100'000;

Data read_data(const Value& table, const path& folder, bool needs_responses) {
  Data data;
  if (!table["bids"] && (needs_responses || table["responses"]))
    data.responses = read_paths(table["responses"], folder);
  data.dataset = table["dataset"].text().value_or("");
  data.mask = read_path(table["mask"], folder);
  if (const Value mesh = table["mesh"]) data.meshes = read_paths(mesh, folder);
  for (const Value& run : table["runs"].items(max_runs)) {
    data.runs.push_back(run.integer(1, max_samples).value_or(1));
  }
  data.tr = read_positive(table["tr"]);
  data.samples = read_path(table["samples"], folder);
  data.item = table["item"].text().value_or("item");
  read_bids(table, folder, data);
  return data;
}

bool any_path_names_subject(const Settings& settings) {
  const Data& data = settings.data;
  std::vector<PathPattern> paths = data.responses;
  if (data.mask) paths.push_back(*data.mask);
  paths.insert(paths.end(), data.meshes.begin(), data.meshes.end());
  if (data.samples) paths.push_back(*data.samples);
  paths.insert(paths.end(), settings.trials.events.begin(), settings.trials.events.end());
  for (const Band& band : settings.bands)
    paths.insert(paths.end(), band.files.begin(), band.files.end());
  return std::ranges::any_of(paths, names_subject);
}

std::vector<std::string> read_subjects(const Value& table, const Settings& settings) {
  if (settings.data.bids) return settings.data.subjects;
  const Value list = table["subjects"];
  if (!list && settings.data.responses.empty()) return {};
  if (!list && !any_path_names_subject(settings)) return {"1"};
  std::vector<std::string> subjects;
  NameSet names;
  for (const Value& item : list.required("a path holds {subject}").items(max_subjects)) {
    const auto name = item.label();
    if (!name) continue;
    names.add(*name, item);
    if (lower_case(*name) == "group")
      item.fault("has the name 'group', which is kept for the group's results");
    subjects.push_back(*name);
  }
  if (subjects.size() > 1 && !std::ranges::all_of(settings.data.responses, names_subject)) {
    table["responses"].fault(
        fmt::format("must hold {{subject}}, since there are {} subjects", subjects.size()));
  }
  return subjects;
}

using Reader = void (*)(const Value&, Settings&);

const std::map<std::string, Reader> analyses{
    {"composition", read_composition},
    {"contrast", read_localiser},
    {"decoding", read_decoding},
    {"encoding", read_encoding},
    {"fields", read_fields},
    {"group", read_group_analysis},
    {"isc", read_isc},
    {"rsa", read_rsa},
    {"socialgnn", read_socialgnn},
};

}  // namespace

Settings load_settings(const path& file, const std::vector<std::string>& overrides) {
  const Document document(file, overrides);
  Settings settings{.file = absolute(file),
                    .text = document.text(),
                    .overrides = overrides,
                    .keys = document.keys()};
  const Value root = document.root();
  const Value analysis = root["analysis"].required("add analysis = \"encoding\"");
  settings.analysis = analysis.text().value_or("encoding");
  if (!analyses.contains(settings.analysis)) {
    std::vector<std::string> names;
    names.reserve(analyses.size());
    for (const auto& entry : analyses) names.push_back('"' + entry.first + '"');
    analysis.must_be(fmt::format("one of {}", fmt::join(names, ", ")));
    // Stop here: every key of another analysis would be listed as unknown.
    document.refuse_faults();
  }
  settings.seed = root["seed"].integer(0).value_or(settings.seed);
  if (settings.analysis == "fields" || settings.analysis == "socialgnn") {
    // Models of the stimulus read no brain data.
    analyses.at(settings.analysis)(root, settings);
    document.finish();
    return settings;
  }
  if (settings.analysis != "group") {
    settings.data =
        read_data(root["data"], settings.file.parent_path(), settings.analysis != "rsa");
    read_cleaning(root, settings.file.parent_path(), settings.data);
    settings.standardize =
        root["preprocess"]["standardize"].boolean().value_or(settings.standardize);
  }
  settings.draws = root["null"]["draws"].integer(0, max_draws).value_or(settings.draws);
  read_regions(root, settings);
  // A calibration makes no maps.
  if (settings.keys.contains("calibrate.sets")) settings.regions.reset();
  analyses.at(settings.analysis)(root, settings);
  if (settings.keys.contains("calibrate.sets") && !settings.partitions && !settings.composition)
    analysis.must_be(R"("encoding" or "composition" for a calibration, which replaces features)");
  read_inference(root, settings);
  settings.data.subjects = read_subjects(root["data"], settings);
  document.finish();
  return settings;
}

}  // namespace gyrus::config
