#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::composition {

/// Which way of composing word vectors predicts each voxel, and which word a phrase is like.
engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::composition
