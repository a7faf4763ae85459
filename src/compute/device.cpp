#include "gyrus/compute/device.hpp"

#include <dlfcn.h>

#include <limits>

#include "cuda/entry.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::compute {
namespace {

/// CUDA is a module of its own, so that gyrus starts on nodes without its large libraries.
template <typename Function>
Function* from_cuda_module(const char* name) {
  void* const module = dlopen("libgyrus_cuda.so", RTLD_LAZY);
  void* const function = module == nullptr ? nullptr : dlsym(module, name);
  if (function == nullptr) {
    refuse("--device cuda needs a build with the CUDA toolkit, and its libraries: {}", dlerror());
  }
  return reinterpret_cast<Function*>(function);
}

bool is_cuda(const std::string& name) {
  if (name != "cpu" && name != "cuda") refuse("--device {}: the device is cpu or cuda", name);
  return name == "cuda";
}

}  // namespace

int count_devices(const std::string& name) {
  if (!is_cuda(name)) return std::numeric_limits<int>::max();
  return from_cuda_module<decltype(gyrus_cuda_gpus)>("gyrus_cuda_gpus")();
}

std::unique_ptr<Device> make_device(const std::string& name, int number, Index threads) {
  if (!is_cuda(name)) return make_cpu_device();
  return std::unique_ptr<Device>(
      from_cuda_module<decltype(gyrus_cuda_device)>("gyrus_cuda_device")(number, threads));
}

std::unique_ptr<Device> make_stand_in(const std::string& name) {
  return is_cuda(name) ? make_cpu_device(cuda::grain) : make_cpu_device();
}

}  // namespace gyrus::compute
