#pragma once

#include "gyrus/compute/device.hpp"

/// The CUDA module's one export. The caller owns the device, which touches no GPU before require().
extern "C" gyrus::compute::Device* gyrus_cuda_device(int rank_on_host, int ranks_on_host);
