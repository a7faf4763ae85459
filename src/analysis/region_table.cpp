#include "region_table.hpp"

#include <fmt/core.h>

#include "gyrus/stats/bootstrap.hpp"
#include "map_writer.hpp"

namespace gyrus::analysis {
namespace {

using engine::Records;
using Column = RegionValues::Column;
using Read = RegionTable::Read;
using Rows = RegionTable::Rows;

constexpr Index resamples = 1999;
constexpr std::array column_names{"voxels", "subjects", "value", "low", "high", "p", "p_fwer", "q"};

/// Subjects x regions.
Matrix stacked(Records& records, const std::vector<Read>& subjects, Column column) {
  Matrix values;
  for (Index row = 0; const Read& read : subjects) {
    const RegionValues own = read(records);
    values.resize(std::ssize(subjects), own.all.rows());
    values.row(row++) = own[column].transpose();
  }
  return values;
}

RegionValues mean_of(const Matrix& values, std::uint64_t seed) {
  const stats::MeanIntervals found = stats::bootstrap_means(values, seed, resamples);
  RegionValues mean(values.cols());
  mean[Column::subjects] = found.counts;
  mean[Column::value] = found.means;
  mean[Column::low] = found.lows;
  mean[Column::high] = found.highs;
  return mean;
}

/// The bootstrap knows no covariates or families.
bool is_plain_mean(const stats::GroupModel& model) {
  return model.tests_mean() && model.nuisance.cols() == 0 &&
         model.family_count() == model.subjects();
}

/// With the measure's own name for the value.
std::vector<std::pair<Column, std::string>> datasets_of(const Rows& rows) {
  const std::string path = fmt::format(
      "{}/{}/regions/{}", rows.subject == "group" ? "/group" : "/subjects/" + rows.subject,
      rows.map, rows.measure);
  std::vector<std::pair<Column, std::string>> datasets{{Column::value, path}};
  for (const Column column : {Column::low, Column::high, Column::p, Column::p_fwer, Column::q}) {
    if (column <= Column::high ? rows.has_interval : rows.has_test)
      datasets.emplace_back(column, fmt::format("{}_{}", path, column_names[column]));
  }
  return datasets;
}

}  // namespace

void RegionValues::set_test(const stats::PValues& found) {
  (*this)[p] = found.uncorrected;
  (*this)[p_fwer] = found.family_wise;
  (*this)[q] = stats::false_discovery_rates(found.uncorrected);
}

RegionValues region_means(const Atlas::Voxels& regions, std::span<const float> map) {
  RegionValues means(std::ssize(regions));
  for (Index region = 0; const Indices& voxels : regions) {
    double sum = 0;
    double count = 0;
    for (const Index voxel : voxels) {
      if (!std::isfinite(map[voxel])) continue;
      sum += map[voxel];
      ++count;
    }
    means[Column::voxels][region] = count;
    means[Column::value][region++] = count > 0 ? sum / count : NAN;
  }
  return means;
}

RegionTable::RegionTable(const Atlas& atlas, std::string place, std::uint64_t seed)
    : labels_(atlas.labels), names_(atlas.names), place_(std::move(place)), seed_(seed) {}

void RegionTable::add_with_mean(const std::vector<Rows>& subjects) {
  std::vector<Read> reads;
  for (const Rows& rows : subjects) {
    add(rows);
    reads.push_back(rows.read);
  }
  if (subjects.size() < 2) return;
  most_subjects_ = std::max(most_subjects_, std::ssize(subjects));
  const auto read = [reads, seed = seed_](Records& records) {
    RegionValues mean = mean_of(stacked(records, reads, Column::value), seed);
    const Eigen::ArrayXXd voxels = stacked(records, reads, Column::voxels);
    mean[Column::voxels] =
        voxels.isNaN().select(0, voxels).colwise().sum().transpose() / mean[Column::subjects];
    return mean;
  };
  add({"group", subjects[0].map, subjects[0].measure, read, true});
}

void RegionTable::add_tests(const GroupPlan& plan, const std::vector<std::vector<Read>>& maps,
                            const std::string& prefix) {
  const auto shared = std::make_shared<const std::vector<std::vector<Read>>>(maps);
  notes_ = plan.notes;
  for (const PlannedTest& planned : plan.tests) {
    if (!planned.test) continue;
    most_subjects_ = std::max(most_subjects_, std::ssize(maps[planned.map]));
    const auto values = [shared, planned](Records& records) {
      return planned.values([&](Index map) -> Tile {
        return stacked(records, (*shared)[map], Column::value).cast<float>();
      });
    };
    const bool has_interval = is_plain_mean(planned.test->model());
    const auto effect = [values, has_interval, test = planned.test,
                         seed = seed_](Records& records) {
      const Tile given = values(records);
      if (has_interval) return mean_of(given.cast<double>(), seed);
      const stats::GroupEstimate estimate = test->estimate(given);
      RegionValues found(given.cols());
      found[Column::subjects] = estimate.subjects.cast<double>();
      found[Column::value] = estimate.effect.cast<double>();
      return found;
    };
    const auto t = [values, test = planned.test](Records& records) {
      const Tile given = values(records);
      const stats::GroupEstimate estimate = test->estimate(given);
      RegionValues found(given.cols());
      found[Column::subjects] = estimate.subjects.cast<double>();
      found[Column::value] = estimate.t.cast<double>();
      found.set_test(test->test(given));
      return found;
    };
    add({"group", prefix + planned.path, "between_effect", effect, has_interval});
    add({"group", prefix + planned.path, "between_t", t, false, true});
  }
}

void RegionTable::add_notes(engine::Job& job) const {
  for (const std::string& note : notes_) {
    if (std::ranges::count(job.notes, note) == 0) job.notes.push_back(note);
  }
}

engine::Publication RegionTable::publication(const std::string& name) const {
  const auto self = std::make_shared<const RegionTable>(*this);
  const Index regions = std::ssize(labels_);
  const auto cells = static_cast<double>(regions * most_subjects_);
  engine::Publication result{.layout = {{{place_ + "/labels", io::Element::int64, {regions}}},
                                        {{place_ + "/names", names_}}},
                             .bytes = 600 * static_cast<double>(regions * std::ssize(rows_)) +
                                      100 * cells +
                                      8 * static_cast<double>(resamples * most_subjects_)};
  for (Index number = 0; const Rows& rows : rows_) {
    for (const auto& dataset : datasets_of(rows))
      result.layout.datasets.push_back({dataset.second, io::Element::float64, {regions}});
    result.units.push_back({{.part = number++}, 1e7 + (rows.subject == "group" ? 5e4 * cells : 0)});
  }
  result.start = [self, regions](Records& records, const engine::Output& output) {
    return [&, self, regions](const engine::Unit& unit) {
      if (unit.address.part == 0)
        output.results.write<std::int64_t>(self->place_ + "/labels", {{0, regions}}, self->labels_);
      const Rows& rows = self->rows_[unit.address.part];
      const RegionValues values = rows.read(records);
      for (const auto& [column, path] : datasets_of(rows))
        write_region(output, path, {{0, regions}}, values[column]);
      records.put("rows of " + self->place_, unit.address, values.all);
    };
  };
  result.summarise = [self, regions, name](Records& records) {
    engine::Table table{name, {"subject", "map", "measure", "label", "region"}};
    table.header.insert(table.header.end(), column_names.begin(), column_names.end());
    RegionValues values(regions);
    for (Index number = 0; const Rows& rows : self->rows_) {
      records.read("rows of " + self->place_, {.part = number++}, values.all);
      for (Index region = 0; region < regions; ++region) {
        auto& row = table.rows.emplace_back(std::vector{rows.subject, rows.map, rows.measure,
                                                        std::to_string(self->labels_[region]),
                                                        self->names_[region]});
        for (const double value : values.all.row(region))
          row.push_back(std::isnan(value) ? "n/a" : fmt::format("{:.8g}", value));
      }
    }
    engine::Summary summary;
    summary.tables.push_back(std::move(table));
    return summary;
  };
  return result;
}

}  // namespace gyrus::analysis
