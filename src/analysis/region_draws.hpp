#pragma once

#include "gyrus/config/regions.hpp"
#include "map_tests.hpp"
#include "region_table.hpp"

// The test of each region of a tested map, against that map's own draws.
namespace gyrus::analysis {

void add_region_stage(engine::Job& job, const SharedTests& tests, const config::Regions& wanted);

io::MapEntry tested_entry(const MapTest& test);

/// As the map is written: joins its regions' p with those of the other tests that must reject.
void put_region_test(engine::Records& records, const MapTests& tests, TestKey key,
                     const config::Regions& wanted);

/// All of the above, for a null whose maps an analysis tests and writes by itself.
void add_region_tests(engine::Job& job, const config::Settings& settings, Null null);

/// What put_region_test put, for regions with these labels.
RegionValues read_region_test(engine::Records& records, const io::MapEntry& entry,
                              const Indices& labels);

}  // namespace gyrus::analysis
