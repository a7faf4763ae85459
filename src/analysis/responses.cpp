#include "responses.hpp"

#include <algorithm>
#include <utility>

#include "group_space.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/design/cleaning.hpp"
#include "smoother.hpp"

namespace gyrus::analysis {
namespace {

using design::RawResponses;
using engine::Address;
using engine::Records;
using engine::Stage;
using engine::Unit;

constexpr Index raw_values_at_once = Index{1} << 20;
constexpr Index probe_count = 200;
/// Per value, in the units of Unit::cost.
constexpr double unpack_cost = 900;
constexpr double clean_cost = 350;
constexpr double mean_cost = 120;

std::span<double> span_of(RawResponses& raw) {
  return {raw.data(), static_cast<std::size_t>(raw.size())};
}

std::vector<Range> unpacked_pieces(const Subject& subject, const ResponseFile& file) {
  return split_by_length({0, file.rows.size()}, ceil_div(raw_values_at_once, subject.voxels));
}

Address piece_address(Index subject, Index file, Range rows) {
  return {.subject = subject, .part = file, .draws = rows};
}

/// Stores a file that can only be read from start to end as floats that can be read in any order.
void unpack(Records& records, const Subject& subject, const Address& address, Smoother* smoother) {
  const ResponseFile& file = subject.files[address.part];
  const auto array = io::open_array(file.source);
  RawResponses raw;
  Eigen::Array<double, 1, Eigen::Dynamic> baseline;
  for (const Range rows : unpacked_pieces(subject, file)) {
    raw.resize(rows.size(), subject.voxels);
    array->read(rows, {0, subject.voxels}, span_of(raw));
    if (smoother) smoother->apply(raw);
    // Doubles that floats cannot hold are stored relative to the first sample.
    if (rows.begin == 0) {
      baseline = raw.row(0).unaryExpr(
          [](double x) { return static_cast<float>(x) == x || std::isnan(x) ? 0 : x; });
    }
    records.put("unpacked", piece_address(address.subject, address.part, rows),
                Tile((raw.rowwise() - baseline).cast<float>()));
  }
  records.put("baseline", address, baseline);
}

void read_unpacked(Records& records, const Subject& subject, Index number, Index file, Range voxels,
                   Eigen::Ref<RawResponses> out) {
  Eigen::Array<double, 1, Eigen::Dynamic> baseline(voxels.size());
  records.read("baseline", {.subject = number, .part = file}, baseline, voxels.begin);
  Eigen::Array<float, 1, Eigen::Dynamic> values(voxels.size());
  for (const Range rows : unpacked_pieces(subject, subject.files[file])) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      records.read("unpacked", piece_address(number, file, rows), values,
                   (row - rows.begin) * subject.voxels + voxels.begin);
      out.row(row) = values.cast<double>() + baseline;
    }
  }
}

/// Squares of the responses must stay within single precision.
void check_scale(const Subject& subject, Range tile, const Tile& values, const Array& offsets) {
  constexpr float limit = 1e15F;
  Eigen::RowVectorXf largest = Eigen::RowVectorXf::Zero(values.cols());
  for (const auto& row : values.rowwise()) largest = largest.cwiseMax(row.cwiseAbs());
  for (Index voxel = 0; voxel < tile.size(); ++voxel) {
    if (std::isnan(offsets[voxel]) || (largest[voxel] < limit && largest[voxel] > 1 / limit))
      continue;
    refuse(
        "{}: voxel {} varies by {:.1g}, outside {:g} to {:g}; rescale the responses, or set "
        "preprocess.standardize = true",
        subject.files[0].source.file.string(), tile.begin + voxel, largest[voxel], 1 / limit,
        limit);
  }
}

void clean(Records& records, const Subject& subject, const Address& address,
           const ResponseNeeds& needs, RawResponses& raw) {
  const auto* recipe = needs.recipes.empty() ? nullptr : &needs.recipes[address.subject];
  std::vector<std::unique_ptr<io::ArrayFile>> arrays;
  arrays.reserve(subject.files.size());
  for (const ResponseFile& file : subject.files) {
    arrays.push_back(file.sequential ? nullptr : io::open_array(file.source));
  }
  const Range tile = address.voxels;
  Tile values(recipe ? std::ssize(recipe->windows) : subject.samples(),
              round_up(tile.size(), compute::voxel_multiple));
  values.rightCols(values.cols() - tile.size()).setZero();
  Array offsets(tile.size());
  for (const Range voxels :
       split_by_length(tile, ceil_div(raw_values_at_once, subject.samples()))) {
    raw.resize(subject.samples(), voxels.size());
    for (Index i = 0; i < std::ssize(arrays); ++i) {
      const Range rows = subject.files[i].rows;
      if (arrays[i]) {
        arrays[i]->read({0, rows.size()}, voxels,
                        span_of(raw).subspan(rows.begin * raw.cols(), rows.size() * raw.cols()));
      } else {
        read_unpacked(records, subject, address.subject, i, voxels,
                      raw.middleRows(rows.begin, rows.size()));
      }
    }
    if (subject.cleaner) subject.cleaner->apply(raw);
    const Index at = voxels.begin - tile.begin;
    auto out = values.middleCols(at, voxels.size());
    offsets.segment(at, voxels.size()) =
        recipe ? design::make_patterns(raw, *recipe, out, subject.censored())
               : design::clean_responses(raw, subject.runs, needs.standardize, out,
                                         subject.censored());
  }
  if (!needs.standardize) check_scale(subject, tile, values, offsets);
  put_tile(records, address, values, offsets, subject.voxels);
}

