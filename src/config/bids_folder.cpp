#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "bids_files.hpp"
#include "gyrus/core/faults.hpp"

namespace gyrus::config {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<const BidsFile*>;

/// A study has one label of each of these.
const std::vector<std::string> study_entities{"task", "space", "format", "res", "den", "desc"};
const std::set<std::string> own_spaces{"func",    "anat",  "T1w",     "T2w",
                                       "boldref", "sbref", "fsnative"};
/// Stands for a missing entity.
const std::string none = "none";

std::string shown_label(const BidsFile& file, const std::string& entity) {
  return file.entities.contains(entity) ? file.entities.at(entity) : none;
}

/// Sorts 9 before 10, and day9 before day10.
std::string natural(const std::string& label) {
  const std::size_t digits = label.find_last_not_of("0123456789") + 1;
  return fmt::format("{}{:0>20}", label.substr(0, digits), label.substr(digits));
}

std::vector<std::string> labels_among(const Files& files, const std::string& entity) {
  std::set<std::string> distinct;
  for (const BidsFile* file : files) distinct.insert(shown_label(*file, entity));
  std::vector<std::string> labels(distinct.begin(), distinct.end());
  std::ranges::stable_sort(labels, {}, natural);
  return labels;
}

bool allows(const std::vector<std::string>& labels, const std::string& label) {
  return std::ranges::count(labels, plain_label(label), plain_label) > 0;
}

bool is_excluded(const BidsQuery& query, const BidsFile& file) {
  return std::ranges::any_of(query.exclude,
                             [&](const Entities& some) { return is_part_of(some, file.entities); });
}

/// What tells one run from another: its subject, session and number, and any entity of which the
/// query asks for several.
Entities identity_of(const BidsFile& file, const BidsQuery& query) {
  Entities identity;
  for (const auto& [entity, label] : file.entities) {
    const bool several = query.select.contains(entity) && query.select.at(entity).size() > 1;
    if (entity == "sub" || entity == "ses" || entity == "run" || (several && entity != "hemi"))
      identity[entity] = entity == "sub" ? label : plain_label(label);
  }
  return identity;
}

/// Each run's files: one, or a hemisphere each, unless a choice is open.
std::map<Entities, Files> by_run(const Files& files, const BidsQuery& query) {
  std::map<Entities, Files> runs;
  for (const BidsFile* file : files) runs[identity_of(*file, query)].push_back(file);
  return runs;
}

std::string key_of(const std::string& entity) {
  if (entity == "sub") return "data.subjects";
  return (entity == "task" || entity == "space" ? "data." : "data.select.") + entity;
}

}  // namespace

BidsFolder::BidsFolder(const fs::path& folder, fs::path raw)
    : folder_(find_preprocessed(folder)),
      raw_(raw.empty() ? find_raw(folder_) : std::move(raw)),
      files_(list_files(folder_)),
      raw_files_(list_files(raw_)) {}

Files BidsFolder::series(const BidsQuery& query) const {
  Files found;
  for (const auto& [subject, files] : files_) {
    for (const BidsFile& file : files) {
      if (file.entities.contains("format") && !is_excluded(query, file)) found.push_back(&file);
    }
  }
  if (found.empty())
    refuse("{}: holds no series such as sub-*/func/*_bold.nii.gz", folder_.string());

  std::vector<std::string> entities = study_entities;
  for (const auto& entry : query.select) {
    if (std::ranges::count(entities, entry.first) == 0) entities.push_back(entry.first);
  }
  for (const std::string& entity : entities) {
    const std::vector<std::string> known = labels_among(found, entity);
    std::vector<std::string> wanted;
    if (query.select.contains(entity))
      wanted = query.select.at(entity);
    else if (entity == "desc" && allows(known, "preproc") &&
             labels_among(found, "space").size() == 1)
      wanted = {"preproc"};
    for (const std::string& label : wanted) {
      if (allows(known, label)) continue;
      refuse("{}: {} asks for {}-{}, but there is only {}", folder_.string(), key_of(entity),
             entity, label, fmt::join(known, ", "));
    }
    if (wanted.empty()) continue;
    std::erase_if(found,
                  [&](const auto* file) { return !allows(wanted, shown_label(*file, entity)); });
  }
  return found;
}

std::vector<std::string> BidsFolder::labels_of(const std::string& entity,
                                               const BidsQuery& query) const {
  return labels_among(series(query), entity);
}

std::optional<BidsFolder::Choice> BidsFolder::open_choice(const BidsQuery& query) const {
  const Files found = series(query);
  for (const std::string& entity : study_entities) {
    const std::vector<std::string> labels = labels_among(found, entity);
    if (labels.size() > 1 && !query.select.contains(entity)) return Choice{entity, labels};
  }
  for (const auto& [identity, files] : by_run(found, query)) {
    for (const BidsFile* file : files) {
      for (const auto& [entity, label] : file->entities) {
        if (entity != "hemi" && labels_among(files, entity).size() > 1)
          return Choice{entity, labels_among(found, entity)};
      }
    }
  }
  return std::nullopt;
}

