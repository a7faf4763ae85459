#include "gyrus/compute/device.hpp"

#include <dlfcn.h>

#include "cuda/entry.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::compute {

std::unique_ptr<Device> make_device(const std::string& name, int rank_on_host, int ranks_on_host) {
  if (name == "cpu") return make_cpu_device();
  if (name != "cuda") refuse("--device {}: the device is cpu or cuda", name);
  // A module of its own, so that gyrus starts on nodes without CUDA's large libraries.
  void* const module = dlopen("libgyrus_cuda.so", RTLD_NOW);
  if (module == nullptr) {
    refuse("--device cuda needs a build with the CUDA toolkit, and its libraries: {}", dlerror());
  }
  const auto make =
      reinterpret_cast<decltype(&gyrus_cuda_device)>(dlsym(module, "gyrus_cuda_device"));
  ensure(make != nullptr, "the CUDA module has its entry point");
  return std::unique_ptr<Device>(make(rank_on_host, ranks_on_host));
}

}  // namespace gyrus::compute
