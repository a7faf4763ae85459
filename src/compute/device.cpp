#include "gyrus/compute/device.hpp"

#include "gyrus/core/error.hpp"

namespace gyrus::compute {

std::unique_ptr<Device> make_device(const std::string& name, int, int) {
  if (name == "cpu") return make_cpu_device();
  refuse("--device {}: the device is cpu", name);
}

}  // namespace gyrus::compute
