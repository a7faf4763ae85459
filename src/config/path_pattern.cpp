#include <boost/algorithm/string/replace.hpp>

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

std::filesystem::path PathPattern::for_subject(const std::string& subject) const {
  // Not normalised: `link/..` is the parent of the link's target, as in the shell.
  return folder / boost::replace_all_copy(text, "{subject}", subject);
}

}  // namespace gyrus::config
