#include "columns.hpp"

#include <cmath>
#include <unordered_map>

#include "cells.hpp"
#include "file.hpp"
#include "formats.hpp"

namespace gyrus::io {
namespace {

constexpr Index absent = -1;

class JoinedColumns : public ArrayFile {
 public:
  JoinedColumns(std::unique_ptr<ArrayFile> left, std::unique_ptr<ArrayFile> right)
      : parts_{std::move(left), std::move(right)} {}

  [[nodiscard]] Index rows() const override { return parts_[0]->rows(); }
  [[nodiscard]] Index columns() const override {
    return parts_[0]->columns() + parts_[1]->columns();
  }
  [[nodiscard]] bool sequential() const override {
    return parts_[0]->sequential() || parts_[1]->sequential();
  }
  [[nodiscard]] Index cache_bytes() const override {
    return parts_[0]->cache_bytes() + parts_[1]->cache_bytes();
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    Index first = 0;
    for (const auto& part : parts_) {
      const Range own = columns.overlap({first, first + part->columns()});
      block_.resize(rows.size() * own.size());
      if (!own.empty()) part->read(rows, own.shifted(-first), block_);
      for (Index row = 0; row < rows.size() && !own.empty(); ++row) {
        std::copy_n(&block_[row * own.size()], own.size(),
                    &out[row * columns.size() + own.begin - columns.begin]);
      }
      first += part->columns();
    }
  }

 private:
  std::array<std::unique_ptr<ArrayFile>, 2> parts_;
  std::vector<double> block_;
};

class PickedColumns : public ArrayFile {
 public:
  /// A single map is often saved as a column: then its rows are picked.
  PickedColumns(std::unique_ptr<ArrayFile> array, Indices picked, bool is_column)
      : array_(std::move(array)), picked_(std::move(picked)), is_column_(is_column) {}

  [[nodiscard]] Index rows() const override { return is_column_ ? 1 : array_->rows(); }
  [[nodiscard]] Index columns() const override { return std::ssize(picked_); }
  [[nodiscard]] bool sequential() const override { return array_->sequential(); }
  [[nodiscard]] Index cache_bytes() const override {
    return array_->cache_bytes() + 8 * std::max(block_values, array_->columns());
  }
  [[nodiscard]] std::optional<double> time_step() const override { return array_->time_step(); }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    std::ranges::fill(out, NAN);
    // A file that is read once gives whole rows; any other, narrow blocks of all the rows.
    const Index widest = sequential() || is_column_ ? all_cells() : block_values / rows.size();
    for (Index next = columns.begin; next < columns.end;) {
      Range group{next, next};
      Range cells = sequential() || is_column_ ? Range{0, all_cells()} : Range{};
      for (; group.end < columns.end; ++group.end) {
        const Index cell = picked_[group.end];
        if (cell == absent) continue;
        const Range grown{cells.empty() ? cell : std::min(cells.begin, cell),
                          std::max(cells.end, cell + 1)};
        if (!cells.empty() && grown.size() > widest) break;
        cells = grown;
      }
      if (!cells.empty())
        copy(rows, cells, group, out.subspan(next - columns.begin), columns.size());
      next = group.end;
    }
  }

 private:
  static constexpr Index block_values = 1 << 19;

  [[nodiscard]] Index all_cells() const { return is_column_ ? array_->rows() : array_->columns(); }

  void copy(Range rows, Range cells, Range group, std::span<double> out, Index stride) {
    for (const Range some : split_by_length(rows, ceil_div(block_values, cells.size()))) {
      block_.resize(some.size() * cells.size());
      array_->read(is_column_ ? cells : some, is_column_ ? some : cells, block_);
      for (Index row = 0; row < some.size(); ++row) {
        double* target = &out[(some.begin - rows.begin + row) * stride];
        for (Index i = 0; i < group.size(); ++i) {
          const Index cell = picked_[group.begin + i];
          if (cell != absent) target[i] = block_[row * cells.size() + cell - cells.begin];
        }
      }
    }
  }

  std::unique_ptr<ArrayFile> array_;
  Indices picked_;
  bool is_column_;
  std::vector<double> block_;
};

/// The cell in `own` of each site of one structure of `wanted`.
std::unordered_map<Index, Index> cells_by_site(const Space& own, const Space& wanted,
                                               const Structure& structure) {
  const bool is_surface = structure.vertex_count > 0;
  const bool lone = own.structures.size() == 1 && wanted.structures.size() == 1;
  std::unordered_map<Index, Index> cells;
  for (const Structure& mine : own.structures) {
    const bool unnamed = lone && (mine.name.empty() || structure.name.empty());
    if (is_surface != (mine.vertex_count > 0)) continue;
    if (is_surface && mine.name != structure.name && !unnamed) continue;
    if (mine.vertex_count != structure.vertex_count) {
      refuse_file(own.file, "lies on a surface of {} vertices, but {} lies on one of {}",
                  mine.vertex_count, wanted.file.string(), structure.vertex_count);
    }
    if (!is_surface) require_same_grid(own, wanted);
    for (Index i = 0; i < std::ssize(mine.sites); ++i) cells[mine.sites[i]] = mine.first_cell + i;
  }
  return cells;
}

Indices matching_cells(const Space& own, const Space& wanted) {
  if (same_cells(own, wanted)) return wanted.voxels;
  if (own.structures.empty() || wanted.structures.empty()) {
    refuse_file(own.file, "holds {}, which are not those of {}: {}", describe_cells(own),
                wanted.file.string(), describe_cells(wanted));
  }
  Indices by_cell;
  for (const Structure& structure : wanted.structures) {
    const auto cells = cells_by_site(own, wanted, structure);
    for (const Index site : structure.sites)
      by_cell.push_back(cells.contains(site) ? cells.at(site) : absent);
  }
  Indices matching;
  for (const Index cell : wanted.voxels) matching.push_back(by_cell[cell]);
  return matching;
}

std::unique_ptr<ArrayFile> pick_columns(std::unique_ptr<ArrayFile> array, Indices picked,
                                        bool is_column) {
  if (!is_column && picked == indices_in({0, array->columns()})) return array;
  return std::make_unique<PickedColumns>(std::move(array), std::move(picked), is_column);
}

}  // namespace

std::unique_ptr<ArrayFile> join_columns(std::unique_ptr<ArrayFile> left,
                                        std::unique_ptr<ArrayFile> right) {
  return std::make_unique<JoinedColumns>(std::move(left), std::move(right));
}

std::unique_ptr<ArrayFile> fit_to_space(std::unique_ptr<ArrayFile> array, const Space& own,
                                        const Space& wanted) {
  Indices cells = matching_cells(own, wanted);
  const Index lacking = std::ranges::count(cells, absent);
  if (lacking == std::ssize(cells) || (lacking > 0 && array->rows() > 1)) {
    refuse_file(own.file, "lacks {} of the {} places in use in {}. It holds {}, against {}",
                lacking, cells.size(), wanted.file.string(), describe_cells(own),
                describe_cells(wanted));
  }
  return pick_columns(std::move(array), std::move(cells), false);
}

std::unique_ptr<ArrayFile> apply_mask(std::unique_ptr<ArrayFile> array, const Space& space) {
  const bool is_column = array->columns() == 1;
  // Programs flatten a grid in different orders, so its cells cannot be told from their count.
  if (fills_grid(space) || (is_column ? array->rows() : array->columns()) != space.cells())
    return array;
  return pick_columns(std::move(array), space.voxels, is_column);
}

}  // namespace gyrus::io
