#include "mapping_calibration.hpp"

#include <fmt/core.h>

#include "gyrus/stats/rates.hpp"
#include "mapping_null.hpp"
#include "publications.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Records;

const std::array<std::string, 2> measures{"false_positive_rate", "family_wise_rate"};

/// A test holds unless a rate's whole interval lies above this.
constexpr double tolerated = 0.065;

void put_errors(const MapTests& tests, Records& records, const engine::Address& at) {
  const stats::PValues p = tests.read(records, {at.subject, at.part}).p;
  const auto share = static_cast<double>((p.uncorrected <= significance).count()) /
                     static_cast<double>(p.uncorrected.isFinite().count());
  const double any = (p.family_wise <= significance).any() ? 1 : 0;
  records.put(tests.null().name + " errors", at, std::array{share, any});
}

/// Sets x measures, averaged over those of the subjects that can be tested. Empty without any.
Eigen::ArrayXXd read_errors(const Study& study, const MapTests& tests, Records& records,
                            const Indices& subjects, Index map) {
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(study.settings.calibration_sets, measures.size());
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
      const std::string& measure = measures[column];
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
      part.bytes = std::max(part.bytes, 2 * each.bytes);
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
