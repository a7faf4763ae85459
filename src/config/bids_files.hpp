#pragma once

#include "gyrus/config/bids.hpp"

// Finding the folders of a BIDS study, and the files that belong to a series.
namespace gyrus::config {

using BidsListing = std::map<std::string, std::vector<BidsFile>>;

/// `folder`, or the folder of preprocessed series within it.
std::filesystem::path find_preprocessed(const std::filesystem::path& folder);

/// The raw data set that a derivative was made from; empty if it cannot be found.
std::filesystem::path find_raw(const std::filesystem::path& derivative);

/// The functional files and those that they inherit from. A series gets the entity "format", and
/// the space "func" if it names none.
BidsListing list_files(const std::filesystem::path& folder);

/// Empty if the file lacks the entity.
std::string label_of(const BidsFile& file, const std::string& entity);

/// Whether `whole` has each of these entities, but for `ignored`.
bool is_part_of(const Entities& part, const Entities& whole, const std::string& ignored = "");

/// The files with this suffix that apply to `bold` by BIDS's inheritance, the most specific last.
/// A `desc` is required of them, and need not be that of `bold`.
std::vector<const BidsFile*> companions(const BidsListing& listing, const BidsFile& bold,
                                        const std::string& suffix, const std::string& desc = "");

/// Takes the timing that a JSON sidecar states.
void read_sidecar(const std::filesystem::path& file, BidsRun& run);

}  // namespace gyrus::config
