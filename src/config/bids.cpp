#include "gyrus/config/bids.hpp"

#include <cmath>
#include <sstream>

#include "gyrus/core/faults.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_labels = 100'000;
constexpr Index max_entities = 100;

BidsQuery read_query(const Value& table) {
  BidsQuery query;
  const auto select = [&](const std::string& entity, const Value& list) {
    auto labels = read_distinct(list, max_labels, [&](const Value& item) {
      std::optional<std::string> label = item.label();
      if (label && label->starts_with(entity + "-")) label->erase(0, entity.size() + 1);
      return label;
    });
    if (!labels.empty()) query.select[entity] = std::move(labels);
  };
  for (const auto& [entity, list] : table["select"].entries(max_entities))
    select(entity == "session" ? "ses" : entity, list);
  select("sub", table["subjects"]);
  select("task", table["task"]);
  if (table["space"].text()) select("space", table["space"]);
  for (const Value& item : table["exclude"].items(max_labels)) {
    const Entities entities = entities_of(item.text().value_or(""));
    if (entities.empty())
      item.must_be(R"(part of a name, such as "sub-02_run-3")");
    else
      query.exclude.push_back(entities);
  }
  return query;
}

/// The one that data.tr and all the sidecars agree on.
double common_tr(const Bids& bids, std::optional<double> tr, const std::filesystem::path& folder) {
  std::string source = "data.tr is";
  Faults faults;
  for (const std::string& subject : bids.subjects) {
    for (const BidsRun& run : bids.runs.at(subject)) {
      if (!run.tr) continue;
      if (!tr) source = run.responses.filename().string() + " has";
      tr = tr.value_or(*run.tr);
      if (std::abs(*run.tr - *tr) <= 1e-3 * *tr) continue;
      faults.add(fmt::format("{}: its sidecar has a RepetitionTime of {:g} s, but {} {:g}",
                             run.responses.string(), *run.tr, source, *tr));
    }
  }
  faults.refuse_any();
  if (!tr) refuse("{}: no sidecar states a RepetitionTime; give data.tr", folder.string());
  return *tr;
}

}  // namespace

void read_bids(const Value& table, const std::filesystem::path& folder, Data& data) {
  const Value key = table["bids"];
  require(bool{key}, "data.bids",
          {table["task"], table["space"], table["select"], table["exclude"], table["raw"]});
  if (!key) return;
  for (const Value& other : {table["responses"], table["runs"]}) {
    if (other) other.fault("and data.bids both give the runs; choose one");
  }
  const BidsQuery query = read_query(table);
  const auto root = read_path(key, folder);
  const auto raw = read_path(table["raw"], folder);
  Bids bids;
  try {
    if (root) {
      bids = BidsFolder(root->for_subject(""), raw ? raw->for_subject("") : "").find(query);
      data.tr = common_tr(bids, data.tr, root->for_subject(""));
    }
  } catch (const InputError& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) key.fault("-> " + line);
  }
  // After a fault, so that the keys that need a TR add none of their own.
  data.tr = data.tr.value_or(1);
  data.subjects = bids.subjects;
  if (bids.runs.contains("group"))
    key.fault("has a subject 'group', a name that is kept for the group's results");
  data.bids = std::make_shared<const Bids>(std::move(bids));
}

}  // namespace gyrus::config
