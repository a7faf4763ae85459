#include "shared_stage.hpp"

#include <algorithm>
#include <cmath>

namespace gyrus::analysis {

void add_shared_stage(engine::Job& job, engine::Stage stage,
                      const std::vector<std::string>& inputs) {
  double before = 1;
  for (engine::Stage& earlier : job.stages) {
    earlier.prepares = earlier.prepares || std::ranges::count(inputs, earlier.name) > 0;
    for (const engine::Unit& unit : earlier.units) before += unit.strands.empty() ? 0 : unit.cost;
  }
  double cost = 0;
  for (const engine::Unit& unit : stage.units) cost += unit.cost;
  // A new strand costs what an earlier one does, but a cheap stage is still spread.
  constexpr double most_strands = 1e9;
  const double strands = std::clamp(
      static_cast<double>(job.strands) * cost / before,
      static_cast<double>(std::min<Index>(job.strands, std::ssize(stage.units))), most_strands);
  double done = 0;
  for (engine::Unit& unit : stage.units) {
    unit.strands = Range{0, 1}.shifted(job.strands + static_cast<Index>(strands * done / cost));
    done += unit.cost;
  }
  job.strands += static_cast<Index>(std::ceil(strands));
  for (engine::Stage& earlier : job.stages) {
    if (!earlier.prepares) continue;
    for (engine::Unit& unit : earlier.units) unit.strands = {0, job.strands};
  }
  job.stages.push_back(std::move(stage));
}

}  // namespace gyrus::analysis