/// That any one subject has.
Index most_analysed_voxels(Records& records, const std::vector<Subject>& subjects) {
  Index most = 1;
  for (Index subject = 0; subject < std::ssize(subjects); ++subject) {
    Index count = 0;
    for (const Range tile : subjects[subject].tiles)
      count += read_offsets(records, subject, tile).isFinite().count();
    most = std::max(most, count);
  }
  return most;
}

Index count_rows(Records& records, Index subject, Range tile) {
  return records.count<float>("responses", {.subject = subject, .voxels = tile}) /
         round_up(tile.size(), compute::voxel_multiple);
}

/// Each voxel over the subjects that have it.
void average(Records& records, const std::vector<Subject>& subjects, const Indices& averaged,
             const GroupSpace& space, const Address& address, Index voxels) {
  const Range tile = address.voxels;
  const Index rows =
      count_rows(records, averaged.front(), subjects[averaged.front()].tiles.front());
  Tile sum = Tile::Zero(rows, tile.size());
  Eigen::ArrayXf counts = Eigen::ArrayXf::Zero(tile.size());
  for (const Index subject : averaged) {
    const auto responses = [&](Range own) { return read_responses(records, subject, own); };
    const auto analysed = [&](Range own) -> Tile {
      return read_offsets(records, subject, own).isFinite().cast<float>().transpose();
    };
    sum += space.gather(subject, tile, rows, 0, responses);
    counts += space.gather(subject, tile, 1, 0, analysed).row(0).transpose().array();
  }
  sum.array().rowwise() /= counts.max(1).transpose();
  const Array offsets = (counts > 0).select(Array::Zero(tile.size()), NAN);
  put_tile(records, address, compute::padded(sum), offsets, voxels);
}

Stage averaging_stage(const std::vector<Subject>& subjects, const Indices& averaged) {
  if (averaged.empty()) return {.name = "average"};
  const auto space = std::make_shared<const GroupSpace>(subjects, averaged.front());
  Stage stage{.name = "average", .bytes = 3 * tile_bytes(space->shape())};
  for (const Range tile : space->shape().tiles) {
    const Index values = space->shape().samples() * tile.size() * std::ssize(averaged);
    stage.units.push_back({.address = {.subject = std::ssize(subjects), .voxels = tile},
                           .cost = mean_cost * static_cast<double>(values)});
  }
  stage.start = [&subjects, averaged, space](Records& records) {
    return
        [&, averaged, space, voxels = most_analysed_voxels(records, subjects)](const Unit& unit) {
          average(records, subjects, averaged, *space, unit.address, voxels);
        };
  };
  return stage;
}

}  // namespace

void put_tile(Records& records, const Address& address, const Tile& tile, const Array& offsets,
              Index all_voxels) {
  const Indices usable = analysed_voxels(offsets);
  const Index count =
      std::min(std::ssize(usable), ceil_div(std::ssize(usable) * probe_count, all_voxels));
  Eigen::MatrixXf probes(tile.rows(), count);
  for (Index i = 0; i < count; ++i)
    probes.col(i) = tile.col(usable[i * std::ssize(usable) / count]);
  records.put("responses", address, tile);
  records.put("offsets", address, offsets);
  records.put("probes", address, probes);
}

bool belongs_to_tile(std::string_view kind) {
  return kind == "responses" || kind == "offsets" || kind == "probes";
}

Indices analysed_voxels(const Array& offsets) {
  Indices voxels = indices_in({0, offsets.size()});
  std::erase_if(voxels, [&](Index voxel) { return std::isnan(offsets[voxel]); });
  return voxels;
}

Tile packed(Tile responses, const Indices& voxels) {
  const Index count = std::ssize(voxels);
  if (count > 0 && voxels.back() == count - 1 && responses.cols() - count < compute::voxel_multiple)
    return responses;
  Tile some =
      Tile::Zero(responses.rows(), round_up(std::max<Index>(count, 1), compute::voxel_multiple));
  for (Index row = 0; row < some.rows(); ++row) {
    for (Index i = 0; i < count; ++i) some(row, i) = responses(row, voxels[i]);
  }
  return some;
}

double tile_bytes(const Subject& subject) {
  return 4 * static_cast<double>(subject.samples() *
                                 round_up(subject.tiles.front().size(), compute::voxel_multiple));
}

