#include "composition_parts.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/semantics/in_sample.hpp"

namespace gyrus::analysis::composition {
namespace {

/// The models that get the figure. Any other is named, with the reason.
Indices narrow_models(const Study& study, std::vector<std::string>& notes) {
  Indices narrow;
  const std::vector<Model>& models = study.cohorts.front().models;
  for (Index i = 0; i < std::ssize(models); ++i) {
    if (!models[i].grid.empty()) continue;
    const auto saturated = std::ranges::find_if(study.cohorts, [&](const Cohort& cohort) {
      return semantics::InSampleFit(cohort.models[i].features.values).chance() >= 1;
    });
    if (saturated == study.cohorts.end()) {
      narrow.push_back(i);
      continue;
    }
    const std::string reason = fmt::format(
        "model \"{}\" has {} predictors, more than an in-sample fit to {} phrases can test",
        models[i].name, models[i].column_labels.size(), saturated->set.fitted);
    if (study.wanted().in_sample)
      refuse("{}: {}; set composition.in_sample = false", study.settings.file.string(), reason);
    notes.push_back(fmt::format("No in-sample R2: {}.", reason));
  }
  return narrow;
}

/// Each level is fitted apart, and tested by what it has above its own chance level.
void add_levels(Findings& findings, const Study& study, const PhraseSet& set, const Model& model,
                const Matrix& item_products) {
  const auto fit_to = [&](const Indices& some) {
    Indices phrases;
    for (const Index item : some) phrases.push_back(set.items[item].phrase);
    return semantics::InSampleFit(model.features.values(phrases, Eigen::all));
  };
  for (Index level = 0; level < std::ssize(study.levels); ++level) {
    const Indices some = set.items_at(level);
    const semantics::InSampleFit fit = fit_to(some);
    const std::string name = model.name + "/by/" + study.levels[level];
    findings.push_back({name, "in_sample_r2", Vector::Constant(1, fit.r2(item_products, some))});
    findings.push_back({name, "in_sample_chance", Vector::Constant(1, fit.chance())});
  }
  findings.push_back(between_levels(study, set, indices_in({0, set.fitted_items()}), model.name,
                                    "in_sample_above_chance", [&](const Indices& some) {
                                      const semantics::InSampleFit fit = fit_to(some);
                                      return fit.r2(item_products, some) - fit.chance();
                                    }));
}

Findings find(const Study& study, const Indices& models, engine::Records& records, Index subject) {
  const Cohort& cohort = study.cohort_of(subject);
  const PhraseSet& set = cohort.set;
  const ItemPatterns patterns(study, records, subject);
  const Matrix items =
      patterns.means(patterns.most_stable(study.stable_voxels(subject, usual_stable_voxels)));
  const Matrix phrases = design::centred_by_rows(set.phrase_means(items).topRows(set.fitted),
                                                 indices_in({0, set.fitted}), true);
  // With each voxel at the same variance, the pooled R2 is the mean of the voxels'.
  const Matrix products = kernel(phrases);
  const Matrix item_products =
      kernel(design::centred_by_rows(items, indices_in({0, set.fitted_items()}), true));

  Findings findings;
  for (const Index number : models) {
    const Model& model = cohort.models[number];
    const semantics::InSampleFit fit(model.features.values);
    const Vector series = Vector::NullaryExpr(1 + study.settings.draws, [&](Index place) {
      return fit.r2(products,
                    phrase_orders(study.settings.seed, set.fitted, {place, place + 1})[0]);
    });
    findings.push_back({model.name, "in_sample_r2", series});
    findings.push_back({model.name, "in_sample_chance", Vector::Constant(1, fit.chance())});
    if (!study.levels.empty()) add_levels(findings, study, set, model, item_products);
  }
  return findings;
}

}  // namespace

void add_in_sample(engine::Job& job, const SharedStudy& study) {
  const Indices models = narrow_models(*study, job.notes);
  if (models.empty()) return;
  const auto phrases = static_cast<double>(study->cohorts.front().set.fitted);
  add_inquiry(
      job, study,
      {.name = "in sample",
       .find = [study, models](engine::Records& records,
                               Index subject) { return find(*study, models, records, subject); },
       .cost_per_draw = 300 * phrases * phrases * static_cast<double>(models.size()),
       .reads_patterns = true});
}

}  // namespace gyrus::analysis::composition
