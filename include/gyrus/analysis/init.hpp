#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gyrus/config/bids.hpp"

namespace gyrus::analysis {

struct Draft {
  std::string text;
  std::vector<std::string> notes;  ///< what was found and chosen, and what is left to do
};

/// A commented config for a BIDS folder, to be saved in `home`. Where `query` leaves a choice open,
/// it takes the most usual option and lists the others.
Draft draft_config(const std::filesystem::path& folder, const std::filesystem::path& home,
                   config::BidsQuery query);

}  // namespace gyrus::analysis
