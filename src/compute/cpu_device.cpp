#include <algorithm>
#include <new>

#include "cpu_kernels.hpp"
#include "gyrus/compute/device.hpp"
#include "gyrus/core/linalg.hpp"

namespace gyrus::compute {
namespace {

void copy_rows(Block from, Block to) {
  for (Index row = 0; row < from.rows; ++row) {
    std::copy_n(from.row(row).data, from.columns, to.row(row).data);
  }
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(Grain grain) : grain_(grain) {}

  [[nodiscard]] std::string description() const override {
    return std::string("cpu, ") + cpu::instruction_set();
  }

  [[nodiscard]] Grain grain() const override { return grain_; }

  /// The engine checks the host's memory.
  void require(double /*bytes*/) override {}

  Memory allocate(Index bytes) override {
    constexpr std::align_val_t cache_line{64};
    return {::operator new(bytes, cache_line),
            [](void* memory) { ::operator delete(memory, cache_line); }};
  }

  Memory upload(Memory host, Index /*bytes*/) override { return host; }
  void download(Block from, Block host) override { copy_rows(from, host); }
  void copy(Block from, Block to) override { copy_rows(from, to); }

  void clear(Block block) override {
    for (Index row = 0; row < block.rows; ++row) {
      std::fill_n(block.row(row).data, block.columns, 0.0F);
    }
  }

  void multiply(Block a, Block b, Block out, Update update) override {
    cpu::multiply(a, b, out, update);
  }

  void multiply_elements(Block a, Block b, Block out) override {
    cpu::multiply_elements(a, b, out);
  }

  void add_forms(const Forms& forms, Block losses) override { cpu::add_forms(forms, losses); }

  void find_least(Block values, Block out) override { cpu::find_least(values, out); }

  void multiply_pairs(Block x, Index groups, Index reach, Block out) override {
    cpu::multiply_pairs(x, groups, reach, out);
  }

  void tally(Block draws, Block summary, Block maxima) override {
    cpu::tally(draws, summary, maxima);
  }

  void decompose(Index size, double* matrix, double* values) override {
    decompose_in_place(size, matrix, values);
  }

 private:
  Grain grain_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(Grain grain) {
  return std::make_unique<CpuDevice>(grain);
}

}  // namespace gyrus::compute
