#pragma once

#include "gyrus/config/bids.hpp"
#include "gyrus/core/faults.hpp"
#include "subjects.hpp"

// What a BIDS folder adds to a subject.
namespace gyrus::analysis {

/// Per subject, the voxels that are in the brain masks of all its runs; in a template, in those of
/// all subjects, so that they share a space. Null for one without masks.
std::vector<std::shared_ptr<const io::Space>> read_brain_masks(const config::Bids& bids,
                                                               Faults& faults);

void add_scans(Subject& subject, const config::Bids& bids);

/// What was found, for the log.
std::vector<std::string> describe_bids(const config::Bids& bids);

}  // namespace gyrus::analysis
