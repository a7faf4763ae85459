#pragma once

#include <chrono>
#include <string>

namespace gyrus::engine {

/// A bar with the time left on a terminal; plain lines, now and then, in a log.
class Progress {
 public:
  Progress(bool visible, double total_cost);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void begin(const std::string& stage);
  void advance(double cost);
  /// Prints how long the stage took, after `what` it did.
  void end(const std::string& what);

 private:
  using Clock = std::chrono::steady_clock;

  void print(const std::string& text, bool stays);

  bool visible_;
  bool terminal_;
  bool bar_shown_ = false;
  double total_;
  double done_ = 0;
  std::string stage_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point stage_started_;
  Clock::time_point shown_ = started_;
};

}  // namespace gyrus::engine
