#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::semantics {

/// Spellings that count as one, such as see, sees and saw.
using Forms = std::vector<std::string>;

/// Counts how often each word lies within a window of each seed. Tokens are stretches of letters,
/// digits and inner hyphens or apostrophes, and ASCII letters match in either case.
class Cooccurrences {
 public:
  /// `window` is the greatest distance, on either side.
  Cooccurrences(const std::vector<Forms>& words, const std::vector<Forms>& seeds, Index window);

  /// No window passes the ends of `text`.
  void add(std::string_view text, double weight);

  /// Words x seeds.
  [[nodiscard]] const Matrix& counts() const { return counts_; }

 private:
  struct Roles {
    Indices words;
    Indices seeds;
  };

  std::unordered_map<std::string, Roles> roles_;  ///< by token
  Index window_;
  Matrix counts_;
};

std::vector<std::string_view> tokens_of(std::string_view text);

}  // namespace gyrus::semantics
