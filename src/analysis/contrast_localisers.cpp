#include "contrast_localisers.hpp"

#include <fmt/format.h>

#include "contrast_fits.hpp"
#include "gyrus/core/error.hpp"
#include "publications.hpp"
#include "region_table.hpp"

namespace gyrus::analysis::contrast {
namespace {

using engine::Records;
using Column = RegionValues::Column;

struct Localiser {
  SharedStudy study;
  Index number;
  Atlas parcels;

  [[nodiscard]] const config::FunctionalRegions& wanted() const {
    return study->wanted().regions[number];
  }
  [[nodiscard]] std::string path() const { return "localiser/" + wanted().name; }
  [[nodiscard]] bool lists(Index run) const { return std::ranges::count(wanted().runs, run) > 0; }

  /// The runs that define the regions in which `measured` is read; -1 leaves none out.
  [[nodiscard]] Indices defining(Index subject, Index measured) const {
    Indices runs = study->designs[subject].runs_of[wanted().contrast];
    std::erase_if(runs, [&](Index run) {
      return run == measured || (!wanted().runs.empty() && !lists(run));
    });
    return runs;
  }
  [[nodiscard]] Indices measured(Index subject) const {
    Indices runs = indices_in({0, std::ssize(study->subjects[subject].runs)});
    std::erase_if(runs, [&](Index run) { return lists(run) || defining(subject, run).empty(); });
    return runs;
  }
};

using SharedLocalisers = std::shared_ptr<const std::vector<Localiser>>;

Atlas parcels_of(const Study& study, const config::FunctionalRegions& wanted) {
  if (wanted.parcels) return read_atlas(*wanted.parcels, wanted.names, study.subjects);
  Atlas whole{{1}, {"mask"}};
  for (const Subject& subject : study.subjects) {
    const bool same =
        !whole.voxels.empty() && std::ssize(whole.voxels.back()->front()) == subject.voxels;
    whole.voxels.push_back(
        same ? whole.voxels.back()
             : std::make_shared<Atlas::Voxels>(1, indices_in({0, subject.voxels})));
  }
  return whole;
}

/// A region keeps its best voxel whatever the limits. If empty folds were left out of the mean, a
/// run's weight would depend on its own value, by way of the folds that it helps to define.
Indices best_of(Indices parcel, const Eigen::ArrayXf& t, double freedom,
                const config::FunctionalRegions& wanted) {
  std::erase_if(parcel, [&](Index voxel) { return !std::isfinite(t[voxel]); });
  if (parcel.empty()) return parcel;
  Index count = std::min(std::ssize(parcel), wanted.voxels.value_or(std::ssize(parcel)));
  if (wanted.top)
    count = std::min(count, std::lround(*wanted.top * static_cast<double>(parcel.size())));
  if (const auto threshold = wanted.threshold) {
    count = std::min(count, std::ranges::count_if(parcel, [&](Index voxel) {
                       return stats::z_of_t(t[voxel], freedom) >= *threshold;
                     }));
  }
  count = std::max<Index>(1, count);
  std::ranges::nth_element(parcel, parcel.begin() + count - 1, {},
                           [&](Index voxel) { return std::pair(-t[voxel], voxel); });
  parcel.resize(count);
  std::ranges::sort(parcel);
  return parcel;
}

/// `alone` holds the defining contrast of each run.
Atlas::Voxels define(const Localiser& localiser, Index subject, const Indices& runs,
                     const std::map<Index, Estimate>& alone) {
  const Index voxels = localiser.study->subjects[subject].voxels;
  Estimate sum{Eigen::ArrayXf::Zero(voxels), Eigen::ArrayXf::Zero(voxels)};
  double freedom = 0;
  for (const Index run : runs) {
    sum.effect += alone.at(run).effect;
    sum.variance += alone.at(run).variance;
    freedom += static_cast<double>(localiser.study->designs[subject].freedoms[run]);
  }
  const Eigen::ArrayXf t = sum.t();
  Atlas::Voxels regions;
  for (const Indices& parcel : *localiser.parcels.voxels[subject])
    regions.push_back(best_of(parcel, t, freedom, localiser.wanted()));
  return regions;
}

/// Puts the map of the regions from all defining runs, and each sum's mean over the measured runs.
void localise(const Localiser& localiser, Records& records, const engine::Address& at) {
  const Study& study = *localiser.study;
  const Index parcels = localiser.parcels.count();
  std::map<Index, Estimate> alone;
  const Indices all = localiser.defining(at.subject, -1);
  for (const Index run : all)
    alone[run] = read_run_estimate(study, records, at.subject, run, localiser.wanted().contrast);

  Eigen::ArrayXf labels = Eigen::ArrayXf::Zero(study.subjects[at.subject].voxels);
  for (Index parcel = 0; const Indices& region : define(localiser, at.subject, all, alone))
    labels(region) = static_cast<float>(localiser.parcels.labels[parcel++]);
  records.put("localiser map", at, labels);

  Eigen::ArrayXXd totals = Eigen::ArrayXXd::Zero(2 * parcels, study.sums.cols());
  Array counts = Array::Zero(study.sums.cols());
  for (const Index run : localiser.measured(at.subject)) {
    const Atlas::Voxels regions =
        define(localiser, at.subject, localiser.defining(at.subject, run), alone);
    for (Index sum = 0; sum < counts.size(); ++sum) {
      if (!std::ranges::binary_search(study.designs[at.subject].runs_of[sum], run)) continue;
      const Eigen::ArrayXf effect = read_run_estimate(study, records, at.subject, run, sum).effect;
      const RegionValues means =
          region_means(regions, {effect.data(), effect.data() + effect.size()});
      totals.col(sum).head(parcels) += means[Column::value];
      totals.col(sum).tail(parcels) += means[Column::voxels];
      ++counts[sum];
    }
  }
  records.put("localiser means", at, Eigen::ArrayXXd(totals.rowwise() / counts.transpose()));
}

engine::Stage localise_stage(const SharedLocalisers& localisers) {
  engine::Stage stage{.name = "localise"};
  for (const Localiser& localiser : *localisers) {
    for (Index number = 0; const Subject& subject : localiser.study->subjects) {
      const auto runs = static_cast<double>(subject.runs.size());
      const auto sums = static_cast<double>(localiser.study->sums.cols());
      const auto voxels = static_cast<double>(subject.voxels);
      stage.units.push_back({{.subject = number++, .part = localiser.number},
                             1e7 + runs * voxels * (2000 + 50 * runs + 200 * sums)});
      stage.bytes = std::max(stage.bytes, voxels * (8 * runs + 60));
    }
  }
  stage.start = [localisers](Records& records) {
    return [&, localisers](const engine::Unit& unit) {
      localise((*localisers)[unit.address.part], records, unit.address);
    };
  };
  return stage;
}

engine::Publication maps_of(const Localiser& localiser) {
  const SharedStudy& study = localiser.study;
  engine::Publication result;
  for (Index number = 0; const Subject& subject : study->subjects) {
    MapPlace(subject, false, localiser.path()).declare(result.layout, "label");
    result.units.push_back(
        {{.subject = number++, .part = localiser.number}, MapCost(subject).cost});
    result.bytes = std::max(result.bytes, MapCost(subject).bytes);
  }
  result.start = [study, path = localiser.path()](Records& records, const engine::Output& output) {
    return [&, study, path](const engine::Unit& unit) {
      const Subject& subject = study->subjects[unit.address.subject];
      Eigen::ArrayXf labels(subject.voxels);
      records.read("localiser map", unit.address, labels);
      MapPlace(subject, false, path).write(output, "label", labels);
    };
  };
  return result;
}

RegionTable table_of(const Localiser& localiser) {
  const Study& study = *localiser.study;
  const Index parcels = localiser.parcels.count();
  RegionTable table(localiser.parcels, "/" + localiser.path(), study.settings.seed);
  std::vector<std::string> names;
  std::vector<std::vector<RegionTable::Read>> reads(study.sums.cols());
  for (Index sum = 0; sum < study.sums.cols(); ++sum) {
    names.push_back(study.name_of(sum));
    std::vector<RegionTable::Rows> rows;
    for (Index subject = 0; subject < std::ssize(study.subjects); ++subject) {
      const engine::Address at{.subject = subject, .part = localiser.number};
      reads[sum].emplace_back([at, sum, parcels](Records& records) {
        RegionValues values(parcels);
        records.read("localiser means", at, values[Column::value], 2 * sum * parcels);
        records.read("localiser means", at, values[Column::voxels], (2 * sum + 1) * parcels);
        return values;
      });
      rows.push_back({study.subjects[subject].id, localiser.path() + "/" + names.back(), "effect",
                      reads[sum].back()});
    }
    table.add_with_mean(rows);
  }
  if (study.subjects.size() > 1) {
    table.add_tests(GroupPlan(study.settings, study.settings.data.subjects, names, true), reads,
                    localiser.path() + "/");
  }
  return table;
}

std::string describe(const Localiser& localiser) {
  const Study& study = *localiser.study;
  const config::FunctionalRegions& wanted = localiser.wanted();
  std::vector<std::string> without;
  Index most_runs = 0;
  for (Index number = 0; const Subject& subject : study.subjects) {
    if (localiser.measured(number++).empty()) without.push_back(subject.id);
    most_runs = std::max(most_runs, std::ssize(subject.runs));
  }
  if (!wanted.runs.empty() && std::ranges::max(wanted.runs) >= most_runs) {
    refuse("{}: localiser {} names run {}, but there are {} runs", study.settings.file.string(),
           wanted.name, std::ranges::max(wanted.runs) + 1, most_runs);
  }
  const std::string need = fmt::format("a run that can estimate {}, and another to measure in",
                                       study.name_of(wanted.contrast));
  if (without.size() == study.subjects.size())
    refuse("{}: localiser {} needs {}", study.settings.file.string(), wanted.name, need);
  return fmt::format("{}: {} parcel{}, {}{}", localiser.path(), localiser.parcels.count(),
                     localiser.parcels.count() > 1 ? "s" : "",
                     wanted.runs.empty() ? "leaving out each run in turn"
                                         : "measured in the runs that are not listed",
                     without.empty() ? ""
                                     : fmt::format("; no values for subjects who lack {}: {}", need,
                                                   fmt::join(without, ", ")));
}

}  // namespace

void add_localisers(engine::Job& job, const SharedStudy& study) {
  const auto localisers = std::make_shared<std::vector<Localiser>>();
  for (const config::FunctionalRegions& wanted : study->wanted().regions) {
    localisers->push_back({study, std::ssize(*localisers), parcels_of(*study, wanted)});
    const Localiser& localiser = localisers->back();
    job.notes.push_back(describe(localiser));
    localiser.parcels.add_to(job);
    append(job.publication, maps_of(localiser));
    const RegionTable table = table_of(localiser);
    table.add_notes(job);
    append(job.publication, table.publication("localisers"));
  }
  job.stages.push_back(localise_stage(localisers));
}

}  // namespace gyrus::analysis::contrast
