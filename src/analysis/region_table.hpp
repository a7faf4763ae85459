#pragma once

#include "atlas.hpp"
#include "group_plan.hpp"
#include "gyrus/engine/job.hpp"

// Figures per region, for subjects and between them, as datasets and as the rows of one table.
namespace gyrus::analysis {

/// Each has a value per region, and is NaN where it does not apply.
struct RegionValues {
  enum Column { voxels, subjects, value, low, high, p, p_fwer, q, columns };

  explicit RegionValues(Index regions) : all(Eigen::ArrayXXd::Constant(regions, columns, NAN)) {}

  auto operator[](Column column) { return all.col(column); }
  auto operator[](Column column) const { return all.col(column); }
  void set_test(const stats::PValues& found);

  Eigen::ArrayXXd all;
};

/// The mean of each region's voxels that have a value, and their count.
RegionValues region_means(const Atlas::Voxels& regions, std::span<const float> map);

class RegionTable {
 public:
  using Read = std::function<RegionValues(engine::Records&)>;

  /// One measure of one map. Its datasets lie in the group `regions` beside that map.
  struct Rows {
    std::string subject;  ///< or "group"
    std::string map;
    std::string measure;
    Read read;
    bool has_interval = false;
    bool has_test = false;
  };

  /// The regions' labels and names go to the group `place` of results.h5.
  RegionTable(const Atlas& atlas, std::string place, std::uint64_t seed);

  void add(Rows rows) { rows_.push_back(std::move(rows)); }
  /// Some subjects' rows of the same measure, and if they are several, their mean with its
  /// interval.
  void add_with_mean(const std::vector<Rows>& subjects);
  /// `maps` holds each subject's values for each map of the plan, whose paths get `prefix`.
  void add_tests(const GroupPlan& plan, const std::vector<std::vector<Read>>& maps,
                 const std::string& prefix = "");

  /// Adds what a job has yet to say of those tests.
  void add_notes(engine::Job& job) const;
  /// It writes NAME.tsv, and reads only records that exist when its units run.
  [[nodiscard]] engine::Publication publication(const std::string& name) const;

 private:
  Indices labels_;
  std::vector<std::string> names_;
  std::string place_;
  std::uint64_t seed_;
  std::vector<Rows> rows_;
  std::vector<std::string> notes_;
  Index most_subjects_ = 1;
};

}  // namespace gyrus::analysis
