#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::socialgnn {

/// Networks that judge an interaction from trajectories, beside people and outside models.
engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::socialgnn
