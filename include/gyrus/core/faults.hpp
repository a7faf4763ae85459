#pragma once

#include <set>
#include <string>
#include <vector>

#include "gyrus/core/error.hpp"

namespace gyrus {

/// Gathers what is wrong with the input, so that the user can mend it all in one go.
class Faults {
 public:
  /// Keeps each line of `message` once.
  void add(std::string_view message);

  /// Runs a check, and keeps its refusal. True if there was none.
  template <typename Check>
  bool attempt(const Check& check) {
    try {
      check();
      return true;
    } catch (const InputError& error) {
      add(error.what());
      return false;
    }
  }

  /// Throws one InputError with a line for each fault, if there are any.
  void refuse_any() const;

 private:
  std::vector<std::string> lines_;
  std::set<std::string> seen_;
};

}  // namespace gyrus
