#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What a BIDS folder holds, from its file names and sidecars. docs/bids.md gives the rules.
namespace gyrus::config {

/// The key-value pairs of a name such as sub-01_task-film_run-2.
using Entities = std::map<std::string, std::string>;

/// Of a file's name up to its first dot. Parts with no '-' are left out.
Entities entities_of(const std::string& name);

/// The reverse, in BIDS's order for a subject, session and run.
std::string name_of(const Entities& entities);

/// Numbers lose their leading zeros, since fMRIPrep turns run-01 into run-1.
std::string plain_label(const std::string& label);

/// A path is empty where the folder has no such file.
struct BidsRun {
  std::string session;
  std::string run;                  ///< empty if the name has none
  std::filesystem::path responses;  ///< with `{hemi}` for a pair of surfaces
  std::filesystem::path mask, confounds, events;
  std::vector<std::filesystem::path> sidecars;
  std::optional<double> tr;
  double start = 0;  ///< StartTime
};

struct Bids {
  std::filesystem::path participants;  ///< participants.tsv; empty if there is none
  /// The space is a template, so that subjects' voxels correspond.
  bool is_template = false;
  std::vector<std::string> subjects;  ///< in order, without "sub-"
  std::map<std::string, std::vector<BidsRun>> runs;
};

struct BidsQuery {
  /// Per entity, the labels that will do. "format" counts as one.
  std::map<std::string, std::vector<std::string>> select;
  std::vector<Entities> exclude;
};

struct BidsFile {
  std::filesystem::path path;
  Entities entities;
  std::string suffix;  ///< with the extension, such as "bold.nii.gz"
};

class BidsFolder {
 public:
  /// `folder` holds fMRIPrep's output, or is a BIDS folder with or without such a derivative.
  /// `raw`, which holds the events, is looked for in the usual places if it is empty.
  explicit BidsFolder(const std::filesystem::path& folder, std::filesystem::path raw = {});

  struct Choice {
    std::string entity;
    std::vector<std::string> labels;
  };

  /// What the query must still settle. Refuses one that matches nothing, and says what there is.
  [[nodiscard]] std::optional<Choice> open_choice(const BidsQuery& query) const;
  /// The labels of an entity among the series that a query matches.
  [[nodiscard]] std::vector<std::string> labels_of(const std::string& entity,
                                                   const BidsQuery& query) const;
  /// Those that were scanned, or have confounds, but have no series that the query matches.
  [[nodiscard]] std::vector<Entities> missing_runs(const BidsQuery& query) const;
  /// Refuses an open choice, and missing runs.
  [[nodiscard]] Bids find(const BidsQuery& query) const;

 private:
  /// By subject; those above the subjects' folders are under "".
  using Listing = std::map<std::string, std::vector<BidsFile>>;

  [[nodiscard]] std::vector<const BidsFile*> series(const BidsQuery& query) const;
  [[nodiscard]] BidsRun run_of(const BidsFile& bold) const;

  std::filesystem::path folder_, raw_;
  Listing files_, raw_files_;
};

}  // namespace gyrus::config
