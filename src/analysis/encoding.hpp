#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::encoding {

/// Banded ridge maps of the full model and of unique variance, with their nulls.
engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::encoding
