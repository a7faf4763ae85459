#include "gyrus/semantics/cooccurrence.hpp"

#include <deque>

#include "gyrus/core/nearest.hpp"

namespace gyrus::semantics {

std::vector<std::string_view> tokens_of(std::string_view text) {
  // Any byte beyond ASCII counts as a letter, so that words of other scripts stay whole.
  const auto is_letter = [&](std::size_t i) {
    if (i >= text.size()) return false;
    const auto byte = static_cast<unsigned char>(text[i]);
    return byte >= 0x80 || std::isalnum(byte) != 0;
  };
  const auto joins = [&](std::size_t i) {
    return is_letter(i + 1) && (text[i] == '-' || text[i] == '\'');
  };
  std::vector<std::string_view> tokens;
  for (std::size_t end = 0; end < text.size(); ++end) {
    if (!is_letter(end)) continue;
    const std::size_t begin = end;
    while (is_letter(end) || joins(end)) ++end;
    tokens.push_back(text.substr(begin, end - begin));
  }
  return tokens;
}

Cooccurrences::Cooccurrences(const std::vector<Forms>& words, const std::vector<Forms>& seeds,
                             Index window)
    : window_(window), counts_(Matrix::Zero(std::ssize(words), std::ssize(seeds))) {
  const auto enter = [&](const std::vector<Forms>& entries, Indices Roles::*role) {
    for (Index number = 0; number < std::ssize(entries); ++number) {
      for (const std::string& form : entries[number]) {
        Indices& numbers = roles_[lower_case(form)].*role;
        if (numbers.empty() || numbers.back() != number) numbers.push_back(number);
      }
    }
  };
  enter(words, &Roles::words);
  enter(seeds, &Roles::seeds);
}

void Cooccurrences::add(std::string_view text, double weight) {
  std::deque<std::pair<Index, const Roles*>> recent;
  Index place = 0;
  for (const std::string_view token : tokens_of(text)) {
    const auto found = roles_.find(lower_case(token));
    ++place;
    if (found == roles_.end()) continue;
    while (!recent.empty() && place - recent.front().first > window_) recent.pop_front();
    const Roles& roles = found->second;
    for (const auto& [earlier_place, earlier] : recent) {
      counts_(roles.words, earlier->seeds).array() += weight;
      counts_(earlier->words, roles.seeds).array() += weight;
    }
    recent.emplace_back(place, &roles);
  }
}

}  // namespace gyrus::semantics
