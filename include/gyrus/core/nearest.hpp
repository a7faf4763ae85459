#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gyrus {

/// The known name that the fewest edits turn `name` into, ignoring case: the first among equals,
/// and empty if none is known.
std::string nearest_name(std::string_view name, const std::vector<std::string>& known);

/// ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view text);

}  // namespace gyrus
