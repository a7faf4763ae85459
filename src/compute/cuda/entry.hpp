#pragma once

#include "gyrus/compute/device.hpp"

namespace gyrus::compute::cuda {

/// A point's scores and one form fit in the 99 KiB of shared memory that all supported GPUs offer.
inline constexpr Index form_width = 56;

inline constexpr Grain grain{.tile_bytes = Index{64} << 20,
                             .voxels = 16384,
                             .rows = 4096,
                             .form_width = form_width,
                             .least_eigensystem = 400,
                             .threads = 1};

}  // namespace gyrus::compute::cuda

// The CUDA module's exports.
extern "C" int gyrus_cuda_gpus();
/// The caller owns the device.
extern "C" gyrus::compute::Device* gyrus_cuda_device(int gpu, gyrus::Index threads);
