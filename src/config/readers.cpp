#include "readers.hpp"

namespace gyrus::config {
namespace {

using std::filesystem::path;

constexpr Index max_folds = 100'000;
constexpr Index max_alphas = 1'000;
constexpr Index max_calibration_sets = 10'000;

}  // namespace

void require(bool given, std::string_view name, std::initializer_list<Value> dependents) {
  for (const Value& value : dependents) {
    if (value && !given) value.fault(fmt::format("needs {}", name));
  }
}

bool names_subject(const PathPattern& pattern) {
  return pattern.text.find("{subject}") != std::string::npos;
}

std::optional<double> read_positive(const Value& value) {
  const auto number = value.number();
  if (!number || *number > 0) return number;
  value.must_be("above 0");
  return std::nullopt;
}

std::optional<PathPattern> read_path(const Value& value, const path& folder) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  if (text->empty() || text->find('\0') != std::string::npos) value.must_be("a path");
  return PathPattern{folder, *text};
}

std::vector<PathPattern> read_paths(const Value& value, const path& folder) {
  std::vector<PathPattern> paths;
  for (const Value& item : value.required().items(max_runs)) {
    if (auto pattern = read_path(item, folder)) paths.push_back(*std::move(pattern));
  }
  return paths;
}

FoldRule read_folds(const Value& value) {
  FoldRule rule;
  if (value.is_text()) {
    if (value.text() != "runs") value.must_be("a count of folds or \"runs\"");
    rule.count.reset();
  } else if (const auto count = value.integer(2, max_folds)) {
    rule.count = count;
  }
  return rule;
}

void read_alphas(const Value& root, Settings& settings) {
  std::set<double> alphas;
  for (const Value& item : root["search"]["alphas"].items(max_alphas))
    alphas.insert(read_positive(item).value_or(1));
  settings.search.alphas.assign(alphas.begin(), alphas.end());
}

void read_ridge_maps(const Value& root, Settings& settings) {
  read_alphas(root, settings);
  settings.search.shared = root["search"]["shared"].boolean().value_or(false);
  const Value method = root["null"]["method"];
  if (const std::string name = method.text().value_or("flip"); name == "refit") {
    settings.method = NullMethod::refit;
  } else if (name != "flip") {
    method.must_be(R"("flip" or "refit")");
  }
  const Value sets = root["calibrate"]["sets"];
  settings.calibration_sets = sets.integer(2, max_calibration_sets).value_or(0);
  require(settings.draws > 0, "null.draws above 0", {sets});
  read_ridge_groups(root, settings);
  settings.petsc_options = root["solver"]["petsc_options"].text().value_or("");
  settings.output.weights = root["output"]["weights"].boolean().value_or(settings.output.weights);
}

}  // namespace gyrus::config
