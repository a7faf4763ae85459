#include "bids_subjects.hpp"

#include <fmt/format.h>

#include <map>

namespace gyrus::analysis {
namespace {

void keep_common(std::shared_ptr<io::Space>& common, const std::filesystem::path& file) {
  io::Space mask = io::read_mask(file);
  if (!common) {
    common = std::make_shared<io::Space>(std::move(mask));
    return;
  }
  Indices both;
  std::ranges::set_intersection(common->voxels, mask.voxels, std::back_inserter(both));
  // With the same voxels, only the grids can differ.
  mask.voxels = common->voxels;
  if (!io::same_space(*common, mask)) {
    refuse("{}: is on another grid than {}; have fMRIPrep write one resolution, as with res-2",
           file.string(), common->file.string());
  }
  if (both.empty()) refuse("{}: has no voxel that is in all the masks before it", file.string());
  common->voxels = std::move(both);
}

}  // namespace

std::vector<std::shared_ptr<const io::Space>> read_brain_masks(const config::Bids& bids,
                                                               Faults& faults) {
  std::vector<std::shared_ptr<const io::Space>> masks;
  std::shared_ptr<io::Space> common;
  for (const std::string& subject : bids.subjects) {
    if (!bids.is_template) common.reset();
    for (const config::BidsRun& run : bids.runs.at(subject)) {
      if (!run.mask.empty()) faults.attempt([&] { keep_common(common, run.mask); });
    }
    masks.push_back(common);
  }
  if (bids.is_template) std::ranges::fill(masks, common);
  return masks;
}

void add_scans(Subject& subject, const config::Bids& bids) {
  for (const config::BidsRun& run : bids.runs.at(subject.id)) {
    subject.scans.push_back(
        {run.run.empty() ? "1" : run.run, run.session, run.start, run.events, run.confounds, true});
    subject.side_files.insert(subject.side_files.end(), run.sidecars.begin(), run.sidecars.end());
    if (!run.mask.empty()) subject.side_files.push_back(run.mask);
  }
}

std::vector<std::string> describe_bids(const config::Bids& bids) {
  std::size_t most = 0;
  std::size_t all = 0;
  for (const auto& [subject, runs] : bids.runs) {
    most = std::max(most, runs.size());
    all += runs.size();
  }
  const config::BidsRun& first = bids.runs.at(bids.subjects.front()).front();
  std::vector<std::string> notes{fmt::format("BIDS: {} {}, such as {}; StartTime {:g} s", all,
                                             all == 1 ? "run" : "runs",
                                             first.responses.filename().string(), first.start)};
  std::vector<std::string> fewer;
  for (const std::string& subject : bids.subjects) {
    const std::size_t count = bids.runs.at(subject).size();
    if (count < most) fewer.push_back(fmt::format("{} ({})", subject, count));
  }
  if (!fewer.empty())
    notes.push_back(
        fmt::format("Subjects with fewer than {} runs: {}", most, fmt::join(fewer, ", ")));
  return notes;
}

}  // namespace gyrus::analysis
