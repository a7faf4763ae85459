#include "bids_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "gyrus/core/error.hpp"

namespace gyrus::config {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t max_sidecar_bytes = 64 << 20;

const std::map<std::string, std::string> formats{{"bold.nii.gz", "nifti"},
                                                 {"bold.nii", "nifti"},
                                                 {"bold.func.gii", "gifti"},
                                                 {"bold.dtseries.nii", "cifti"}};

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries{fs::directory_iterator(folder, error), {}};
  if (error) refuse("{}: cannot be listed: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool has_subjects(const fs::path& folder) {
  return is_folder(folder) && std::ranges::any_of(entries_of(folder), [](const fs::path& entry) {
           return entry.filename().string().starts_with("sub-") && is_folder(entry);
         });
}

void add_files(const fs::path& folder, const std::string& subject, BidsListing& listing) {
  for (const fs::path& entry : entries_of(folder)) {
    const std::string name = entry.filename();
    if (name.starts_with('.')) continue;
    if (is_folder(entry)) {
      const std::string above = folder.filename();
      if (subject.empty() && name.starts_with("sub-")) {
        add_files(entry, name.substr(4), listing);
      } else if (!subject.empty() && above != "func" &&
                 (name == "func" || (name.starts_with("ses-") && above.starts_with("sub-")))) {
        add_files(entry, subject, listing);
      }
      continue;
    }
    BidsFile file{entry, entities_of(name), name.substr(name.rfind('_', name.find('.')) + 1)};
    if (formats.contains(file.suffix) && label_of(file, "sub") == subject && !subject.empty()) {
      file.entities["format"] = formats.at(file.suffix);
      file.entities.try_emplace("space", "func");
    }
    listing[subject].push_back(std::move(file));
  }
}

bool holds_preprocessed(const fs::path& folder) {
  if (!has_subjects(folder)) return false;
  for (const auto& [subject, files] : list_files(folder)) {
    const auto is_output = [](const BidsFile& file) {
      return file.entities.contains("format") &&
             (label_of(file, "desc") == "preproc" || label_of(file, "space") != "func");
    };
    if (std::ranges::any_of(files, is_output)) return true;
  }
  return false;
}

nlohmann::json read_json(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(file, error);
  if (error) refuse("{}: cannot be read: {}", file.string(), error.message());
  if (bytes > max_sidecar_bytes) refuse("{}: is over the limit of 64 MiB", file.string());
  const auto is_shallow = [&](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > 100) refuse("{}: nests deeper than the limit of 100", file.string());
    return true;
  };
  try {
    std::ifstream text(file);
    return nlohmann::json::parse(text, is_shallow);
  } catch (const nlohmann::json::exception& fault) {
    refuse("{}: is not JSON: {:.200}", file.string(), fault.what());
  }
}

}  // namespace

Entities entities_of(const std::string& name) {
  Entities entities;
  std::istringstream parts(name.substr(0, name.find('.')));
  for (std::string part; std::getline(parts, part, '_');) {
    const std::size_t dash = part.find('-');
    if (dash != std::string::npos) entities[part.substr(0, dash)] = part.substr(dash + 1);
  }
  return entities;
}

std::string name_of(const Entities& entities) {
  // The subject comes first, then the session: the alphabet backwards.
  std::string name;
  for (const auto& [entity, label] : entities)
    name = fmt::format("{}-{}{}{}", entity, label, name.empty() ? "" : "_", name);
  return name;
}

std::string plain_label(const std::string& label) {
  if (label.empty() || label.find_first_not_of("0123456789") != std::string::npos) return label;
  return label.substr(std::min(label.size() - 1, label.find_first_not_of('0')));
}

fs::path find_preprocessed(const fs::path& folder) {
  if (!is_folder(folder)) refuse("{}: is not a folder", folder.string());
  std::vector<fs::path> inside{folder / "fmriprep", folder / "derivatives"};
  if (is_folder(folder / "derivatives")) {
    for (const fs::path& entry : entries_of(folder / "derivatives"))
      inside.insert(inside.end(), {entry, entry / "fmriprep"});
  }
  std::vector<std::string> found;
  for (const fs::path& each : inside) {
    if (holds_preprocessed(each) && std::ranges::count(found, each.string()) == 0)
      found.push_back(each);
  }
  if (found.empty() || holds_preprocessed(folder)) return folder;
  if (found.size() == 1) return found.front();
  refuse("{}: holds several derivatives; name one of {}", folder.string(), fmt::join(found, ", "));
}

fs::path find_raw(const fs::path& derivative) {
  std::vector<fs::path> places;
  if (const fs::path file = derivative / "dataset_description.json"; exists(file)) {
    const nlohmann::json description = read_json(file);
    const nlohmann::json::json_pointer link("/DatasetLinks/raw");
    if (description.contains(link) && description[link].is_string())
      places.push_back(derivative / description[link].get<std::string>());
  }
  // A link is a path on the machine that ran fMRIPrep, so the layout comes first.
  fs::path above = canonical(derivative);
  for (int level = 0; level < 3; ++level, above = above.parent_path()) {
    if (above.filename() != "derivatives") continue;
    places.insert(places.begin(), {above.parent_path(), above.parent_path() / "rawdata"});
  }
  places.push_back(derivative / "sourcedata/raw");
  for (const fs::path& place : places) {
    std::error_code ignored;
    if (has_subjects(place) || exists(place / "participants.tsv", ignored)) return place;
  }
  return {};
}

BidsListing list_files(const fs::path& folder) {
  BidsListing listing;
  if (!folder.empty()) add_files(folder, "", listing);
  return listing;
}

std::string label_of(const BidsFile& file, const std::string& entity) {
  const auto found = file.entities.find(entity);
  return found == file.entities.end() ? "" : found->second;
}

bool is_part_of(const Entities& part, const Entities& whole, const std::string& ignored) {
  return std::ranges::all_of(part, [&](const auto& entity) {
    const auto found = whole.find(entity.first);
    return entity.first == ignored ||
           (found != whole.end() && plain_label(found->second) == plain_label(entity.second));
  });
}

std::vector<const BidsFile*> companions(const BidsListing& listing, const BidsFile& bold,
                                        const std::string& suffix, const std::string& desc) {
  std::vector<const BidsFile*> found;
  for (const std::string& subject : {std::string(), label_of(bold, "sub")}) {
    if (!listing.contains(subject)) continue;
    for (const BidsFile& file : listing.at(subject)) {
      if (file.suffix != suffix || (!desc.empty() && label_of(file, "desc") != desc)) continue;
      if (is_part_of(file.entities, bold.entities, desc.empty() ? "" : "desc"))
        found.push_back(&file);
    }
  }
  std::ranges::stable_sort(found, {}, [](const BidsFile* file) { return file->entities.size(); });
  return found;
}

void read_sidecar(const fs::path& file, BidsRun& run) {
  const nlohmann::json sidecar = read_json(file);
  const auto number = [&](const char* key) -> std::optional<double> {
    if (!sidecar.contains(key)) return std::nullopt;
    if (!sidecar[key].is_number()) refuse("{}: {} must be a number", file.string(), key);
    return sidecar[key].get<double>();
  };
  if (const auto tr = number("RepetitionTime")) {
    if (*tr <= 0 || *tr > 100)
      refuse("{}: RepetitionTime is {:g}, but must be in seconds", file.string(), *tr);
    run.tr = tr;
  }
  run.start = number("StartTime").value_or(run.start);
  run.sidecars.push_back(file);
}

}  // namespace gyrus::config
