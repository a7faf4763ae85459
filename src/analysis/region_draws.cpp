#include "region_draws.hpp"

#include "gyrus/stats/region_test.hpp"
#include "publications.hpp"

namespace gyrus::analysis {
namespace {

using engine::Records;
using Column = RegionValues::Column;

/// Only for the regions that a map's voxels reach, so every test of that map has the same ones.
struct Finding {
  Index label;
  double voxels, mean, p, p_fwer;
};

using Findings = std::vector<Finding>;

bool has_atlas(const MapTest& test, const config::Regions& wanted) {
  return !test.is_group || wanted.is_shared();
}

std::string kind_of(const MapTests& tests) {
  return tests.null().name + " regions";
}

engine::Address address_of(const MapTest& test) {
  return {.subject = test.key.subject, .part = test.key.part, .draws = {0, test.draws}};
}

Findings test_regions(compute::Device& device, const StatisticSource& source, const MapTest& test,
                      const Indices& labels, const Atlas::Voxels& regions) {
  Indices region_of(test.shape->voxels, -1);
  Findings findings;
  for (std::size_t region = 0; region < regions.size(); ++region) {
    if (regions[region].empty()) continue;
    for (const Index voxel : regions[region]) region_of[voxel] = std::ssize(findings);
    findings.push_back({labels[region], 0, NAN, NAN, NAN});
  }
  if (!test.possible) return findings;
  stats::RegionTest sums(std::ssize(findings), test.draws);
  for (const Range tile : test.shape->tiles) {
    const auto own = std::span(region_of).subspan(tile.begin, tile.size());
    if (std::ranges::max(own) >= 0) sums.add(device, *source(test, tile), own);
  }
  const Array means = sums.observed();
  const stats::PValues p = sums.p_values(test.scale.two_sided);
  for (Index i = 0; Finding & finding : findings) {
    finding = {finding.label, sums.voxels()[i], means[i], p.uncorrected[i], p.family_wise[i]};
    ++i;
  }
  return findings;
}

stats::PValues p_of(const Findings& findings) {
  stats::PValues p{Array(findings.size()), Array(findings.size())};
  std::ranges::transform(findings, p.uncorrected.begin(), &Finding::p);
  std::ranges::transform(findings, p.family_wise.begin(), &Finding::p_fwer);
  return p;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as tests rest on others
Findings read_findings(Records& records, const MapTests& tests, TestKey key) {
  const MapTest& test = tests.at(key);
  Findings findings = records.get<Finding>(kind_of(tests), address_of(test));
  stats::PValues p = p_of(findings);
  if (const auto& other = test.presupposes)
    p = stats::both_hold(p_of(read_findings(records, *other->tests, other->key)), p);
  if (const auto& other = test.confirmed_by)
    p = stats::both_hold(p, p_of(read_findings(records, *other->tests, other->key)));
  for (Index i = 0; Finding & finding : findings) {
    finding.p = p.uncorrected[i];
    finding.p_fwer = p.family_wise[i++];
  }
  return findings;
}

}  // namespace

// A unit is a whole map, as sums by draw, region and tile would outweigh all other records.
void add_region_stage(engine::Job& job, const SharedTests& tests, const config::Regions& wanted) {
  engine::Stage stage{.name = kind_of(*tests), .uses_device = true};
  std::vector<Subject> shapes;
  std::map<const Subject*, Index> numbers;
  for (const MapTest& test : tests->null().tests) {
    if (has_atlas(test, wanted) && numbers.emplace(test.shape, shapes.size()).second)
      shapes.push_back(
          {.id = test.shape->id, .voxels = test.shape->voxels, .space = test.shape->space});
  }
  if (shapes.empty()) return;
  const auto atlas = std::make_shared<const Atlas>(read_atlas(wanted.atlas, std::nullopt, shapes));
  atlas->add_to(job);
  for (const MapTest& test : tests->null().tests) {
    if (!has_atlas(test, wanted)) continue;
    const auto voxels = static_cast<double>(test.shape->voxels);
    const auto draws = static_cast<double>(test.possible ? test.draws : 0);
    stage.units.push_back(
        {address_of(test),
         test.cost.setup + voxels * (test.cost.per_voxel + draws * (test.cost.per_draw + 30))});
    stage.bytes = std::max(stage.bytes, test.cost.bytes + 40 * voxels +
                                            8 * draws * static_cast<double>(atlas->count() + 4));
  }
  stage.start = [tests, atlas, numbers](Records& records) {
    return [&, tests, atlas, numbers,
            source = tests->null().start(records)](const engine::Unit& unit) {
      const MapTest& test = tests->at({unit.address.subject, unit.address.part});
      records.put(kind_of(*tests), unit.address,
                  test_regions(*tests->null().device, source, test, atlas->labels,
                               *atlas->voxels[numbers.at(test.shape)]));
    };
  };
  job.stages.push_back(std::move(stage));
}

io::MapEntry tested_entry(const MapTest& test) {
  return test.place().entry("statistic", io::MapEntry::Use::tested);
}

void put_region_test(Records& records, const MapTests& tests, TestKey key,
                     const config::Regions& wanted) {
  const MapTest& test = tests.at(key);
  if (!has_atlas(test, wanted)) return;
  records.put("test of " + name_of(tested_entry(test)), {}, read_findings(records, tests, key));
}

void add_region_tests(engine::Job& job, const config::Settings& settings, Null null) {
  const auto tests = std::make_shared<const MapTests>(settings, std::move(null));
  add_region_stage(job, tests, *settings.regions);
  engine::Publication publication;
  for (const MapTest& test : tests->null().tests) {
    publication.layout.maps.push_back(tested_entry(test));
    publication.units.push_back({address_of(test), 1e6});
  }
  publication.start = [tests, wanted = settings.regions](Records& records, const engine::Output&) {
    return [&records, tests, wanted](const engine::Unit& unit) {
      put_region_test(records, *tests, {unit.address.subject, unit.address.part}, *wanted);
    };
  };
  append(job.publication, std::move(publication));
}

RegionValues read_region_test(Records& records, const io::MapEntry& entry, const Indices& labels) {
  RegionValues values(std::ssize(labels));
  values[Column::voxels] = 0;
  stats::PValues p{values[Column::p], values[Column::p_fwer]};
  for (const Finding& finding : records.get<Finding>("test of " + name_of(entry), {})) {
    const Index region = std::ranges::lower_bound(labels, finding.label) - labels.begin();
    values[Column::voxels][region] = finding.voxels;
    values[Column::value][region] = finding.mean;
    p.uncorrected[region] = finding.p;
    p.family_wise[region] = finding.p_fwer;
  }
  values.set_test(p);
  return values;
}

}  // namespace gyrus::analysis
