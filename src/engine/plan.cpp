#include <fmt/core.h>

#include "dealer.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/engine/run.hpp"
#include "gyrus/engine/survey.hpp"

namespace gyrus::engine {
namespace {

class Discard final : public Records {
  void put_bytes(std::string_view /*kind*/, const Address& /*address*/,
                 std::span<const std::byte> /*bytes*/) override {}
  void read_bytes(std::string_view kind, const Address& address, Index /*offset*/,
                  std::span<std::byte> /*bytes*/) override {
    size_of(kind, address);
  }
  Index size_of(std::string_view /*kind*/, const Address& /*address*/) override {
    ensure(false, "a stage that checks input reads no record");
    return 0;
  }
};

}  // namespace

void check_input(const World& world, const Stage& stage, const std::vector<Unit>& units) {
  Discard discard;
  Worker worker;
  world.together([&] { worker = stage.start(discard); });
  deal_units(world, units, worker, [](double) {});
}

void plan(const World& world, const Job& job, Index ranks, std::optional<double> memory) {
  check_memory(world, job, memory, world.ranks_on_host());
  for (const Stage& stage : job.stages) {
    if (stage.checks_input) check_input(world, stage, stage.units);
  }
  if (!world.is_root()) return;

  for (const std::string& note : job.notes) fmt::print("{}\n", note);
  const double rate = measure_rate();
  double total = 0;
  const auto row = [&](const std::string& name, const std::vector<Unit>& units) {
    const double seconds = makespan(units, ranks) / rate;
    total += seconds;
    if (!units.empty())
      fmt::print("{:<14}{:>10}{:>12}\n", name, units.size(), spell_duration(seconds));
  };
  fmt::print("\n{:<14}{:>10}{:>12}\n", "stage", "units", "time");
  for (const Stage& stage : job.stages) row(stage.name, stage.units);
  row("write", job.publication.units);
  fmt::print("\nExpected time: {} on {} CPU {}\nMemory: {} per rank\nShards: up to {}\n",
             spell_duration(total), ranks, ranks == 1 ? "rank" : "ranks",
             spell_bytes(bytes_per_rank(job)), job.strands);
}

}  // namespace gyrus::engine
