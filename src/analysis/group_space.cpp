#include "group_space.hpp"

#include <algorithm>

namespace gyrus::analysis {
namespace {

/// Empty unless all lie on one grid.
Indices union_of_masks(const std::vector<Subject>& subjects) {
  Indices cells;
  for (const Subject& subject : subjects) {
    if (!subject.space || !subjects[0].space) return {};
    io::Space grid = *subjects[0].space;
    grid.voxels = subject.space->voxels;
    if (!io::same_space(grid, *subject.space)) return {};
    Indices more;
    std::ranges::set_union(cells, grid.voxels, std::back_inserter(more));
    cells = std::move(more);
  }
  return cells;
}

}  // namespace

GroupSpace::GroupSpace(const std::vector<Subject>& subjects, Index like)
    : shape_(subjects[like]), exists_(share_a_space(subjects)) {
  if (exists_) return;
  Indices cells = union_of_masks(subjects);
  Index apart = 0;
  for (const Subject& subject : subjects) apart += subject.voxels;
  exists_ = !cells.empty() && std::ssize(cells) < apart;
  if (!exists_) return;

  Index widest = 0;
  for (const Subject& subject : subjects) {
    members_.push_back({subject.space, subject.tiles});
    widest = std::max(widest, subject.tiles.front().size());
  }
  auto space = std::make_shared<io::Space>(*shape_.space);
  space->voxels = std::move(cells);
  shape_.voxels = std::ssize(space->voxels);
  shape_.space = std::move(space);
  shape_.tiles = split_by_length({0, shape_.voxels}, widest);
}

Indices GroupSpace::places(Index subject, Range own) const {
  const Indices& cells = shape_.space->voxels;
  const Indices& own_cells = members_[subject].space->voxels;
  Indices found;
  Index voxel = std::ranges::lower_bound(cells, own_cells[own.begin]) - cells.begin();
  for (Index i = own.begin; i < own.end; ++i) {
    while (cells[voxel] < own_cells[i]) ++voxel;
    found.push_back(voxel);
  }
  return found;
}

template <typename Values>
Values GroupSpace::spread_any(Index subject, const Values& values) const {
  if (is_uniform()) return values;
  Values all = Values::Constant(shape_.voxels, NAN);
  all(places(subject, {0, values.size()})) = values;
  return all;
}

Eigen::ArrayXf GroupSpace::spread(Index subject, const Eigen::ArrayXf& values) const {
  return spread_any(subject, values);
}

Array GroupSpace::spread_doubles(Index subject, const Array& values) const {
  return spread_any(subject, values);
}

Tile GroupSpace::gather(Index subject, Range tile, Index rows, float missing,
                        const std::function<Tile(Range)>& read) const {
  if (is_uniform()) {
    Tile values = read(tile);
    values.conservativeResize(rows, tile.size());
    return values;
  }
  const Indices& cells = shape_.space->voxels;
  const Indices& own_cells = members_[subject].space->voxels;
  const Range own{std::ranges::lower_bound(own_cells, cells[tile.begin]) - own_cells.begin(),
                  std::ranges::upper_bound(own_cells, cells[tile.end - 1]) - own_cells.begin()};
  Tile values = Tile::Constant(rows, tile.size(), missing);
  for (const Range own_tile : members_[subject].tiles) {
    const Range from = own_tile.overlap(own);
    if (from.empty()) continue;
    Indices to = places(subject, from);
    for (Index& voxel : to) voxel -= tile.begin;
    values(Eigen::all, to) = read(own_tile).middleCols(from.begin - own_tile.begin, from.size());
  }
  return values;
}

Indices commonest(const Indices& numbers) {
  std::vector<Indices> having(std::ranges::max(numbers) + 1);
  for (Index subject = 0; subject < std::ssize(numbers); ++subject)
    having[numbers[subject]].push_back(subject);
  return *std::ranges::max_element(having, {}, &Indices::size);
}

}  // namespace gyrus::analysis
