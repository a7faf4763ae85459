#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/engine/records.hpp"
#include "gyrus/io/results_file.hpp"

// What an analysis hands to the engine. It makes no MPI call of its own.
namespace gyrus::engine {

/// Runs units of one stage on one rank. It may keep what neighbouring units share, but what it
/// puts for a unit must not depend on the units before.
using Worker = std::function<void(const Unit&)>;

struct Stage {
  std::string name;
  std::vector<Unit> units;
  double bytes = 0;  ///< the most that a worker holds
  std::function<Worker(Records&)> start;
  /// It reads no record, and may find an input at fault. `plan` runs it too.
  bool checks_input = false;
  /// Neighbouring shards need the same units, so `submit` runs it once before the array.
  bool prepares = false;
  /// Only ranks that have a device run it.
  bool uses_device = false;
  /// That a unit puts. Every rank keeps an index of them all.
  Index records_per_unit = 3;
  /// Its units outlive the publication, for a later run that extends the study.
  bool kept = false;
};

/// Where the last stage writes.
struct Output {
  io::ResultsWriter& results;
  std::filesystem::path maps;
  /// Optional: is shown each whole map as it is written.
  std::function<void(const std::string& path, std::span<const float> values)> on_map;
};

/// A row of summary.tsv.
struct Figure {
  std::string subject;
  std::string model;
  std::string measure;
  double value;
  std::optional<double> p;
};

/// NAME.tsv, beside summary.tsv.
struct Table {
  std::string name;
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
};

struct Summary {
  std::vector<Figure> figures;
  std::vector<std::string> notes;  ///< for the log
  std::vector<Table> tables;
};

struct Publication {
  io::Layout layout;
  std::vector<Unit> units;
  double bytes = 0;
  std::function<Worker(Records&, const Output&)> start;
  /// Optional: a second round, which may read the records that the first put.
  std::vector<Unit> closing_units;
  std::function<Worker(Records&, const Output&)> start_closing;
  /// On one rank, after those units.
  std::function<Summary(Records&)> summarise;
};

/// Something that a later run may add to a study, such as a model of a benchmark. What is addressed
/// to a piece stays valid whatever other pieces come, and wherever it then stands among them.
struct Piece {
  std::string name;      ///< unique and not empty, as errors name it: "model alexnet"
  std::string settings;  ///< all that its work depends on, but for files and the common settings
  std::vector<std::filesystem::path> inputs;
};

/// What makes two runs the same study.
struct Identity {
  std::map<std::string, std::string> settings;
  /// Counts that a later run may raise; the work already done is kept.
  std::map<std::string, Index> extents;
  /// A later run may add settings whose names start with one of these.
  std::vector<std::string> open_prefixes;
  std::vector<std::filesystem::path> inputs;
  /// Anything else that gives addresses their meaning, such as how candidates are batched.
  std::string partition;
  std::vector<Piece> pieces;
};

/// How to make the job again, as `merge` and `status` must.
struct Origin {
  std::filesystem::path config;
  std::vector<std::string> overrides;
  std::string device = "cpu";
};

struct Job {
  Origin origin;
  Identity identity;
  std::vector<std::string> notes;  ///< sizes and caveats, shown before any work
  Index strands = 1;
  double bytes = 0;        ///< held throughout
  bool has_device = true;  ///< on this rank
  std::vector<Stage> stages;
  Publication publication;
  /// Optional: throws if this rank's device cannot do the work. Only `run` calls it, before it
  /// touches the folder, so that `plan`, `submit` and `status` work on a host without the device.
  std::function<void()> check_device;
};

/// The state that `make` returns for a key, kept until another key is asked for.
template <typename Key, typename State>
class Latest {
 public:
  template <typename Make>
  State& operator()(const Key& key, const Make& make) {
    if (!state_ || key != key_) {
      state_.reset();
      state_.reset(new State(make()));
      key_ = key;
    }
    return *state_;
  }

 private:
  Key key_{};
  std::shared_ptr<State> state_;
};

}  // namespace gyrus::engine
