#include "subjects.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <set>

#include "bids_subjects.hpp"
#include "cleaning.hpp"
#include "gyrus/compute/block.hpp"
#include "gyrus/config/cleaning.hpp"
#include "gyrus/design/cleaning.hpp"
#include "gyrus/io/sites.hpp"
#include "input_faults.hpp"
#include "smoother.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;

constexpr Index most_samples = 1'000'000;
constexpr Index most_voxels = 100'000'000;
constexpr Index shortest_series = 4;

class Spaces {
 public:
  std::shared_ptr<const io::Space> of(const config::Data& data, const std::string& subject) {
    const fs::path responses = data.responses.front().for_subject(subject);
    std::vector<fs::path> meshes;
    meshes.reserve(data.meshes.size());
    for (const config::PathPattern& mesh : data.meshes) meshes.push_back(mesh.for_subject(subject));
    if (!data.mask && !io::is_image(responses)) {
      if (meshes.empty()) return nullptr;
      refuse("{}: data.mesh needs responses, or a mask, in GIFTI or CIFTI", responses.string());
    }
    const fs::path file = data.mask ? data.mask->for_subject(subject) : responses;
    std::shared_ptr<const io::Space>& space = by_files_[{file, meshes}];
    if (space) return space;
    io::Space read = data.mask ? io::read_mask(file, responses) : io::read_grid(file);
    if (!last_ || meshes != last_meshes_ || !io::same_space(*last_, read)) {
      io::attach_meshes(read, meshes);
      last_ = std::make_shared<io::Space>(std::move(read));
      last_meshes_ = meshes;
    }
    return space = last_;
  }

 private:
  std::map<std::pair<fs::path, std::vector<fs::path>>, std::shared_ptr<const io::Space>> by_files_;
  std::shared_ptr<const io::Space> last_;
  std::vector<fs::path> last_meshes_;
};

void add_file(Subject& subject, const io::ArraySource& source, const config::Data& data,
              Faults& faults) {
  const std::string name = source.file;
  const auto array = io::open_array(source);
  if (const auto step = array->time_step();
      step && data.tr && std::abs(*step / *data.tr - 1) > 1e-3) {
    faults.add(
        fmt::format("{}: its header has a TR of {:g} s, but {} {:g}; correct the one that is wrong",
                    name, *step, data.bids ? "the study has" : "data.tr is", *data.tr));
  }
  if (array->columns() > most_voxels) {
    refuse("{}: {} voxels are more than the limit of {}", name, array->columns(), most_voxels);
  }
  if (subject.space && array->columns() != std::ssize(subject.space->voxels)) {
    refuse("{}: has {} columns, but {} has {} voxels{}", name, array->columns(),
           subject.space->file.string(), subject.space->voxels.size(),
           array->rows() == std::ssize(subject.space->voxels)
               ? "; samples must be rows, not columns"
               : "");
  }
  if (subject.voxels > 0 && array->columns() != subject.voxels) {
    refuse("{}: has {} voxels, but {} has {}", name, array->columns(),
           subject.files.front().source.file.string(), subject.voxels);
  }
  const Index begin = subject.files.empty() ? 0 : subject.files.back().rows.end;
  subject.voxels = array->columns();
  subject.files.push_back(
      {source, {begin, begin + array->rows()}, array->sequential(), array->cache_bytes()});
  if (!data.runs.empty() && subject.files.size() == data.responses.size()) {
    const Index expected = ranges_of_lengths(data.runs).back().end;
    if (data.responses.size() == 1)
      check_rows(*array, source.file, expected, "data.runs adds up to");
    if (subject.files.back().rows.end != expected) {
      refuse("{}: ends at sample {} of this subject, but data.runs adds up to {}", name,
             subject.files.back().rows.end, expected);
    }
  }
}

void check_runs(const Subject& subject, const config::Data& data) {
  const std::string name = subject.files.front().source.file;
  if (subject.samples() > most_samples) {
    refuse("{}: {} samples are more than the limit of {}", name, subject.samples(), most_samples);
  }
  for (Index run = 0; run < std::ssize(subject.runs); ++run) {
    if (subject.runs[run].size() >= (data.tr ? shortest_series : 2)) continue;
    refuse("{}: run {} has only {} samples", name, run + 1, subject.runs[run].size());
  }
}

void add_smoothing(Subject& subject, double width) {
  if (!subject.space) {
    refuse("{}: preprocess.smooth needs images, or data.mask to place the columns",
           subject.files.front().source.file.string());
  }
  (void)Smoother::needs(*subject.space, width);
  subject.smoothing = width;
  // It needs whole volumes, and so is done as they are unpacked.
  for (ResponseFile& file : subject.files) file.sequential = true;
}

/// It goes on past a fault for as long as the samples are known.
void add_responses(Subject& subject, const config::Data& data, Faults& faults) {
  for (const config::PathPattern& pattern : data.responses) {
    const io::ArraySource source{pattern.for_subject(subject.id), data.dataset, {}, subject.space};
    const std::size_t before = subject.files.size();
    if (faults.attempt([&] { add_file(subject, source, data, faults); })) continue;
    // An image on another grid than the mask still has its volumes.
    if (subject.files.size() > before || !io::is_image(source.file)) continue;
    const Index begin = before == 0 ? 0 : subject.files.back().rows.end;
    Faults().attempt([&] {
      subject.files.push_back({source, {begin, begin + io::open_array({source.file})->rows()}});
    });
  }
  if (subject.files.size() < data.responses.size()) return;
  for (const ResponseFile& file : subject.files) subject.runs.push_back(file.rows);
  const Index samples = subject.samples();
  if (!data.runs.empty()) subject.runs = ranges_of_lengths(data.runs);
  if (!faults.attempt([&] { check_runs(subject, data); })) subject.runs.clear();
  if (subject.runs.empty()) return;
  faults.attempt([&] {
    set_runs(subject, subject.runs, samples == subject.samples() ? data : config::Data());
  });
  if (data.cleaning && data.cleaning->smooth)
    faults.attempt([&] { add_smoothing(subject, *data.cleaning->smooth); });
}

}  // namespace

