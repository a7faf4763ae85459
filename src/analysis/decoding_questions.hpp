#pragma once

#include "gyrus/decode/task.hpp"
#include "trials.hpp"

namespace gyrus::analysis::decoding {

/// Can these labels be told apart? Or else: are some of them told apart better than the others?
struct Question {
  std::string name;
  std::vector<std::string> labels;
  bool compares = false;
  // Per subject. All have the same number of draws.
  std::vector<decode::Task> tasks;
  std::vector<Shuffles> shuffles;

  [[nodiscard]] Index draws() const { return shuffles.front().count(); }
  [[nodiscard]] std::string value_name() const { return compares ? "difference" : "accuracy"; }
  /// Accuracy and rank accuracy, or the difference in rank accuracy.
  [[nodiscard]] Index measures() const { return compares ? 1 : 2; }
};

/// One per set of labels, and then one per comparison. Refuses any that cannot be answered.
std::vector<Question> make_questions(const config::Settings& settings, const TrialStudy& study);

}  // namespace gyrus::analysis::decoding
