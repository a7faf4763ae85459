#include "gyrus/engine/estimate.hpp"

#include <algorithm>
#include <ctime>

#include "gyrus/compute/device.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/machine.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/engine/schedule.hpp"

namespace gyrus::engine {

double bytes_per_rank(const Job& job) {
  constexpr double libraries = 64 * 0x1p20;
  constexpr double per_unit = 600;      // the job's copy, the pending one, and its receipt
  constexpr double per_record = 250;    // in the journal's index, and as ranks exchange it
  constexpr double per_dataset = 1500;  // in the layout's copies and in HDF5's cache
  const Publication& publication = job.publication;
  double stage = publication.bytes;
  double lists = (per_unit + per_record) * static_cast<double>(publication.units.size()) +
                 per_dataset * static_cast<double>(publication.layout.datasets.size());
  for (const Stage& each : job.stages) {
    stage = std::max(stage, each.bytes);
    lists += (per_unit + per_record * static_cast<double>(each.records_per_unit)) *
             static_cast<double>(each.units.size());
  }
  return libraries + job.bytes + stage + lists;
}

double gpu_driver_bytes(const Job& job) {
  return job.origin.device == "cpu" ? 0 : 0x1p30 + 2 * bytes_per_rank(job);
}

void check_memory(const World& world, const Job& job, std::optional<double> memory,
                  Index ranks_on_host) {
  world.together([&] {
    const double budget = memory.value_or(allowed_memory() / static_cast<double>(ranks_on_host));
    // Only some ranks have a GPU, so the default budget lets them draw on the others' shares.
    const double needed = bytes_per_rank(job) +
                          gpu_driver_bytes(job) / static_cast<double>(memory ? 1 : ranks_on_host);
    if (needed <= budget) return;
    refuse("{}: a rank needs {} for this study, but {}", job.origin.config.string(),
           spell_bytes(needed),
           memory ? fmt::format("--memory allows {}", spell_bytes(budget))
                  : fmt::format("each of the {} on this host has {}; use fewer ranks",
                                ranks_on_host, spell_bytes(budget)));
  });
}

double makespan(std::span<const Unit> units, Index ranks) {
  const Schedule schedule(units);
  double dearest = 0;
  for (const Range stretch : schedule.deal(ranks))
    dearest = std::max(dearest, schedule.cost(stretch));
  return dearest;
}

double measure_rate() {
  constexpr Index size = 256;
  constexpr Index repeats = 100;
  std::vector<float> values(3 * size * size, 0.5F);
  const compute::Block all{values.data(), 3 * size, size, size};
  const auto device = compute::make_cpu_device();
  const std::clock_t start = std::clock();
  for (Index i = 0; i < repeats; ++i) {
    device->multiply(all.slice({0, size}), all.slice({size, 2 * size}),
                     all.slice({2 * size, 3 * size}), compute::Update::assign);
  }
  return repeats * size * size * size * CLOCKS_PER_SEC / static_cast<double>(std::clock() - start);
}

}  // namespace gyrus::engine
