#include "atlas.hpp"

#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;

constexpr Index most_regions = 10'000;

using Labelled = std::map<Index, Indices>;

Index label_of(double value, const fs::path& file) {
  // An image of scaled integers may hold label 3 as 2.9999999993.
  const double label = std::round(value);
  if (std::isnan(label)) return 0;
  if (std::abs(label) > 1e15 || std::abs(value - label) > 0.01) {
    refuse("{}: holds {:g}, but an atlas has whole numbers; resample it by nearest neighbour",
           file.string(), value);
  }
  return static_cast<Index>(label);
}

Labelled read_labels(const fs::path& file, const Subject& subject) {
  const auto array = io::open_array({.file = file, .space = subject.space});
  const Index rows = array->rows();
  const Index columns = array->columns();
  if (std::min(rows, columns) != 1 || rows * columns != subject.voxels) {
    refuse("{}: holds {} x {} values, but an atlas has one for each of the {} voxels of subject {}",
           file.string(), rows, columns, subject.voxels, subject.id);
  }
  std::vector<double> values(subject.voxels);
  array->read({0, rows}, {0, columns}, values);
  Labelled labelled;
  for (Index voxel = 0; voxel < subject.voxels; ++voxel) {
    if (const Index label = label_of(values[voxel], file)) labelled[label].push_back(voxel);
  }
  if (labelled.empty())
    refuse("{}: has no region in the voxels of subject {}", file.string(), subject.id);
  return labelled;
}

std::vector<std::string> read_names(const fs::path& file, const Indices& labels) {
  const io::TextTable table = io::read_text_table(file);
  const std::vector<double> indices = table.numbers("index");
  const std::vector<std::string>& texts = table.column("name");
  std::map<double, std::string> by_label;
  for (Index row = 0; row < table.rows(); ++row) {
    if (std::isnan(indices[row])) refuse("{}: row {} has no index", file.string(), row + 1);
    if (!by_label.emplace(indices[row], texts[row]).second)
      refuse("{}: row {} repeats the index {}", file.string(), row + 1, indices[row]);
  }
  std::vector<std::string> names;
  for (const Index label : labels) {
    if (names.emplace_back(by_label[static_cast<double>(label)]).empty())
      refuse("{}: gives no name for label {} of the atlas", file.string(), label);
  }
  return names;
}

}  // namespace

std::string Atlas::id(Index region) const {
  return fmt::format("region-{}", labels[region]);
}

void Atlas::add_to(engine::Job& job) const {
  std::vector<fs::path>& inputs = job.identity.inputs;
  for (const fs::path& file : files) {
    if (std::ranges::find(inputs, file) == inputs.end()) inputs.push_back(file);
  }
  for (const auto& regions : std::set(voxels.begin(), voxels.end())) {
    for (const Indices& region : *regions)
      job.bytes += 24 + 8 * static_cast<double>(region.capacity());
  }
}

Atlas read_atlas(const config::PathPattern& file, const std::optional<config::PathPattern>& names,
                 std::span<const Subject> subjects) {
  struct Source {
    Labelled labelled;
    std::shared_ptr<Atlas::Voxels> voxels = std::make_shared<Atlas::Voxels>();
  };
  std::map<std::tuple<fs::path, const void*, Index>, Source> sources;
  std::set<Index> labels;
  Atlas atlas;
  for (const Subject& subject : subjects) {
    const fs::path path = file.for_subject(subject.id);
    Source& source = sources[{path, subject.space.get(), subject.voxels}];
    if (source.labelled.empty()) {
      source.labelled = read_labels(path, subject);
      std::ranges::copy(io::files_of(path), std::back_inserter(atlas.files));
    }
    for (const auto& region : source.labelled) labels.insert(region.first);
    if (std::ssize(labels) > most_regions)
      refuse("{}: has {} regions; the limit is {}", file.text, labels.size(), most_regions);
    atlas.voxels.push_back(source.voxels);
  }
  atlas.labels.assign(labels.begin(), labels.end());
  for (auto& [key, source] : sources) {
    for (const Index label : labels) source.voxels->push_back(std::move(source.labelled[label]));
  }
  for (Index region = 0; region < atlas.count(); ++region) atlas.names.push_back(atlas.id(region));
  if (names) {
    atlas.files.push_back(names->for_subject(subjects.front().id));
    atlas.names = read_names(atlas.files.back(), atlas.labels);
  }
  return atlas;
}

}  // namespace gyrus::analysis
