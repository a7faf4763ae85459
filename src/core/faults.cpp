#include "gyrus/core/faults.hpp"

#include <sstream>

namespace gyrus {

void Faults::add(std::string_view message) {
  std::istringstream text{std::string(message)};
  for (std::string line; std::getline(text, line);) {
    if (seen_.insert(line).second) lines_.push_back(line);
  }
}

void Faults::refuse_any() const {
  if (lines_.empty()) return;
  std::string message;
  for (const std::string& line : lines_) message += (message.empty() ? "" : "\n") + line;
  throw InputError(message);
}

}  // namespace gyrus
