#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis {

/// Reads the config and checks its inputs' headers and design. Local; MPI must be running.
engine::Job make_job(const engine::Origin& origin, const std::shared_ptr<compute::Device>& device);

/// One line per library: its name, a space and its version.
std::vector<std::string> versions(const compute::Device& device);

}  // namespace gyrus::analysis