std::vector<Stage> response_stages(const std::vector<Subject>& subjects,
                                   const ResponseNeeds& needs) {
  Stage unpacking{.name = "unpack", .checks_input = true, .prepares = true};
  Stage cleaning{.name = "clean", .prepares = true};
  for (Index number = 0; number < std::ssize(subjects); ++number) {
    const Subject& subject = subjects[number];
    const Smoother::Needs smoothing =
        subject.smoothing ? Smoother::needs(*subject.space, *subject.smoothing) : Smoother::Needs();
    for (Index file = 0; file < std::ssize(subject.files); ++file) {
      if (!subject.files[file].sequential) continue;
      const auto values = static_cast<double>(subject.files[file].rows.size() * subject.voxels);
      const Index held =
          32 * (raw_values_at_once + subject.voxels) + subject.files[file].cache_bytes;
      unpacking.bytes = std::max(unpacking.bytes, static_cast<double>(held) + smoothing.bytes);
      unpacking.units.push_back(
          {.address = {.subject = number, .part = file},
           .cost = (unpack_cost + smoothing.cost_per_sample / static_cast<double>(subject.voxels)) *
                   values,
           .strands = subject.strands});
    }
    const double regression =
        subject.cleaner ? 100 + 8 * static_cast<double>(subject.cleaner->widest_basis()) : 0;
    for (const Range tile : subject.tiles) {
      const auto values = static_cast<double>(subject.samples() * tile.size());
      cleaning.units.push_back({.address = {.subject = number, .voxels = tile},
                                .cost = (clean_cost + regression) * values,
                                .strands = needs.probes || !needs.recipes.empty()
                                               ? subject.strands
                                               : subject.strand_of(tile)});
    }

    cleaning.bytes = std::max(cleaning.bytes, tile_bytes(subject) + 20.0 * raw_values_at_once);
  }

  unpacking.start = [&subjects](Records& records) {
    return [&, smoothers = engine::Latest<const io::Space*, Smoother>()](const Unit& unit) mutable {
      const Subject& subject = subjects[unit.address.subject];
      const auto make = [&] { return Smoother(*subject.space, subject.smoothing.value_or(0)); };
      unpack(records, subject, unit.address,
             subject.smoothing ? &smoothers(subject.space.get(), make) : nullptr);
    };
  };
  cleaning.start = [&subjects, needs](Records& records) {
    return [&, needs, raw = RawResponses()](const Unit& unit) mutable {
      clean(records, subjects[unit.address.subject], unit.address, needs, raw);
    };
  };
  return {unpacking, cleaning, averaging_stage(subjects, needs.averaged)};
}

Tile read_responses(Records& records, Index subject, Range tile) {
  return read_responses(records, subject, tile, {0, count_rows(records, subject, tile)});
}

Tile read_responses(Records& records, Index subject, Range tile, Range rows) {
  Tile values(rows.size(), round_up(tile.size(), compute::voxel_multiple));
  records.read("responses", {.subject = subject, .voxels = tile}, values,
               rows.begin * values.cols());
  return values;
}

Array read_offsets(Records& records, Index subject, Range tile) {
  Array offsets(tile.size());
  records.read("offsets", {.subject = subject, .voxels = tile}, offsets);
  return offsets;
}

Matrix read_probes(Records& records, Index subject, const Subject& shape) {
  std::vector<float> all;
  for (const Range tile : shape.tiles) {
    const auto some = records.get<float>("probes", {.subject = subject, .voxels = tile});
    all.insert(all.end(), some.begin(), some.end());
  }
  return Eigen::Map<Eigen::MatrixXf>(all.data(), shape.samples(), std::ssize(all) / shape.samples())
      .cast<double>();
}

compute::Buffer TileCache::load(const Key& key) {
  const auto& [subject, tile] = key;
  Tile values = read_responses(records_, subject, tile);
  if (columns_ == Columns::analysed)
    values = packed(std::move(values), analysed_voxels(read_offsets(records_, subject, tile)));
  return compute::Buffer::of_floats(device_, std::move(values));
}

compute::Block TileCache::get(Index subject, Range tile) {
  const Key key{subject, tile};
  if (kept_.contains(key)) return kept_[key].block();
  current_ = {};
  current_ = fetched_ && fetched_->first == key ? std::exchange(fetched_, std::nullopt)->second
                                                : load(key);
  // Tiles come round in cycles, in which the first to arrive are as good to keep as any.
  const Index bytes = current_.block().rows * current_.block().columns * Index{sizeof(float)};
  if (kept_bytes_ + bytes <= device_.grain().cache_bytes) {
    kept_bytes_ += bytes;
    kept_[key] = current_;
  }
  return current_.block();
}

void TileCache::fetch_after(Index subject, Range tile, const Subject& shape) {
  const Key next{subject, tile.shifted(tile.size()).overlap({0, shape.voxels})};
  if (device_.grain().cache_bytes == 0 || next.second.empty() || kept_.contains(next)) return;
  try {
    fetched_ = {next, load(next)};
  } catch (const std::exception&) {
    // It may be another shard's. If this rank does need it, get() reports the fault.
    fetched_.reset();
  }
}

}  // namespace gyrus::analysis
