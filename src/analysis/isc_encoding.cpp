#include "isc_encoding.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ceilings.hpp"
#include "gyrus/core/error.hpp"
#include "isc_maps.hpp"
#include "publications.hpp"
#include "responses.hpp"

namespace gyrus::analysis::isc {
namespace {

using engine::Address;
using engine::Records;
using engine::Stage;
using engine::Unit;
using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// The same records, but with the tiles as they were before the mask. Every stage after the mask
/// then finds the voxels outside as it finds constant ones.
class Unmasked final : public Records {
 public:
  explicit Unmasked(Records& records) : records_(records) {}

 private:
  static std::string renamed(std::string_view kind) {
    return fmt::format("{}{}", belongs_to_tile(kind) ? "unmasked " : "", kind);
  }
  void put_bytes(std::string_view kind, const Address& address,
                 std::span<const std::byte> bytes) override {
    records_.put(renamed(kind), address, bytes);
  }
  void read_bytes(std::string_view kind, const Address& address, Index offset,
                  std::span<std::byte> bytes) override {
    records_.read(renamed(kind), address, bytes, offset);
  }
  Index size_of(std::string_view kind, const Address& address) override {
    return records_.count<std::byte>(renamed(kind), address);
  }

  Records& records_;
};

void run_before_mask(Stage& stage, Index strands) {
  stage.prepares = true;
  for (Unit& unit : stage.units) unit.strands = {0, strands};
  stage.start = [start = stage.start](Records& records) -> engine::Worker {
    const auto unmasked = std::make_shared<Unmasked>(records);
    return [unmasked, worker = start(*unmasked)](const Unit& unit) { worker(unit); };
  };
}

Mask select_voxels(const Study& study, const SharedTests& test, Records& records) {
  const config::IscMask& rule = study.wanted().mask;
  const Eigen::ArrayXf r = read_r(study, records, study.group());
  Mask mask = r.cast<double>() >= rule.min_r.value_or(-1);
  if (test) {
    const stats::PValues p = test->read(records, test->null().tests.front().key).p;
    mask = mask && p.uncorrected <= rule.max_p.value_or(1) &&
           p.family_wise <= rule.max_p_fwer.value_or(1) &&
           stats::false_discovery_rates(p.uncorrected) <= rule.max_q.value_or(1);
  }
  if (!mask.any()) {
    refuse(
        "{}: no voxel passes the thresholds of [isc]; the group's largest r is {:.3f}. Ease "
        "them, and choose another --out",
        study.settings.file.string(), r.maxCoeff<Eigen::PropagateNumbers>());
  }
  return mask;
}

Mask read_mask(const Study& study, Records& records) {
  Mask mask(study.subjects.front().voxels);
  records.read("isc mask", {}, mask);
  return mask;
}

Stage selection_stage(const SharedStudy& study, const SharedTests& test) {
  const auto voxels = static_cast<double>(study->subjects.front().voxels);
  return {.name = "select",
          .units = {{.cost = (3000 + 300 * static_cast<double>(study->group())) * voxels}},
          .bytes = 100 * voxels + 32 * static_cast<double>(study->wanted().draws),
          .start = [study, test](Records& records) {
            return [&records, study, test](const Unit& /*unit*/) {
              records.put("isc mask", {}, select_voxels(*study, test, records));
            };
          }};
}

Stage masking_stage(const SharedStudy& study, Index strands) {
  Stage stage{.name = "mask", .bytes = 2 * tile_bytes(study->subjects.front()), .prepares = true};
  for (Index subject = 0; subject < study->group(); ++subject) {
    const Subject& shape = study->subjects[subject];
    for (const Range tile : shape.tiles) {
      stage.units.push_back({.address = {.subject = subject, .voxels = tile},
                             .cost = 150 * static_cast<double>(shape.samples() * tile.size()),
                             .strands = {0, strands}});
    }
  }
  stage.start = [study](Records& records) {
    return [&records, mask = read_mask(*study, records)](const Unit& unit) {
      const Address& at = unit.address;
      const auto inside = mask.segment(at.voxels.begin, at.voxels.size());
      Unmasked before(records);
      Tile values = read_responses(before, at.subject, at.voxels);
      values.leftCols(inside.size()).array().rowwise() *= inside.cast<float>().eval().transpose();
      put_tile(records, at, values, inside.select(read_offsets(before, at.subject, at.voxels), NAN),
               mask.count());
    };
  };
  return stage;
}

engine::Publication mask_publication(const SharedStudy& study) {
  const MapPlace place(study->subjects.front(), true, "isc");
  const MapCost cost(study->subjects.front());
  engine::Publication result{.units = {{.cost = cost.cost}}, .bytes = cost.bytes};
  place.declare(result.layout, "mask");
  result.start = [study, place](Records& records, const engine::Output& output) {
    return [&, study, place](const Unit& /*unit*/) {
      place.write(output, "mask", read_mask(*study, records).cast<float>());
    };
  };
  result.summarise = [study](Records& records) {
    const Mask mask = read_mask(*study, records);
    return engine::Summary{
        {{"group", "isc", "mask_voxels", static_cast<double>(mask.count())}},
        {fmt::format("The ISC mask holds {} of {} voxels; the others are NaN in the encoding maps.",
                     mask.count(), mask.size())}};
  };
  return result;
}

/// Puts the correlations and the mask between the cleaning and all that reads the clean tiles.
void add_mask(engine::Job& job, const SharedStudy& study) {
  const auto cut = std::ranges::find(job.stages, "average", &Stage::name);
  std::vector<Stage> later(cut, job.stages.end());
  job.stages.erase(cut, job.stages.end());
  job.stages.push_back(correlation_stage(study));
  const SharedTests test = study->wanted().mask.needs_test() ? add_group_test(job, study) : nullptr;
  job.stages.push_back(selection_stage(study, test));
  for (Stage& stage : job.stages) run_before_mask(stage, job.strands);
  job.stages.push_back(masking_stage(study, job.strands));
  std::ranges::move(later, std::back_inserter(job.stages));
  job.notes.emplace_back("Only the voxels of the ISC mask are fitted. Times are for all voxels.");
  append(job.publication, mask_publication(study));
}

}  // namespace

void extend_encoding(engine::Job& job, const mapping::SharedStudy& encoding) {
  if (!encoding->settings.isc) return;
  const config::Isc& wanted = *encoding->settings.isc;
  if (wanted.maps || wanted.ceiling == config::CeilingSource::isc) {
    const auto study =
        std::make_shared<const Study>(encoding->settings, encoding->device, encoding->subjects);
    if (wanted.mask.restricts()) {
      add_mask(job, study);
    } else {
      for (Unit& unit : job.stages.emplace_back(correlation_stage(study)).units) unit.strands = {};
    }
    if (wanted.maps && !encoding->calibrates()) add_maps(job, study);
  }
  if (wanted.ceiling != config::CeilingSource::none && !encoding->calibrates())
    add_ceilings(job, encoding);
}

}  // namespace gyrus::analysis::isc
