#include "rsa_hierarchy.hpp"

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "publications.hpp"
#include "rsa_contrasts.hpp"
#include "rsa_results.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Address;
using engine::Records;

constexpr Index most_regions = 100;
constexpr Index most_levels = 20;

/// The models by their value in a descriptive column.
struct Grouping {
  std::string column;
  std::vector<std::string> levels;  ///< those of two models or more
  std::vector<Indices> members;
};

std::optional<Grouping> grouping_by(const Models& models, Index column) {
  std::map<std::string, Indices> by_level;
  for (Index number = 0; number < std::ssize(models.all); ++number) {
    const Range own = models.all[number].layers;
    const std::string& level = models.layers[own.begin].cells[column];
    for (const Index layer : indices_in(own)) {
      const std::string& cell = models.layers[layer].cells[column];
      if (!cell.empty() && cell != level) return std::nullopt;
    }
    if (!level.empty()) by_level[level].push_back(number);
  }
  std::erase_if(by_level, [](const auto& level) { return level.second.size() < 2; });
  if (by_level.size() < 2 || std::ssize(by_level) > most_levels) return std::nullopt;
  Grouping grouping{models.columns[column]};
  for (const auto& [level, members] : by_level) {
    grouping.levels.push_back(level);
    grouping.members.push_back(members);
  }
  return grouping;
}

std::vector<Grouping> groupings_of(const Study& study) {
  const std::vector<std::string>& columns = study.models.columns;
  std::vector<Grouping> groupings;
  for (const std::string& name :
       study.options.group_by.empty() ? columns : study.options.group_by) {
    const Index column = std::ranges::find(columns, lower_case(name), lower_case) - columns.begin();
    const std::string file = study.options.models ? study.options.models->text : "";
    if (column == std::ssize(columns))
      refuse("{}: has no descriptive column '{}'; the nearest is '{}'", file, name,
             nearest_name(name, columns));
    if (auto grouping = grouping_by(study.models, column)) {
      groupings.push_back(*std::move(grouping));
    } else if (!study.options.group_by.empty()) {
      refuse(
          "{}: the column '{}' must have one value per model, and 2 to {} values that models share",
          file, name, most_levels);
    }
  }
  return groupings;
}

struct Questions {
  explicit Questions(SharedStudy shared)
      : study(std::move(shared)), methods(methods_of(*study)), groupings(groupings_of(*study)) {
    std::erase(methods, Method::partial);
    has_depths = std::ranges::any_of(study->models.all,
                                     [](const Model& model) { return model.layers.size() > 1; });
  }

  [[nodiscard]] bool contrasts_regions() const {
    return has_depths && study->regions() > 1 && study->regions() <= most_regions;
  }

  /// `fold` is a method.
  [[nodiscard]] std::vector<Address> addresses() const {
    std::vector<Address> all;
    for (Index subject = 0; subject < study->reported(); ++subject) {
      for (Index method = 0; method < std::ssize(methods); ++method)
        all.push_back({.subject = subject, .fold = method, .draws = {0, study->settings.draws}});
    }
    return all;
  }

  void answer(Records& records, Address at) const {
    const BestLayers best(*study, records, methods[at.fold], at.subject);
    const auto depths = best.depth.array();
    records.put("mean depths", at,
                Array(depths.isFinite().select(depths, 0).colwise().sum().transpose() /
                      depths.isFinite().cast<double>().colwise().sum().transpose()));
    if (contrasts_regions()) records.put("contrasts", at, contrast_depths(study->settings, best));
    for (at.part = 0; at.part < std::ssize(groupings); ++at.part)
      records.put("contrasts", at,
                  contrast_groups(study->settings, best, groupings[at.part].members));
  }

  SharedStudy study;
  std::vector<Method> methods;
  std::vector<Grouping> groupings;
  bool has_depths;
};

engine::Table contrast_table(const char* name, std::vector<std::string> header,
                             const std::string& measure) {
  header.insert(header.begin(), {"subject", "method"});
  header.insert(header.end(),
                {"first", "second", "first_models", "second_models", "first_" + measure,
                 "second_" + measure, "difference", "p", "p_fwer", "p_items"});
  return {name, std::move(header)};
}

