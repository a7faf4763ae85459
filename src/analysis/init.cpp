#include "gyrus/analysis/init.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "bids_subjects.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr std::size_t most_listed = 12;

/// JSON's escapes are TOML's too.
std::string toml(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string listed(Names names) {
  const bool cut = names.size() > most_listed;
  names.resize(std::min(names.size(), most_listed));
  for (std::string& name : names) name = toml(name);
  return fmt::format("{}{}", fmt::join(names, ", "), cut ? ", ..." : "");
}

class Drafter {
 public:
  Drafter(const fs::path& folder, config::BidsQuery query) : query_(std::move(query)) {
    const config::BidsFolder found(folder);
    while (const auto choice = found.open_choice(query_)) choose(*choice);
    for (const char* entity : {"task", "space"})
      query_.select[entity] = found.labels_of(entity, query_);
    for (const config::Entities& run : found.missing_runs(query_)) {
      query_.exclude.push_back(run);
      draft_.notes.push_back(
          fmt::format("Left out {}, which has no series in this space.", config::name_of(run)));
    }
    bids_ = found.find(query_);
    for (const std::string& subject : bids_.subjects)
      runs_.insert(runs_.end(), bids_.runs.at(subject).begin(), bids_.runs.at(subject).end());
    std::ranges::move(describe_bids(bids_), std::back_inserter(draft_.notes));
  }

  Draft write(const fs::path& folder) {
    draft_.text =
        "# Check it with `gyrus plan FILE`, and run it with `gyrus run FILE --out results`.\n"
        "analysis = \"encoding\"\n";
    write_data(folder);
    write_cleaning();
    write_bands();
    write_tests();
    return draft_;
  }

 private:
  void choose(const config::BidsFolder::Choice& choice) {
    const auto usual = std::ranges::find_if(choice.labels, [](const std::string& label) {
      return label.starts_with("MNI") || label == "preproc" || label == "cifti";
    });
    const std::string label = usual == choice.labels.end() ? choice.labels.front() : *usual;
    query_.select[choice.entity] = {label};
    options_[choice.entity] = "the folder has " + listed(choice.labels);
    draft_.notes.push_back(
        fmt::format("Chose {} {}; {}.", choice.entity, toml(label), options_[choice.entity]));
  }

  void line(const std::string& code, const std::string& comment = "") {
    draft_.text += comment.empty() ? code + '\n' : fmt::format("{:<36} # {}\n", code, comment);
  }

  [[nodiscard]] bool all_have(fs::path config::BidsRun::*file) const {
    return std::ranges::none_of(runs_, &fs::path::empty, file);
  }

  void write_data(const fs::path& folder) {
    line("\n[data]");
    line("bids = " + toml(folder.string()));
    for (const auto& [entity, labels] : query_.select) {
      if (labels.front() == "none" && !options_.contains(entity)) continue;
      const bool has_key = entity == "task" || entity == "space";
      line(fmt::format("{} = {}", has_key ? entity : "select." + entity, toml(labels.front())),
           options_[entity]);
    }
    Names excluded;
    for (const config::Entities& run : query_.exclude) excluded.push_back(config::name_of(run));
    if (!excluded.empty())
      line("exclude = " + toml(excluded), "these runs have no series in this space");
    line("# subjects = " + toml(Names{bids_.subjects.front()}),
         fmt::format("default: all {}: {}", bids_.subjects.size(), listed(bids_.subjects)));
    if (const auto stated = runs_.front().tr) {
      line(fmt::format("# tr = {}", *stated), "from the sidecars");
    } else if (const auto step = io::open_array({runs_.front().responses})->time_step()) {
      line(fmt::format("tr = {:g}", *step), "from the header of the first run");
    } else {
      line("# tr = 2", "seconds between volumes: required");
      draft_.notes.emplace_back("Neither a sidecar nor a header states the TR: fill in data.tr.");
    }
    line("# mask = \"mask.nii.gz\"", all_have(&config::BidsRun::mask)
                                         ? "default: the voxels in every run's brain mask"
                                         : "default: all voxels");
    if (!bids_.participants.empty())
      line("# The folder's participants.tsv serves tests between groups.");
  }

  void write_cleaning() {
    line("\n[preprocess]");
    line("high_pass = 128", "seconds; slower drift is removed");
    if (all_have(&config::BidsRun::confounds)) {
      const io::TextTable table = io::read_text_table(runs_.front().confounds);
      Names usual;
      if (table.has("trans_x")) usual.emplace_back("motion");
      if (table.has("white_matter") && table.has("csf")) usual.emplace_back("wm_csf");
      line(usual.empty() ? "# confounds = [\"*\"]" : "confounds = " + toml(usual),
           "names, patterns such as \"rot_*\", or motion24, compcor, 9p, 36p");
      line("# censor = 0.5", "leave out volumes that moved by more than this many mm");
    }
    line("# drop = 4", "volumes at the start of each run");
    line("# smooth = 6", "mm at half maximum");
  }

  void write_bands() {
    const bool has_events = all_have(&config::BidsRun::events);
    if (has_events) {
      const io::TextTable table = io::read_text_table(runs_.front().events);
      if (table.has("trial_type"))
        conditions_.insert(table.column("trial_type").begin(), table.column("trial_type").end());
      conditions_.erase("");
      line("\n[[band]]");
      line("name = \"events\"");
      line("file = \"{events}\"", "each run's events.tsv, with the columns " + listed(table.names));
      if (!conditions_.empty())
        line("categories = [\"trial_type\"]", listed({conditions_.begin(), conditions_.end()}));
      line("hrf = true", "or delays = [1, 2, 3, 4], in volumes");
    } else {
      draft_.notes.emplace_back(
          "Not every run has an events.tsv: fill in the [[band]] with your features.");
    }
    const std::string mark = has_events ? "# " : "";
    line(
        "\n# A sheet of annotations, on its own clock. A path may hold {subject}, {session} and "
        "{run}.");
    line(mark + "[[band]]");
    line(mark + "name = \"annotations\"");
    line(mark + "file = \"annotations.csv\"");
    line(mark + "onset = \"start\"", "columns of seconds; leave both out if a row is a volume");
    line(mark + "offset = \"end\"");
    line(mark + "hrf = true");
  }

  void write_tests() {
    constexpr std::size_t most_folds = 20;
    const auto suits_folds = [](const auto& entry) {
      return entry.second.size() >= 3 && entry.second.size() <= most_folds;
    };
    line("\n[cv]");
    line(std::ranges::all_of(bids_.runs, suits_folds) ? "outer = \"runs\"" : "outer = 5",
         "a count of contiguous folds, or \"runs\"");
    line("\n# What a feature explains that the others do not. Without this table: each band.");
    line("# [unique]");
    line("# mine = " +
         toml(Names{conditions_.empty() ? "annotations"
                                        : "events:trial_type=" + *conditions_.begin()}));
    line("\n[null]");
    line("draws = 1000", "the smallest p is 1 / (1 + draws)");
  }

  config::BidsQuery query_;
  config::Bids bids_;
  std::vector<config::BidsRun> runs_;
  std::map<std::string, std::string> options_;
  std::set<std::string> conditions_;
  Draft draft_;
};

}  // namespace

Draft draft_config(const fs::path& folder, const fs::path& home, config::BidsQuery query) {
  Drafter drafter(folder, std::move(query));
  // A folder within the config's moves along with it; any other is better named in full.
  const fs::path from_home = fs::proximate(folder, home);
  return drafter.write(*from_home.begin() == ".." ? fs::canonical(folder) : from_home);
}

}  // namespace gyrus::analysis
