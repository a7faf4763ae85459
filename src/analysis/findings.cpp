#include "findings.hpp"

#include <fmt/core.h>

#include <sstream>

#include "gyrus/core/random.hpp"
#include "publications.hpp"

namespace gyrus::analysis::composition {
namespace {

using engine::Address;
using engine::Records;

/// With the draws in it, so that a run with more of them does the work again.
Address address_of(const Study& study, Index subject) {
  return {.subject = subject, .draws = {0, study.settings.draws}};
}

void put_findings(Records& records, const std::string& name, const Address& at,
                  const Findings& findings) {
  std::string names;
  std::vector<double> numbers;
  for (const Finding& finding : findings) {
    names += finding.model + '\0' + finding.measure + '\0';
    numbers.push_back(static_cast<int>(finding.kind));
    numbers.push_back(static_cast<double>(finding.series.size()));
    numbers.insert(numbers.end(), finding.series.begin(), finding.series.end());
  }
  records.put(name + " names", at, names);
  records.put(name + " series", at, numbers);
}

Findings get_findings(Records& records, const std::string& name, const Address& at) {
  const auto letters = records.get<char>(name + " names", at);
  std::istringstream names({letters.begin(), letters.end()});
  const auto numbers = records.get<double>(name + " series", at);
  Findings findings;
  for (std::size_t next = 0; next < numbers.size(); next += 2 + findings.back().series.size()) {
    Finding& finding = findings.emplace_back();
    std::getline(std::getline(names, finding.model, '\0'), finding.measure, '\0');
    finding.kind = static_cast<Finding::Kind>(static_cast<int>(numbers[next]));
    finding.series = Vector::Map(&numbers[next + 2], static_cast<Index>(numbers[next + 1]));
  }
  return findings;
}

std::optional<double> p_of(const Finding& finding) {
  if (finding.series.size() == 1 || std::isnan(finding.series[0])) return std::nullopt;
  const Array values =
      finding.kind == Finding::Kind::two_sided ? finding.series.cwiseAbs() : finding.series;
  // A draw that ties with the value may fall short of it by rounding.
  constexpr double rounding = 1e-10;
  return 1 - static_cast<double>((values < values[0] - rounding).count()) /
                 static_cast<double>(values.size());
}

engine::Summary summarise(const Study& study, const std::string& name, Records& records) {
  engine::Summary summary;
  const auto add = [&](const std::string& id, const Finding& finding) {
    summary.figures.push_back(
        {id, finding.model, finding.measure, finding.series[0], p_of(finding)});
    if (finding.kind != Finding::Kind::r_hat || finding.series[0] <= 1.1) return;
    summary.notes.push_back(
        fmt::format("Subject {}: the {} chains have not converged: {} is {:.2f}, above 1.1.", id,
                    finding.model, finding.measure, finding.series[0]));
  };
  Findings sums;
  for (Index subject = 0; subject < study.subjects(); ++subject) {
    Findings findings = get_findings(records, name, address_of(study, subject));
    for (std::size_t i = 0; i < findings.size(); ++i) {
      add(study.trials.subjects[subject].id, findings[i]);
      if (study.cohorts.size() > 1) findings[i].series.conservativeResize(1);
      if (subject > 0) findings[i].series += sums[i].series;
    }
    sums = std::move(findings);
  }
  for (Finding& mean : sums) {
    mean.series /= static_cast<double>(study.subjects());
    if (study.subjects() > 1 && mean.kind != Finding::Kind::r_hat) add("group", mean);
  }
  return summary;
}

}  // namespace

void add_inquiry(engine::Job& job, const SharedStudy& study, const Inquiry& inquiry) {
  constexpr double reading = 300;  // per value
  const auto series = static_cast<double>(1 + study->settings.draws);
  engine::Stage stage{
      .name = inquiry.name,
      .bytes = (inquiry.reads_patterns ? ItemPatterns::bytes(*study) : 0) + 1000 * series};
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    // One that reads other units' records must wait for all shards.
    stage.units.push_back(
        {.address = address_of(*study, subject),
         .cost = series * inquiry.cost_per_draw +
                 (inquiry.reads_patterns ? reading * study->pattern_values(subject) : 0),
         .strands = inquiry.reads_patterns ? study->strand_of(subject, 0) : Range{}});
  }
  stage.start = [inquiry](Records& records) {
    return [&](const engine::Unit& unit) {
      put_findings(records, inquiry.name, unit.address,
                   inquiry.find(records, unit.address.subject));
    };
  };
  job.stages.push_back(std::move(stage));
  append(job.publication, {.summarise = [study, name = inquiry.name](Records& records) {
           return summarise(*study, name, records);
         }});
}

Finding between_levels(const Study& study, const PhraseSet& set, const Indices& items,
                       const std::string& model, const std::string& measure,
                       const ItemFigure& figure) {
  const Shuffles labels = set.relabelling(items, study.settings);
  const auto difference = [&](Index place) {
    const Indices levels =
        place == 0 ? labels.observed() : labels.labellings({place - 1, place}).back();
    std::array<Indices, 2> places;
    for (Index i = 0; i < std::ssize(levels); ++i) {
      if (levels[i] >= 0) places.at(levels[i]).push_back(i);
    }
    return places[0].empty() || places[1].empty() ? NAN : figure(places[0]) - figure(places[1]);
  };
  return {fmt::format("{}/by/{}-minus-{}", model, study.levels[0], study.levels[1]), measure,
          Vector::NullaryExpr(1 + study.settings.draws, difference), Finding::Kind::two_sided};
}

std::vector<Indices> phrase_orders(std::uint64_t seed, Index phrases, Range places) {
  std::vector<Indices> orders;
  for (const Index place : indices_in(places)) {
    Indices& order = orders.emplace_back(indices_in({0, phrases}));
    if (place > 0) RandomStream(seed, "phrase features", place - 1).shuffle(order);
  }
  return orders;
}

}  // namespace gyrus::analysis::composition
