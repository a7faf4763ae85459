#include "gyrus/compute/host.hpp"

#include "cpu_kernels.hpp"

namespace gyrus::compute {

void multiply_on_host(Block a, Block b, Block out, Update update) {
  cpu::multiply(a, b, out, update);
}

}  // namespace gyrus::compute