BidsRun BidsFolder::run_of(const BidsFile& bold) const {
  BidsRun run{label_of(bold, "ses"), label_of(bold, "run"), bold.path};
  const auto take = [&](fs::path& path, const Listing& listing, const std::string& suffix,
                        const std::string& desc = "") {
    for (const BidsFile* file : companions(listing, bold, suffix, desc)) {
      const bool elsewhere =
          desc == "brain" && !file->entities.contains("space") && label_of(bold, "space") != "func";
      if (!elsewhere) path = file->path;
    }
  };
  for (const Listing* listing : {&raw_files_, &files_}) {
    take(run.events, *listing, "events.tsv");
    for (const char* suffix : {"bold.json", "bold.func.json", "bold.dtseries.json"}) {
      for (const BidsFile* file : companions(*listing, bold, suffix)) read_sidecar(file->path, run);
    }
  }
  // fMRIPrep called them regressors before version 20.2.
  for (const char* suffix : {"regressors.tsv", "timeseries.tsv"})
    take(run.confounds, files_, suffix, "confounds");
  for (const char* suffix : {"mask.nii", "mask.nii.gz"}) {
    if (label_of(bold, "format") == "nifti") take(run.mask, files_, suffix, "brain");
  }
  return run;
}

std::vector<Entities> BidsFolder::missing_runs(const BidsQuery& query) const {
  const Files found = series(query);
  const std::vector<std::string> tasks = labels_among(found, "task");
  std::set<Entities> known;
  for (const BidsFile* file : found) known.insert(identity_of(*file, query));
  const auto is_wanted = [&](const BidsFile& file) {
    return allows(tasks, shown_label(file, "task")) && !is_excluded(query, file) &&
           std::ranges::all_of(query.select, [&](const auto& entry) {
             const bool is_of_output = std::ranges::count(study_entities, entry.first) > 0 ||
                                       entry.first == "hemi" || entry.first == "cohort";
             return is_of_output || allows(entry.second, shown_label(file, entry.first));
           });
  };
  std::vector<Entities> missing;
  for (const Listing* listing : {&files_, &raw_files_}) {
    for (const auto& [subject, files] : *listing) {
      // It is usual to preprocess only some subjects.
      if (subject.empty() || !files_.contains(subject)) continue;
      for (const BidsFile& file : files) {
        const bool is_trace = listing == &files_ ? label_of(file, "desc") == "confounds"
                                                 : file.entities.contains("format");
        if (is_trace && is_wanted(file) && known.insert(identity_of(file, query)).second)
          missing.push_back(identity_of(file, query));
      }
    }
  }
  return missing;
}

Bids BidsFolder::find(const BidsQuery& query) const {
  if (const auto choice = open_choice(query)) {
    refuse("{}: holds more than one {}; set {} to one of \"{}\"", folder_.string(), choice->entity,
           key_of(choice->entity), fmt::join(choice->labels, "\", \""));
  }
  const Files found = series(query);
  Bids bids{.is_template = !own_spaces.contains(label_of(*found.front(), "space")),
            .subjects = labels_among(found, "sub")};
  for (const fs::path& folder : {raw_, folder_}) {
    if (!folder.empty() && exists(folder / "participants.tsv"))
      bids.participants = folder / "participants.tsv";
  }

  Faults faults;
  for (const Entities& run : missing_runs(query)) {
    faults.add(
        fmt::format("{0}: {1} was scanned, but has no series in space {2}; to go on without it, "
                    "add \"{1}\" to data.exclude",
                    folder_.string(), name_of(run), label_of(*found.front(), "space")));
  }
  const std::size_t hemispheres = labels_among(found, "hemi").size();
  for (const auto& entry : by_run(found, query)) {
    const Files& files = entry.second;
    const fs::path& first = files.front()->path;
    faults.attempt([&] {
      if (files.size() < hemispheres) refuse("{}: the other hemisphere is missing", first.string());
      if (files.size() > hemispheres)
        refuse("{}: is the same run as {}", first.string(), files[1]->path.filename().string());
      BidsRun run = run_of(*files.front());
      if (hemispheres == 2) {
        run.responses.replace_filename(
            boost::replace_first_copy(first.filename().string(), "_hemi-L", "_hemi-{hemi}"));
      }
      bids.runs[label_of(*files.front(), "sub")].push_back(std::move(run));
    });
  }
  faults.refuse_any();
  for (auto& entry : bids.runs) {
    std::ranges::sort(entry.second, {}, [](const BidsRun& run) {
      return std::tuple(natural(run.session), natural(run.run), run.responses);
    });
  }
  return bids;
}

}  // namespace gyrus::config
