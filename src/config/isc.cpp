#include "gyrus/config/isc.hpp"

#include "readers.hpp"

namespace gyrus::config {
namespace {

std::optional<double> read_fraction(const Value& value) {
  const auto number = value.number();
  if (number && (*number <= 0 || *number >= 1)) value.must_be("above 0 and below 1");
  return number;
}

void read_mask(const Value& table, Isc& isc) {
  isc.maps = static_cast<bool>(table);
  isc.draws = table["draws"].integer(0, max_draws).value_or(isc.draws);
  isc.subject_tests = table["subject_tests"].boolean().value_or(isc.subject_tests);
  isc.mask.min_r = table["min_r"].number();
  if (std::abs(isc.mask.min_r.value_or(0)) >= 1) table["min_r"].must_be("above -1 and below 1");
  const auto read_p = [&](const char* key) {
    const auto p = read_fraction(table[key]);
    if (p > 0 && *p < 1 / static_cast<double>(isc.draws + 1))
      table[key].fault(fmt::format("is below the smallest p of isc.draws = {}", isc.draws));
    return p;
  };
  isc.mask.max_p = read_p("max_p");
  isc.mask.max_q = read_p("max_q");
  isc.mask.max_p_fwer = read_p("max_p_fwer");
}

std::vector<Indices> read_same_runs(const Value& list) {
  std::vector<Indices> sets;
  std::set<Index> seen;
  for (const Value& set : list.items(max_runs)) {
    Indices& runs = sets.emplace_back();
    for (const Value& item : set.items(max_runs)) {
      const auto run = item.integer(1, max_runs);
      if (run && !seen.insert(*run).second) item.fault(fmt::format("repeats run {}", *run));
      runs.push_back(run.value_or(1) - 1);
    }
    if (runs.size() < 2) set.must_be("a list of two or more runs, as in [[1, 3], [2, 4]]");
  }
  return sets;
}

void read_ceiling(const Value& table, const Data& data, Isc& isc) {
  const Value from = table ? table["from"].required(R"(add "isc" or "repeats")") : table["from"];
  if (const auto source = from.text()) {
    if (source != "isc" && source != "repeats") from.must_be(R"("isc" or "repeats")");
    isc.ceiling = source == "repeats" ? CeilingSource::repeats : CeilingSource::isc;
  }
  isc.least_ceiling = read_fraction(table["min"]).value_or(isc.least_ceiling);
  const Value same_runs = table["same_runs"];
  isc.same_runs = read_same_runs(same_runs);
  if (same_runs && isc.ceiling == CeilingSource::isc) same_runs.fault(R"(needs from = "repeats")");
  if (isc.ceiling == CeilingSource::repeats && !same_runs && !data.samples)
    from.fault("needs data.samples or ceiling.same_runs, to know which samples are repeats");
}

}  // namespace

void read_isc(const Value& root, Settings& settings) {
  Isc isc{.maps = true, .draws = settings.draws};
  isc.subject_tests = root["isc"]["subject_tests"].boolean().value_or(isc.subject_tests);
  settings.isc = std::make_shared<Isc>(isc);
  read_groups(root, settings);
}

void read_mask_and_ceiling(const Value& root, Settings& settings) {
  Isc isc;
  read_mask(root["isc"], isc);
  read_ceiling(root["ceiling"], settings.data, isc);
  if (root["isc"] || root["ceiling"]) settings.isc = std::make_shared<Isc>(isc);
}

}  // namespace gyrus::config
