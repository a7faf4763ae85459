#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

// What a config says, checked as far as is possible without opening a data file.
// docs/config.md describes each key.
namespace gyrus::config {

/// A path as the config spells it, which may hold `{subject}`.
struct PathPattern {
  std::filesystem::path folder;  ///< the config's, absolute
  std::string text;

  [[nodiscard]] std::filesystem::path for_subject(const std::string& subject) const;
};

// Each in a header of its own.
struct BandRecipe;
struct Bids;
struct Cleaning;

struct Data {
  std::vector<std::string> subjects;
  std::vector<PathPattern> responses;  ///< one file, or one per run
  std::string dataset;                 ///< inside an HDF5 file; empty: its only matrix
  std::optional<PathPattern> mask;
  std::vector<PathPattern> meshes;  ///< of the surfaces that the responses lie on
  Indices runs;                     ///< lengths; empty: a file is a run
  std::optional<double> tr;
  std::optional<PathPattern> samples;
  std::string item;                          ///< the column of `samples` that names the stimulus
  std::shared_ptr<const Bids> bids;          ///< where a BIDS folder stands for `responses`
  std::shared_ptr<const Cleaning> cleaning;  ///< null if nothing is to be cleaned
};

/// How time series become one pattern per trial. Times are in seconds.
struct Trials {
  std::vector<PathPattern> events;  ///< one file, or one per run; none with data.samples
  bool percent_change = false;
  double delay = 4;                     ///< from an onset to the start of its window
  std::optional<double> length;         ///< of the window; empty: the event's duration
  std::vector<double> slices;           ///< after onset
  std::optional<std::string> fixation;  ///< the trial_type of fixation events
};

struct Band {
  std::string name;
  std::vector<PathPattern> files;  ///< one file, or one per run
  std::string dataset;
  std::vector<std::string> columns;  ///< empty: all
  Indices delays{0};
  std::shared_ptr<const BandRecipe> recipe;  ///< how the files become features
};

/// Contiguous folds, or one per run where `count` is empty.
struct FoldRule {
  std::optional<Index> count = 5;
};

struct CrossValidation {
  FoldRule outer;
  FoldRule inner;
  std::optional<Index> gap;
  Indices test_runs;  ///< from 0; if any, they are the one outer fold
};

struct Search {
  std::vector<double> alphas;  ///< ascending and distinct; empty: follow the spectrum
  Index candidate_count = 20;
  std::vector<std::vector<double>> candidates;  ///< rows of band weights; empty: draw them
  bool shared = false;                          ///< one setting for all of a subject's voxels
};

/// A band, or one of its columns.
struct Term {
  Index band = 0;
  std::optional<std::string> column;
};

struct Unique {
  std::string name;
  std::vector<Term> without;
};

struct Output {
  bool weights = false;
  bool predictions = false;
};

// Each in a header of its own.
struct Composition;
struct Decoding;
struct Groups;
struct Inference;
struct Isc;
struct Localiser;
struct Partitions;
struct Regions;
struct Rsa;
struct Trajectories;

enum class NullMethod { flip, refit };

struct Settings {
  std::filesystem::path file;  ///< absolute
  std::string text;            ///< the file as written
  std::vector<std::string> overrides;
  /// Every key given, after overrides: "null.draws" -> "5000", "band[0].name" -> "\"scene\"".
  /// Comments, spacing and the order of keys leave it unchanged.
  std::map<std::string, std::string> keys;

  std::string analysis;
  std::uint64_t seed = 0;
  Data data;
  std::vector<Band> bands;
  bool standardize = true;
  CrossValidation cv;
  Search search;
  std::vector<Unique> uniques;  ///< sorted by name
  Index draws = 1000;
  NullMethod method = NullMethod::flip;
  Index calibration_sets = 0;  ///< of features that mean nothing, tested in place of the real ones
  std::string petsc_options;
  Output output;
  Trials trials;
  // Null where the analysis or the config has none.
  std::shared_ptr<const Composition> composition;
  std::shared_ptr<const Decoding> decoding;
  std::shared_ptr<const Groups> groups;
  std::shared_ptr<const Inference> inference;
  std::shared_ptr<const Isc> isc;
  std::shared_ptr<const Localiser> localiser;
  std::shared_ptr<const Partitions> partitions;
  std::shared_ptr<const Regions> regions;
  std::shared_ptr<const Rsa> rsa;
  std::shared_ptr<const Trajectories> trajectories;
};

/// Each override is KEY=VALUE. Throws one InputError that lists every fault with its line.
Settings load_settings(const std::filesystem::path& file,
                       const std::vector<std::string>& overrides = {});

}  // namespace gyrus::config
