#include "folder.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <chrono>
#include <fstream>
#include <random>
#include <regex>
#include <thread>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;

constexpr const char* staging_prefix = "output-";
/// The ranks of a killed run take a moment to end.
constexpr std::chrono::seconds lock_patience{10};

/// None if the folder is absent, as it is once another run has removed it.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

bool is_work_file(const fs::path& path) {
  static const std::regex names(
      R"(study\.json|shards|(draft|output)-[0-9a-f]{8}|[-0-9a-f]+\.journal|\.nfs\w+)");
  return std::regex_match(path.filename().string(), names);
}

}  // namespace

std::optional<Study> Folder::finished_study() const {
  if (!fs::exists(results())) return std::nullopt;
  const std::optional<std::string> text = io::read_results_text(results(), study_dataset);
  if (!text) refuse("{}: not a gyrus results file; choose another --out", results().string());
  return Study::from_json(*text, results());
}

std::optional<Study> Folder::started_study() const {
  const std::optional<std::string> text = read_text(study_file());
  if (!text || !Study::is_intact(*text)) return std::nullopt;
  return Study::from_json(*text, study_file());
}

std::vector<Input> Folder::known_inputs(const World& world) const {
  const std::string text =
      world.on_root([&] { return started_study().value_or(Study{}).to_json(); });
  return Study::from_json(text, study_file()).inputs;
}

Lock Folder::lock(Access access) {
  make_writable_folder(path_);
  lock_ = std::make_unique<File>(lock_file(), O_RDWR | O_CREAT);
  const auto deadline = std::chrono::steady_clock::now() + lock_patience;
  // Without locks, journals are still safe, and each run publishes by renaming files of its own.
  while (std::chrono::steady_clock::now() < deadline) {
    if (const Lock state = lock_->try_lock(access); state != Lock::busy) return state;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  refuse("{}: another gyrus run is using this folder", path_.string());
}

std::optional<bool> Folder::in_use() const {
  if (!fs::exists(lock_file())) return false;
  const Lock state = File(lock_file(), O_RDONLY).try_lock(Access::exclusive);
  return state == Lock::unsupported ? std::nullopt : std::optional(state == Lock::busy);
}

void Folder::refuse_if_changed(const Comparison& comparison, const char* holds) const {
  if (comparison.changes.empty()) return;
  refuse("{} holds {} of a different study:\n  {}\nChoose another --out, or delete that folder.",
         path_.string(), holds, fmt::join(comparison.changes, "\n  "));
}

bool Folder::holds_results_of(const Study& study, const Identity& identity) const {
  const std::optional<Study> finished = finished_study();
  if (!finished) return false;
  const Comparison comparison = compare(*finished, study, identity);
  refuse_if_changed(comparison, "the results");
  return !comparison.extends;
}

void Folder::refuse_other_work(const Study& study, const Identity& identity) const {
  if (const std::optional<Study> started = started_study()) {
    refuse_if_changed(compare(*started, study, identity), "unfinished work");
    return;
  }
  const bool has_output = fs::exists(path_ / "maps") || fs::exists(path_ / "summary.tsv");
  const bool foreign_output = has_output && !fs::exists(study_file()) && !fs::exists(results());
  if (foreign_output || !std::ranges::all_of(entries_of(work()), is_work_file)) {
    refuse("{}: holds work, maps or summary.tsv that are not from this study; choose another --out",
           path_.string());
  }
}

bool Folder::claim(const Study& study, const Identity& identity, Access access) {
  // A finished folder may be read-only. Another run may also finish while this one waits.
  if (holds_results_of(study, identity) && !fs::exists(work())) return false;
  const bool alone = lock(access) == Lock::taken && access == Access::exclusive;
  if (holds_results_of(study, identity)) {
    const std::optional<Study> started = started_study();
    const bool being_extended = started && compare(study, *started, identity).extends;
    if (access == Access::exclusive && !being_extended) remove_work();
    return false;
  }

  refuse_other_work(study, identity);
  make_writable_folder(work());
  const std::string record = study.to_json();
  // Of several studies that start at once, the first to write wins.
  if (!fs::exists(study_file())) write_text(study_file(), record, IfPresent::keep);
  refuse_other_work(study, identity);
  // It may have grown, moved or been damaged.
  if (read_text(study_file()) != record) write_text(study_file(), record, IfPresent::replace);

  for (const fs::path& entry : alone ? entries_of(work()) : std::vector<fs::path>()) {
    // What killed runs had begun to publish would fill the disk.
    if (entry.filename().string().starts_with(staging_prefix)) fs::remove_all(entry);
  }
  return true;
}

void Folder::forget_study() const {
  fs::remove(study_file());
}

Index Folder::shards() const {
  Index count = 1;
  std::ifstream(work() / "shards") >> count;
  return std::max<Index>(count, 1);
}

void Folder::note_shards(Index count) const {
  if (count != shards()) write_text(work() / "shards", std::to_string(count), IfPresent::replace);
}

fs::path Folder::make_staging() const {
  fs::path staging = work() / fmt::format("{}{:08x}", staging_prefix, std::random_device()());
  fs::create_directories(staging / "maps");
  return staging;
}

void Folder::publish(const fs::path& staging) const {
  std::vector<fs::path> tables(fs::directory_iterator(staging), {});
  std::erase_if(tables, [](const fs::path& file) { return file.extension() != ".tsv"; });
  for (const fs::path& table : tables) File(table, O_RDONLY).sync();
  const std::vector<fs::path> maps(fs::directory_iterator(staging / "maps"), {});
  for (const fs::path& map : maps) File(map, O_RDONLY).sync();
  for (const fs::path& table : tables) fs::rename(table, path_ / table.filename());
  if (!maps.empty()) fs::create_directories(path_ / "maps");
  // One by one, since users keep their own files beside the maps of a study that they extend.
  for (const fs::path& map : maps) fs::rename(map, path_ / "maps" / map.filename());
  fs::rename(staging / results().filename(), results());
  File(path_, O_RDONLY).sync();
}

void Folder::remove_work() const {
  // The study's record goes last, so that a removal cut short leaves a folder that is still ours.
  std::error_code ignored;
  for (const fs::path& entry : entries_of(work())) {
    if (entry != study_file() && is_work_file(entry)) fs::remove_all(entry, ignored);
  }
  fs::remove(study_file(), ignored);
  fs::remove(work(), ignored);
}

}  // namespace gyrus::engine
