#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "gyrus/compute/block.hpp"

namespace gyrus::compute {

using Memory = std::shared_ptr<void>;

/// How much a device likes to work on at once.
struct Grain {
  Index tile_bytes;         ///< of responses in one unit of work
  Index voxels;             ///< per strip
  Index rows;               ///< of an intermediate block that is used once
  Index form_width;         ///< the most that add_forms takes
  Index least_eigensystem;  ///< smaller matrices are decomposed faster on the host
  Index cache_bytes;        ///< worth keeping on the device between units of work
  Index threads;            ///< on the host, to prepare operators
};

/// The operations that the hot loops are written in. Columns are voxels, except in the left
/// factor of a product. Operations take effect in the order of their calls.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual Grain grain() const = 0;

  /// Call first. Throws InputError unless the device has this much memory to spare.
  virtual void require(double bytes) = 0;

  virtual Memory allocate(Index bytes) = 0;
  /// The same bytes in the device's memory, which may be the host's. Thread-safe, and it
  /// does not wait for earlier operations.
  virtual Memory upload(Memory host, Index bytes) = 0;
  virtual void download(Block from, Block host) = 0;
  virtual void copy(Block from, Block to) = 0;
  virtual void clear(Block block) = 0;

  /// out = a b, out += a b, or out += (a b)^2 by element.
  virtual void multiply(Block a, Block b, Block out, Update update) = 0;
  /// out = a b by element.
  virtual void multiply_elements(Block a, Block b, Block out) = 0;
  virtual void add_forms(const Forms& forms, Block losses) = 0;
  /// Row 0 of `out`: each column's least value. Row 1: the first row that holds it.
  virtual void find_least(Block values, Block out) = 0;
  /// `x` is `groups` equal groups of rows. For each pair of them up to `reach` apart, the row
  /// pair_row() of `out` gets their inner product.
  virtual void multiply_pairs(Block x, Index groups, Index reach, Block out) = 0;
  /// `summary` has three rows: observed value, scale and count. Adds the draws at or above the
  /// observed value to the count, and raises maxima(0, draw) to the largest draw * (1 / scale).
  virtual void tally(Block draws, Block summary, Block maxima) = 0;

  /// In the host's memory: replaces a symmetric matrix with its eigenvectors, column by column,
  /// and gives the eigenvalues in ascending order. Thread-safe.
  virtual void decompose(Index size, double* matrix, double* values) = 0;
};

inline constexpr Grain cpu_grain{
    .tile_bytes = Index{16} << 20, .voxels = 192, .rows = 768, .form_width = 128, .threads = 1};

std::unique_ptr<Device> make_cpu_device(Grain grain = cpu_grain);

/// How many ranks of this host can each have a device of this name, "cpu" or "cuda". Throws
/// InputError if none can.
int count_devices(const std::string& name);

/// `threads` are the host's cores that it may use.
std::unique_ptr<Device> make_device(const std::string& name, int number = 0, Index threads = 1);

/// The CPU with that device's grain, for a rank that needs the same tiles and batches without it.
std::unique_ptr<Device> make_stand_in(const std::string& name);

}  // namespace gyrus::compute
