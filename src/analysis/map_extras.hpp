#pragma once

#include "map_draws.hpp"

// The p-values that config::Inference asks for, and how they are published. All of this is for
// tests whose `wanted()` is set.
namespace gyrus::analysis {

/// Follows the stage that tallies the tests.
void add_extra_stages(engine::Job& job, const SharedTests& tests);

/// Those of Verdict::extras.
std::vector<std::string> extra_names(const config::Inference& wanted);

/// Of the test itself. A correction across maps shares its level among `family` maps, or among the
/// test's own family if that is larger.
std::map<std::string, Array> read_extras(const MapTests& tests, engine::Records& records,
                                         const MapTest& test, const stats::Tally& tally,
                                         Index family);

/// Adds datasets and bytes, and returns the cost of `write_extras`.
double declare_extras(const MapTests& tests, engine::Publication& publication, const MapTest& test);
void write_extras(const MapTests& tests, engine::Records& records, const engine::Output& output,
                  const MapTest& test, const Verdict& verdict, const std::string& effect_name,
                  const Eigen::ArrayXf& effect);
void summarise_extras(const MapTests& tests, engine::Summary& summary, engine::Records& records,
                      const MapTest& test);

}  // namespace gyrus::analysis
