#pragma once

#include "gyrus/compute/device.hpp"
#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::isc {

/// Leave-one-out inter-subject correlation, with its tests.
engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::isc
