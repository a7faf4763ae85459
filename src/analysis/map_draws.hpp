#pragma once

#include "gyrus/stats/clusters.hpp"
#include "map_tests.hpp"

// The draws of whole maps: their clusters and TFCE, and each voxel's null distribution.
namespace gyrus::analysis {

/// Refuses maps that cannot have what is asked for.
void check_whole_maps(const Null& null, const config::Settings& settings);

void add_whole_map_stages(engine::Job& job, const SharedTests& tests);

/// Of each voxel something that grows with the evidence, whose largest size is known in each draw.
struct Measure {
  std::string name;  ///< "extent", "mass" or "tfce"; empty for the statistic itself
  Eigen::ArrayXf observed;
  Eigen::ArrayXf maxima;
};

std::vector<std::string> measure_names(const config::Inference& wanted);

struct Landscape {
  std::vector<Measure> measures;  ///< as they are named there
  Eigen::ArrayXf heights;
  float threshold = NAN;
  stats::Clusters clusters;
};

Landscape read_landscape(const MapTests& tests, engine::Records& records, const MapTest& test,
                         const stats::Tally& tally);

/// What that holds, and `write_distribution`.
double landscape_bytes(const config::Inference& wanted, const MapTest& test);

void write_distribution(const MapTests& tests, engine::Records& records,
                        const engine::Output& output, const MapTest& test);

}  // namespace gyrus::analysis
