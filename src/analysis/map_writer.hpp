#pragma once

#include <string>

#include "gyrus/core/matrix.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/stats/p_values.hpp"
#include "subjects.hpp"

// How any analysis lays out and writes one map with its test.
namespace gyrus::analysis {

/// Where one map of one subject, or of the group, goes.
class MapPlace {
 public:
  /// `map` is a path such as "unique/social". `shape` gives the voxels and, but for the group, the
  /// id.
  MapPlace(const Subject& shape, bool is_group, const std::string& map);

  [[nodiscard]] std::string path(const std::string& measure) const {
    return group_ + "/" + measure;
  }

  [[nodiscard]] io::MapEntry entry(const std::string& measure,
                                   io::MapEntry::Use use = io::MapEntry::Use::written) const;

  void declare(io::Layout& layout, const std::string& measure) const;
  void declare_test(io::Layout& layout, Index draws) const;

  /// To results.h5 and, where the voxels have a geometry, as an image.
  void write(const engine::Output& output, const std::string& measure,
             const Eigen::ArrayXf& values) const;
  /// Also writes the image of `effect` where it passes the family-wise test and, unless that
  /// is two-sided, is positive.
  void write_test(const engine::Output& output, const stats::Tally& tally, const stats::PValues& p,
                  const std::string& effect_name, const Eigen::ArrayXf& effect) const;

  // For what follows from a test, and so has no summaries by region.
  void write_p(const engine::Output& output, const std::string& measure, const Array& p) const;
  void write_detail(const engine::Output& output, const std::string& measure,
                    const Eigen::ArrayXf& values) const;
  /// As an image only.
  void write_significant(const engine::Output& output, const std::string& measure, const Array& p,
                         const Eigen::ArrayXf& effect, bool two_sided) const;

 private:
  void write_image(const engine::Output& output, const std::string& measure,
                   const Eigen::ArrayXf& values, float outside) const;

  const Subject& shape_;
  std::string group_;
  std::string subject_;  ///< or "group"
  std::string map_;
};

/// What Output::on_map knows a map by.
std::string name_of(const io::MapEntry& entry);
void show_map(const engine::Output& output, const io::MapEntry& entry,
              const Eigen::ArrayXf& values);

/// Of writing one map, in the units of Unit::cost.
struct MapCost {
  explicit MapCost(const Subject& shape);

  double cost;
  double bytes;
};

/// Over the voxels that are not NaN.
double mean_of_numbers(const Eigen::ArrayXf& values);

/// The level at which thresholded images and the summary count a voxel.
inline constexpr double significance = 0.05;

/// The voxels that pass the family-wise test; NaN for a map without p.
struct Passing {
  Passing() = default;
  explicit Passing(const stats::PValues& p);

  double voxels = NAN;
  double least_p = NAN;
};

/// Writes a contiguous matrix or vector of the dataset's type.
template <typename Values>
void write_region(const engine::Output& output, const std::string& path,
                  const std::vector<Range>& region, const Values& values) {
  output.results.write<typename Values::Scalar>(
      path, region, {values.data(), static_cast<std::size_t>(values.size())});
}

}  // namespace gyrus::analysis