const Indices& Subject::censored() const {
  static const Indices none;
  return cleaner ? cleaner->censored() : none;
}

Indices Subject::kept() const {
  return design::kept_in({0, samples()}, censored());
}

std::vector<fs::path> Subject::paths(const std::vector<config::PathPattern>& patterns) const {
  std::vector<fs::path> found;
  for (const config::PathPattern& pattern : patterns) {
    const auto holds = [&](const char* key) { return pattern.text.find(key) != std::string::npos; };
    if (patterns.size() > 1 || !(holds("{run}") || holds("{session}") || holds("{events}"))) {
      found.push_back(pattern.for_subject(id));
      continue;
    }
    for (const Scan& scan : scans) {
      if (holds("{events}") && scan.events.empty()) {
        refuse("{}: has no events.tsv; data.raw names the BIDS folder that holds them",
               files[std::min<std::size_t>(found.size(), files.size() - 1)].source.file.string());
      }
      config::PathPattern own = pattern;
      boost::replace_all(own.text, "{run}", scan.run);
      boost::replace_all(own.text, "{session}", scan.session);
      found.push_back(holds("{events}") ? scan.events : own.for_subject(id));
    }
  }
  return found;
}

void set_runs(Subject& subject, std::vector<Range> runs, const config::Data& data) {
  subject.runs = std::move(runs);
  while (subject.scans.size() < subject.runs.size())
    subject.scans.push_back({.run = std::to_string(subject.scans.size() + 1)});
  if (data.cleaning) add_cleaner(subject, data);
}

std::vector<Subject> survey_subjects(const config::Data& data, Faults& faults) {
  std::vector<std::shared_ptr<const io::Space>> masks(data.subjects.size());
  if (data.bids && !data.mask) masks = read_brain_masks(*data.bids, faults);
  std::vector<Subject> subjects;
  Spaces spaces;
  config::Data own = data;
  for (const std::string& id : data.subjects) {
    Subject subject{.id = id, .space = masks[subjects.size()]};
    if (data.bids) {
      add_scans(subject, *data.bids);
      own.responses.clear();
      for (const config::BidsRun& run : data.bids->runs.at(id))
        own.responses.push_back({{}, run.responses});
    }
    if (!subject.space) faults.attempt([&] { subject.space = spaces.of(own, id); });
    if (data.mask) subject.side_files.push_back(data.mask->for_subject(id));
    for (const config::PathPattern& mesh : data.meshes)
      subject.side_files.push_back(mesh.for_subject(id));
    add_responses(subject, own, faults);
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

std::vector<Subject> open_subjects(const config::Data& data, Index tile_bytes) {
  Faults faults;
  std::vector<Subject> subjects = survey_subjects(data, faults);
  faults.refuse_any();
  Index voxels = 0;
  Index samples = 0;
  for (const Subject& subject : subjects) {
    voxels += subject.voxels;
    samples = std::max(samples, subject.samples());
  }

  // A small study is cut finer, to keep many ranks busy. Few samples allow no endless tiles, as
  // other working memory grows with the voxels too.
  constexpr Index fewest_tiles = 8;
  constexpr Index counted_samples = 1024;
  const Index by_memory = tile_bytes / Index{sizeof(float)} / std::max(samples, counted_samples);
  const Index widest = round_up(std::max<Index>(1, std::min(by_memory, voxels / fewest_tiles)),
                                compute::voxel_multiple);
  Index strands = 0;
  for (Subject& subject : subjects) {
    const Index even = ceil_div(subject.voxels, ceil_div(subject.voxels, widest));
    subject.tiles = split_by_length({0, subject.voxels}, round_up(even, compute::voxel_multiple));
    subject.strands = {strands, strands + std::ssize(subject.tiles)};
    strands = subject.strands.end;
  }
  return subjects;
}

std::vector<fs::path> input_files(const config::Data& data, const std::vector<Subject>& subjects,
                                  std::vector<config::PathPattern> others) {
  if (data.samples) others.push_back(*data.samples);
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const Subject& subject : subjects) {
    std::vector<fs::path> own;
    for (const config::PathPattern& pattern : others)
      std::ranges::move(subject.paths({pattern}), std::back_inserter(own));
    own.insert(own.end(), subject.side_files.begin(), subject.side_files.end());
    for (const ResponseFile& file : subject.files) own.push_back(file.source.file);
    for (const fs::path& file : own) {
      for (const fs::path& part : io::files_of(file)) {
        if (seen.insert(part).second) files.push_back(part);
      }
    }
  }
  return files;
}

bool share_a_space(const std::vector<Subject>& subjects) {
  return subjects.size() > 1 && std::ranges::all_of(subjects, [&](const Subject& subject) {
           // Each subject may have a mesh of its own on the same vertices.
           const auto& first = subjects[0].space;
           return subject.voxels == subjects[0].voxels &&
                  (subject.space == first ||
                   (subject.space && first && io::same_space(*subject.space, *first)));
         });
}

void check_rows(const io::ArrayFile& array, const fs::path& file, Index expected,
                const std::string& whose) {
  if (array.rows() == expected) return;
  const std::string hint =
      array.columns() == expected ? "samples must be rows, not columns" : array.row_count_hint();
  refuse("{}: has {} rows, but {} {} samples{}{}", file.string(), array.rows(), whose, expected,
         hint.empty() ? "" : "; ", hint);
}

}  // namespace gyrus::analysis
