#include "paths.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "gyrus/core/nearest.hpp"

namespace gyrus::io {

ArraySource with_member_apart(ArraySource source) {
  const std::string text = source.file.string();
  for (const std::string_view ending : {".mat:", ".npz:", ".h5:", ".hdf5:", ".hdf:"}) {
    const std::size_t found = lower_case(text).rfind(ending);
    if (found == std::string::npos) continue;
    source.file = text.substr(0, found + ending.size() - 1);
    source.dataset = text.substr(found + ending.size());
    break;
  }
  return source;
}

std::vector<std::filesystem::path> hemispheres_of(const std::filesystem::path& file) {
  const auto with = [&](const char* side) -> std::filesystem::path {
    return boost::replace_all_copy(file.string(), "{hemi}", side);
  };
  if (with("L") == file) return {file};
  std::error_code ignored;
  for (const auto& [left, right] : {std::pair{"L", "R"}, {"lh", "rh"}, {"left", "right"}}) {
    if (exists(with(left), ignored)) return {with(left), with(right)};
  }
  return {with("L"), with("R")};
}

}  // namespace gyrus::io
