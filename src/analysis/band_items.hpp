#pragma once

#include "band_columns.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// A band's files with a row per sample, each being the row of the sample's item. Empty unless
/// there is data.samples, and every file names its rows.
std::vector<Columns> read_columns_by_item(const config::Data& data, const config::Band& band,
                                          const Subject& subject,
                                          const std::vector<std::filesystem::path>& files);

}  // namespace gyrus::analysis
