#pragma once

#include <string>

#include "stopwatch.hpp"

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
  void print(const std::string& text, bool stays);

  bool visible_;
  bool terminal_;
  bool bar_shown_ = false;
  double total_;
  double done_ = 0;
  std::string stage_;
  Stopwatch since_start_;
  Stopwatch since_stage_;
  Stopwatch since_shown_;
};

}  // namespace gyrus::engine
