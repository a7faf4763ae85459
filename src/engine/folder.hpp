#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "file.hpp"
#include "study.hpp"

namespace gyrus::engine {

/// A study's output folder. Only the root rank calls the methods that touch the disk.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path results() const { return path_ / "results.h5"; }
  [[nodiscard]] std::filesystem::path work() const { return path_ / "work"; }

  /// The study whose results are published here.
  [[nodiscard]] std::optional<Study> finished_study() const;
  /// The study whose work is under way here.
  [[nodiscard]] std::optional<Study> started_study() const;

  enum class Access { shared, exclusive };

  /// Takes the folder for `study`, or refuses if it holds another one or is in use. Shards share
  /// a folder; a run that will publish needs it alone. Returns false if the study is finished.
  bool claim(const Study& study, const Identity& identity, Access access);

  /// The number of shards that the study was last run in; 1 if never.
  [[nodiscard]] Index shards() const;
  void note_shards(Index count) const;

  /// A new, empty folder in which to build the outputs.
  [[nodiscard]] std::filesystem::path make_staging() const;
  /// Moves the outputs into place, results.h5 last.
  void publish(const std::filesystem::path& staging) const;
  void remove_work() const;

 private:
  void lock(Access access);
  void refuse_if_changed(const Comparison& comparison, const char* holds) const;

  std::filesystem::path path_;
  std::unique_ptr<File> lock_;
};

/// Where results.h5 keeps its Study.
inline constexpr const char* study_dataset = "/provenance/study";

}  // namespace gyrus::engine
