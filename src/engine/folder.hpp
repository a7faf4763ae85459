#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "gyrus/engine/file.hpp"
#include "study.hpp"

namespace gyrus::engine {

/// A study's output folder. Only the root rank calls the methods that change it.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path results() const { return path_ / "results.h5"; }
  [[nodiscard]] std::filesystem::path work() const { return path_ / "work"; }
  /// Holds the journals that outlive work/.
  [[nodiscard]] std::filesystem::path kept() const { return path_ / "kept"; }

  /// The study whose results are published here.
  [[nodiscard]] std::optional<Study> finished_study() const;
  /// The study whose work is under way here; nothing if its record is damaged.
  [[nodiscard]] std::optional<Study> started_study() const;
  /// Collective. The inputs of the started study.
  [[nodiscard]] std::vector<Input> known_inputs(const World& world) const;

  /// False also if `study` extends the results. Refuses those of another study.
  [[nodiscard]] bool holds_results_of(const Study& study, const Identity& identity) const;
  /// Refuses the work of another study, and files that a run would overwrite or remove.
  void refuse_other_work(const Study& study, const Identity& identity) const;
  /// Unknown where the file system has no locks.
  [[nodiscard]] std::optional<bool> in_use() const;

  /// Takes the folder for `study`, or refuses if it holds another one or is in use. Shards share
  /// a folder; a run that will publish needs it alone. Returns false if the study is finished.
  bool claim(const Study& study, const Identity& identity, Access access);

  /// Lets any study claim the folder. The journals stay, but serve only the study that wrote them.
  void forget_study() const;

  /// The number of shards that the study was last run in; 1 if never.
  [[nodiscard]] Index shards() const;
  void note_shards(Index count) const;

  /// A new, empty folder in which to build the outputs.
  [[nodiscard]] std::filesystem::path make_staging() const;
  /// Moves the outputs into place, results.h5 last.
  void publish(const std::filesystem::path& staging) const;
  void remove_work() const;

 private:
  [[nodiscard]] std::filesystem::path study_file() const { return work() / "study.json"; }
  [[nodiscard]] std::filesystem::path lock_file() const { return path_ / ".lock"; }
  Lock lock(Access access);
  void refuse_if_changed(const Comparison& comparison, const char* holds) const;

  std::filesystem::path path_;
  std::unique_ptr<File> lock_;
};

/// Where results.h5 keeps its Study.
inline constexpr const char* study_dataset = "/provenance/study";

}  // namespace gyrus::engine
