#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::fields {

/// Conditional interactive fields of pairs of agents, beside baselines from distance and speed.
engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::fields
