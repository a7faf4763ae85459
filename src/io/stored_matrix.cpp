#include <fmt/format.h>

#include "cells.hpp"
#include "file.hpp"
#include "formats.hpp"

// The ways in which a stored array is a matrix with a row per sample.
namespace gyrus::io {
namespace {

class StoredMatrix : public ArrayFile {
 public:
  explicit StoredMatrix(std::unique_ptr<StoredArray> stored) : stored_(std::move(stored)) {}

  [[nodiscard]] Index rows() const override { return stored_->shape[0]; }
  [[nodiscard]] Index columns() const override {
    return stored_->shape.size() == 2 ? stored_->shape[1] : 1;
  }
  [[nodiscard]] bool sequential() const override { return stored_->sequential; }
  [[nodiscard]] Index cache_bytes() const override { return stored_->cache_bytes; }
  [[nodiscard]] std::optional<double> time_step() const override { return stored_->time_step; }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    if (!stored_->first_fastest || stored_->shape.size() == 1)
      return stored_->read(rows, columns, out);
    // Enough columns at a time to fill cache lines, and few enough to stay in the cache.
    constexpr Index panel_values = 1 << 17;
    std::vector<double> panel;
    for (const Range group :
         split_by_length(columns, std::max<Index>(16, panel_values / rows.size()))) {
      panel.resize(group.size() * rows.size());
      stored_->read(group, rows, panel);
      for (Index i = 0; i < rows.size(); ++i) {
        double* row = &out[i * columns.size() + group.begin - columns.begin];
        for (Index j = 0; j < group.size(); ++j) row[j] = panel[j * rows.size() + i];
      }
    }
  }

 private:
  std::unique_ptr<StoredArray> stored_;
};

/// More than two dimensions, with all after the first as columns.
class FlattenedArray : public ArrayFile {
 public:
  explicit FlattenedArray(std::unique_ptr<StoredArray> stored) : stored_(std::move(stored)) {}

  [[nodiscard]] Index rows() const override { return stored_->shape[0]; }
  [[nodiscard]] Index columns() const override {
    return element_count({stored_->shape.begin() + 1, stored_->shape.end()});
  }
  [[nodiscard]] bool sequential() const override {
    return stored_->sequential || stored_->first_fastest;
  }
  [[nodiscard]] Index cache_bytes() const override {
    return stored_->cache_bytes + claimed_size({stored_->first_fastest ? rows() : 1, columns(), 8});
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    const Range whole{0, stored_->slice_size()};
    if (stored_->first_fastest) return read_scattered(rows, columns, out);
    if (columns == whole) return stored_->read(rows, whole, out);
    held_.resize(whole.size());
    for (Index row = 0; row < rows.size(); ++row) {
      stored_->read(Range{row, row + 1}.shifted(rows.begin), whole, held_);
      std::copy_n(&held_[columns.begin], columns.size(), &out[row * columns.size()]);
    }
  }

 private:
  void read_scattered(Range rows, Range columns, std::span<double> out) {
    const Indices& shape = stored_->shape;
    if (held_.empty()) {
      held_.resize(element_count(shape));
      stored_->read({0, stored_->slices()}, {0, stored_->slice_size()}, held_);
    }
    for (Index column = 0; column < columns.size(); ++column) {
      Index start = 0;
      for (Index axis = std::ssize(shape) - 1, rest = columns.begin + column; axis > 0; --axis) {
        start = (start + rest % shape[axis]) * shape[axis - 1];
        rest /= shape[axis];
      }
      for (Index row = 0; row < rows.size(); ++row)
        out[row * columns.size() + column] = held_[start + rows.begin + row];
    }
  }

  std::unique_ptr<StoredArray> stored_;
  std::vector<double> held_;  ///< a row, or everything where the first axis is fastest
};

/// An array of x, y, z and perhaps time.
class StoredVolumes : public ArrayFile {
 public:
  StoredVolumes(std::unique_ptr<StoredArray> stored, std::shared_ptr<const Space> space)
      : stored_(std::move(stored)), space_(std::move(space)) {}

  [[nodiscard]] Index rows() const override {
    return stored_->shape.size() == 4 ? stored_->shape[3] : 1;
  }
  [[nodiscard]] Index columns() const override { return std::ssize(space_->voxels); }
  [[nodiscard]] bool sequential() const override { return true; }
  [[nodiscard]] Index cache_bytes() const override {
    const Index held = slices_are_volumes() ? 0 : claimed_size({rows(), columns(), 8});
    return stored_->cache_bytes + held + claimed_size({stored_->slice_size(), 16});
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    if (!slices_are_volumes() && held_.empty()) hold_all();
    auto target = out.begin();
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (slices_are_volumes()) read_slice(row);
      for (Index voxel = columns.begin; voxel < columns.end; ++voxel)
        *target++ =
            held_.empty() ? slice_[space_->voxels[voxel]] : held_[voxel * this->rows() + row];
    }
  }

 private:
  [[nodiscard]] bool slices_are_volumes() const {
    return stored_->first_fastest && stored_->shape.size() == 4;
  }

  void read_slice(Index slice) {
    slice_.resize(stored_->slice_size());
    stored_->read({slice, slice + 1}, {0, std::ssize(slice_)}, slice_);
  }

  void hold_all() {
    const auto [nx, ny, nz] = space_->shape;
    std::vector<std::pair<Index, Index>> starts;
    for (const Index cell : space_->voxels) {
      const Index last_fastest = (cell % nx * ny + cell / nx % ny) * nz + cell / (nx * ny);
      starts.emplace_back((stored_->first_fastest ? cell : last_fastest) * rows(), starts.size());
    }
    std::ranges::sort(starts);
    held_.resize(rows() * columns());
    const Index size = stored_->slice_size();
    auto next = starts.begin();
    for (Index slice = 0; slice < stored_->slices(); ++slice) {
      read_slice(slice);
      for (; next != starts.end() && next->first / size == slice; ++next)
        std::copy_n(&slice_[next->first % size], rows(), &held_[next->second * rows()]);
    }
  }

  std::unique_ptr<StoredArray> stored_;
  std::shared_ptr<const Space> space_;
  std::vector<double> slice_;
  std::vector<double> held_;  ///< each voxel's series, where no slice is a volume
};

}  // namespace

std::unique_ptr<ArrayFile> as_matrix(std::unique_ptr<StoredArray> stored,
                                     const ArraySource& source) {
  const Indices& shape = stored->shape;
  if (shape.size() == 1 || shape.size() == 2)
    return std::make_unique<StoredMatrix>(std::move(stored));
  if (source.flatten && !shape.empty()) return std::make_unique<FlattenedArray>(std::move(stored));
  const Space* space = source.space.get();
  if (space == nullptr || !fills_grid(*space) || shape.empty() || shape.size() > 4) {
    refuse_file(source.file,
                "has {} dimensions ({}); it must be a matrix with one row per sample, or volumes "
                "on the grid of data.mask",
                shape.size(), fmt::join(shape, " x "));
  }
  if (!std::equal(space->shape.begin(), space->shape.end(), shape.begin())) {
    refuse_file(source.file, "has the shape {}, but {} has the grid {}; time must be the last axis",
                fmt::join(shape, " x "), space->file.string(), fmt::join(space->shape, " x "));
  }
  return std::make_unique<StoredVolumes>(std::move(stored), source.space);
}

}  // namespace gyrus::io
