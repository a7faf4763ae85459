#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "gyrus/engine/quantities.hpp"

namespace gyrus::engine {
namespace {

bool writes_to_terminal() {
  if (std::getenv("OMPI_COMM_WORLD_RANK") == nullptr) return isatty(STDERR_FILENO) != 0;
  // mpirun relays a rank's messages through a pipe, so its own standard error decides.
  std::error_code ignored;
  const std::string target =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), ignored);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace

Progress::Progress(bool visible, double total_cost)
    : visible_(visible), terminal_(visible && writes_to_terminal()), total_(total_cost) {}

Progress::~Progress() {
  if (bar_shown_) print("", false);
}

void Progress::begin(const std::string& stage) {
  stage_ = stage;
  since_stage_ = {};
}

void Progress::advance(double cost) {
  done_ += cost;
  if (done_ <= 0 || since_shown_.seconds() < (terminal_ ? 0.1 : 30)) return;
  since_shown_ = {};
  const double share = std::min(1.0, done_ / total_);
  const std::string left = spell_duration(since_start_.seconds() * (1 - share) / share);
  if (terminal_) {
    constexpr int width = 30;
    const std::string bar(static_cast<std::size_t>(share * width), '#');
    print(fmt::format("[{:.<{}}] {:3.0f}%  {}, {} left", bar, width, 100 * share, stage_, left),
          false);
  } else {
    print(fmt::format("{}: {:.0f}% of the run, {} left", stage_, 100 * share, left), true);
  }
}

void Progress::end(const std::string& what) {
  print(fmt::format("{}: {} in {}", stage_, what, spell_duration(since_stage_.seconds())), true);
}

void Progress::print(const std::string& text, bool stays) {
  if (!visible_) return;
  std::fputs(fmt::format("{}{}{}", bar_shown_ ? "\r\033[K" : "", text, stays ? "\n" : "").c_str(),
             stderr);
  bar_shown_ = !stays;
}

}  // namespace gyrus::engine
