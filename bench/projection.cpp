// Replays a study's schedule for bench/scale.py. It reads the headers of the responses only.
//
//   gyrus-projection CONFIG RANKS...
//
// A row per stage: its name, its units, and the cost of its dearest rank at each rank count.

#include <fmt/core.h>

#include <span>

#include "gyrus/analysis/analysis.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/machine.hpp"

int main(int argc, char** argv) try {
  using namespace gyrus;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) refuse("usage: gyrus-projection CONFIG RANKS...");
  engine::become_ranks(1, words);
  const engine::World world;
  const engine::Job job = analysis::make_job({words[0]}, compute::make_cpu_device());
  const auto print = [&](const std::string& stage, const std::vector<engine::Unit>& units) {
    if (units.empty()) return;
    fmt::print("{}\t{}", stage, units.size());
    for (const std::string& ranks : std::span(words).subspan(1)) {
      fmt::print("\t{}", engine::makespan(units, std::stol(ranks)));
    }
    fmt::print("\n");
  };
  for (const engine::Stage& stage : job.stages) print(stage.name, stage.units);
  print("write", job.publication.units);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gyrus-projection: %s\n", error.what());
  return 1;
}