void add_row(engine::Table& table, std::vector<std::string> row,
             const std::vector<std::string>& names, const Contrast& contrast) {
  row.insert(row.end(),
             {names[contrast.first], names[contrast.second], std::to_string(contrast.first_count),
              std::to_string(contrast.second_count)});
  for (const double value :
       {contrast.first_mean, contrast.second_mean, contrast.second_mean - contrast.first_mean,
        contrast.p, contrast.p_fwer, contrast.p_items})
    row.push_back(cell_of(value));
  table.rows.push_back(std::move(row));
}

engine::Summary summarise(const Questions& questions, Records& records) {
  const Study& study = *questions.study;
  const std::vector<std::string>& regions = study.measured->regions;
  engine::Summary summary;
  engine::Table depths = contrast_table("depth_tests", {}, "depth");
  engine::Table groups = contrast_table("model_tests", {"column", "region"}, "score");
  for (Address at : questions.addresses()) {
    const std::string id = study.id(at.subject);
    const std::string method = name_of(questions.methods[at.fold]);
    const auto means = records.get<double>("mean depths", at);
    for (Index region = 0; questions.has_depths && region < study.regions(); ++region)
      summary.figures.push_back(
          {id, region_label(study, region), method + "_depth", means[region]});
    if (questions.contrasts_regions()) {
      for (const Contrast& each : records.get<Contrast>("contrasts", at))
        add_row(depths, {id, method}, regions, each);
    }
    for (at.part = 0; at.part < std::ssize(questions.groupings); ++at.part) {
      const Grouping& grouping = questions.groupings[at.part];
      for (const Contrast& each : records.get<Contrast>("contrasts", at))
        add_row(groups, {id, method, grouping.column, region_label(study, each.region)},
                grouping.levels, each);
    }
  }
  for (engine::Table* table : {&depths, &groups}) {
    if (!table->rows.empty()) summary.tables.push_back(std::move(*table));
  }
  return summary;
}

}  // namespace

void add_hierarchy(engine::Job& job, const SharedStudy& study) {
  const auto questions = std::make_shared<const Questions>(study);
  if (!questions->has_depths && questions->groupings.empty()) return;
  if (!study->items.is_split()) {
    job.notes.emplace_back("No best layers: there are too few items to hold some out.");
    return;
  }
  if (questions->has_depths && study->regions() > most_regions)
    job.notes.push_back(
        fmt::format("No tests of depth: they take at most {} regions.", most_regions));

  Index count = questions->contrasts_regions() ? rsa::pair_count(study->regions()) : 0;
  for (const Grouping& grouping : questions->groupings)
    count += rsa::pair_count(std::ssize(grouping.levels)) * study->regions();
  const auto tests = static_cast<double>(count);
  const auto models = static_cast<double>(study->models.all.size());
  const auto items = static_cast<double>(study->items.test.size());
  const auto regions = static_cast<double>(study->regions());
  engine::Stage stage{
      .name = "hierarchy",
      .bytes = Scores::bytes(*study) + 4 * models * items * regions +
               (tests + regions) * (32 * (models + static_cast<double>(study->items.count())) +
                                    100 * draws_at_once),
      .records_per_unit = 3 + std::ssize(questions->groupings)};
  const double cost =
      100 * items * regions * static_cast<double>(study->layers()) + 1e6 * models +
      static_cast<double>(study->settings.draws) * (models + items) * (10 * tests + 1000);
  for (const Address& at : questions->addresses()) stage.units.push_back({at, cost});
  stage.start = [questions](Records& records) {
    return [&records, questions](const engine::Unit& unit) {
      questions->answer(records, unit.address);
    };
  };
  append(job.publication,
         {.bytes = 600 * tests * static_cast<double>(stage.units.size()),
          .summarise = [questions](Records& records) { return summarise(*questions, records); }});
  job.stages.push_back(std::move(stage));
}

}  // namespace gyrus::analysis::similarity
