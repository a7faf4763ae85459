#include "folder.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;

constexpr const char* study_file = "study.json";
/// The ranks of a killed run take a moment to end.
constexpr std::chrono::seconds lock_patience{10};

fs::path unique_path(const fs::path& folder, std::string_view prefix) {
  return folder / fmt::format("{}{:08x}", prefix, std::random_device()());
}

/// Writes it whole or not at all. Without `replace`, the first of several writers wins.
void write_atomically(const fs::path& path, const std::string& text, bool replace) {
  const fs::path draft = unique_path(path.parent_path(), "draft-");
  const File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  file.write(0, std::as_bytes(std::span(text)));
  file.sync();
  // Some file systems have no hard links.
  if (replace || (link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST))
    fs::rename(draft, path);
  fs::remove(draft);
}

}  // namespace

std::optional<Study> Folder::finished_study() const {
  if (!fs::exists(results())) return std::nullopt;
  const std::optional<std::string> text = io::read_results_text(results(), study_dataset);
  if (!text) refuse("{}: not a gyrus results file; choose another --out", results().string());
  return Study::from_json(*text, results());
}

std::optional<Study> Folder::started_study() const {
  const std::ifstream file(work() / study_file);
  if (!file) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return Study::from_json(text.str(), work() / study_file);
}

void Folder::lock(Access access) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error || ::access(path_.c_str(), W_OK) != 0) {
    refuse("{}: cannot write to this folder: {}", path_.string(),
           (error ? error : std::error_code(errno, std::generic_category())).message());
  }
  lock_ = std::make_unique<File>(path_ / ".lock", O_RDWR | O_CREAT);
  const auto deadline = std::chrono::steady_clock::now() + lock_patience;
  // Any other failure means a file system without locks, as Lustre often is. Journals are still
  // safe there, and each run publishes by renaming files of its own.
  const int mode = access == Access::exclusive ? LOCK_EX : LOCK_SH;
  while (flock(lock_->descriptor(), mode | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) {
      refuse("{}: another gyrus run is using this folder", path_.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void Folder::refuse_if_changed(const Comparison& comparison, const char* holds) const {
  if (comparison.changes.empty()) return;
  refuse("{} holds {} of a different study:\n  {}\nChoose another --out, or delete that folder.",
         path_.string(), holds, fmt::join(comparison.changes, "\n  "));
}

bool Folder::claim(const Study& study, const Identity& identity, Access access) {
  const auto is_finished = [&] {
    const std::optional<Study> finished = finished_study();
    if (!finished) return false;
    const Comparison comparison = compare(*finished, study, identity);
    refuse_if_changed(comparison, "the results");
    return !comparison.extends;
  };
  // A finished folder may be read-only. Another run may also finish while this one waits.
  if (is_finished() && !fs::exists(work())) return false;
  lock(access);
  if (is_finished()) {
    const std::optional<Study> started = started_study();
    const bool being_extended = started && compare(study, *started, identity).extends;
    if (access == Access::exclusive && !being_extended) remove_work();
    return false;
  }

  if (!started_study()) {
    const auto is_draft = [](const fs::path& path) {
      return path.filename().string().starts_with("draft-") || path.filename() == study_file;
    };
    const bool foreign_work =
        fs::exists(work()) && !std::ranges::all_of(fs::directory_iterator(work()), is_draft);
    const bool foreign_output = fs::exists(path_ / "maps") || fs::exists(path_ / "summary.tsv");
    if (!fs::exists(results()) && (foreign_work || foreign_output) && !started_study()) {
      refuse(
          "{}: holds work, maps or summary.tsv that are not from this study; choose another --out",
          path_.string());
    }
    fs::create_directories(work());
    write_atomically(work() / study_file, study.to_json(), false);
  }
  const Study started = started_study().value_or(study);
  refuse_if_changed(compare(started, study, identity), "unfinished work");
  // It may have grown, or its config may have moved.
  if (started.to_json() != study.to_json())
    write_atomically(work() / study_file, study.to_json(), true);
  return true;
}

Index Folder::shards() const {
  Index count = 1;
  std::ifstream(work() / "shards") >> count;
  return std::max<Index>(count, 1);
}

void Folder::note_shards(Index count) const {
  if (count != shards()) write_atomically(work() / "shards", std::to_string(count), true);
}

fs::path Folder::make_staging() const {
  fs::path staging = unique_path(work(), "output-");
  fs::create_directories(staging / "maps");
  return staging;
}

void Folder::publish(const fs::path& staging) const {
  File(staging / "summary.tsv", O_RDONLY).sync();
  for (const fs::path& map : fs::directory_iterator(staging / "maps")) File(map, O_RDONLY).sync();
  fs::rename(staging / "summary.tsv", path_ / "summary.tsv");
  if (!fs::is_empty(staging / "maps")) {
    // One by one, since users keep their own files beside the maps of a study that they extend.
    fs::create_directories(path_ / "maps");
    for (const fs::path& map :
         std::vector<fs::path>(fs::directory_iterator(staging / "maps"), {})) {
      fs::rename(map, path_ / "maps" / map.filename());
    }
  }
  fs::rename(staging / results().filename(), results());
  File(path_, O_RDONLY).sync();
}

void Folder::remove_work() const {
  // The study's record goes last, so that a removal cut short leaves a folder that is still ours.
  std::error_code ignored;
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(work(), ignored), {})) {
    if (entry.filename() != study_file) fs::remove_all(entry, ignored);
  }
  fs::remove_all(work(), ignored);
}

}  // namespace gyrus::engine
