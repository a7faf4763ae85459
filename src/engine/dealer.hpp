#pragma once

#include <functional>
#include <span>

#include "gyrus/engine/unit.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::engine {

/// Collective. Runs each unit on one rank. Ranks start on stretches of equal cost, and one that
/// runs dry takes over work from the few that it asks, so no rank is a bottleneck. On the root,
/// `advance` gets the cost of the units that have ended. An error stops all ranks, and is thrown on
/// all. Ranks that do not `take_part` only wait.
void deal_units(const World& world, std::span<const Unit> units,
                const std::function<void(const Unit&)>& run,
                const std::function<void(double)>& advance, bool take_part = true);

}  // namespace gyrus::engine
