#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// Streams the lines of plain text that are not blank, with their numbers from 1.
void for_each_line(const std::filesystem::path& file,
                   const std::function<void(std::string_view line, Index number)>& use);

/// The stretches of `line` between blanks.
std::vector<std::string_view> split_at_blanks(std::string_view line);

}  // namespace gyrus::io
