#include "mapping_calibration.hpp"

#include <fmt/core.h>

#include "gyrus/stats/rates.hpp"
#include "map_draws.hpp"
#include "mapping_null.hpp"
#include "publications.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Records;

/// Cluster extent, mass and TFCE, as far as they are asked for.
std::vector<std::string> spatial_names(const MapTests& tests) {
  if (tests.wanted() == nullptr) return {};
  const std::vector<std::string> names = measure_names(*tests.wanted());
  return {names.begin() + 1, names.end()};
}

std::vector<std::string> measures_of(const MapTests& tests) {
  std::vector<std::string> measures{"false_positive_rate", "family_wise_rate"};
  for (const std::string& name : spatial_names(tests))
    measures.push_back("family_wise_rate_" + name);
  return measures;
}

/// A test holds unless a rate's whole interval lies above this.
constexpr double tolerated = 0.065;

void put_errors(const MapTests& tests, Records& records, const engine::Address& at) {
  const Verdict verdict = tests.read(records, {at.subject, at.part});
  const stats::PValues& p = verdict.p;
  const auto share = static_cast<double>((p.uncorrected <= significance).count()) /
                     static_cast<double>(p.uncorrected.isFinite().count());
  const auto any = [](const Array& values) { return (values <= significance).any() ? 1.0 : 0.0; };
  std::vector<double> errors{share, any(p.family_wise)};
  for (const std::string& name : spatial_names(tests))
    errors.push_back(any(verdict.extras.at("p_fwer_" + name)));
  records.put(tests.null().name + " errors", at, errors);
}

/// Sets x measures, averaged over those of the subjects that can be tested. Empty without any.
Eigen::ArrayXXd read_errors(const Study& study, const MapTests& tests, Records& records,
                            const Indices& subjects, Index map) {
  Eigen::ArrayXXd sums =
      Eigen::ArrayXXd::Zero(study.settings.calibration_sets, std::ssize(measures_of(tests)));
  double count = 0;
  for (const Index subject : subjects) {
    if (!tests.at({subject, map}).possible) continue;
    ++count;
    Eigen::ArrayXd errors(sums.cols());
    for (Index set = 0; set < sums.rows(); ++set) {
      records.read(tests.null().name + " errors",
                   {.subject = subject, .part = set * study.maps() + map}, errors);
      sums.row(set) += errors.transpose();
    }
  }
  return count > 0 ? sums / count : Eigen::ArrayXXd();
}

void add_rates(engine::Summary& summary, const Study& study, const MapTests& tests,
               Records& records, Index map) {
  const auto add = [&](const std::string& who, const Indices& subjects, bool tabled) {
    const Eigen::ArrayXXd errors = read_errors(study, tests, records, subjects, map);
    const std::string& path = study.outline.maps[map];
    for (Index column = 0; column < errors.cols(); ++column) {
      const std::string measure = measures_of(tests)[column];
      const stats::Rate rate = stats::mean_rate(errors.col(column));
      if (subjects.size() == 1) summary.figures.push_back({who, path, measure, rate.value});
      if (!tabled) continue;
      const auto text = [](double value) { return fmt::format("{:.4f}", value); };
      summary.tables[0].rows.push_back({path, who, measure, text(rate.value), text(rate.low),
                                        text(rate.high), rate.low > tolerated ? "no" : "yes"});
    }
  };
  for (Index subject = 0; subject < study.group(); ++subject)
    add(study.id_of(subject), {subject}, study.group() == 1);
  if (study.group() > 1) add("each subject", indices_in({0, study.group()}), true);
  if (study.tests_group()) add("group", {study.group()}, true);
}

}  // namespace

engine::Publication calibration(const std::vector<SharedStudy>& studies) {
  engine::Publication whole;
  for (const SharedStudy& study : studies) {
    const SharedTests tests = Tests(study).maps;
    engine::Publication part{.start = [tests](Records& records, const engine::Output&) {
      return [&, tests](const engine::Unit& unit) { put_errors(*tests, records, unit.address); };
    }};
    for (const MapTest& test : tests->null().tests) {
      const MapCost each(*test.shape);
      part.units.push_back({{.subject = test.key.subject, .part = test.key.part}, each.cost});
      const double extras = tests->wanted() ? landscape_bytes(*tests->wanted(), test) : 0;
      part.bytes = std::max(part.bytes, 2 * each.bytes + extras);
    }
    append(whole, part);
  }
  whole.summarise = [studies](Records& records) {
    engine::Summary summary;
    summary.tables.push_back(
        {"calibration", {"map", "subject", "measure", "rate", "low", "high", "holds"}});
    for (const SharedStudy& study : studies) {
      const SharedTests tests = Tests(study).maps;
      for (Index map = 0; map < study->maps(); ++map)
        add_rates(summary, *study, *tests, records, map);
    }
    return summary;
  };
  return whole;
}

}  // namespace gyrus::analysis::mapping
