#include "mapping_variants.hpp"

namespace gyrus::analysis::mapping {

Redrawing::Redrawing(const Study& study, const Cohort& cohort, design::Features given, Index map)
    : features(std::move(given)),
      contrast(features, cohort.tests[map].columns, cohort.sampling),
      // Subjects who are tested together must get the same draws.
      remainder(features, cohort.tests[map].columns, contrast,
                study.removed_from(study.tests_group() || cohort.subjects.size() > 1
                                       ? study.group()
                                       : cohort.subjects.front())) {}

design::Features features_of(const Study& study, const Cohort& cohort, Index variant) {
  if (!study.calibrates()) return cohort.problem.features;
  return Redrawing(study, cohort, cohort.problem.features, study.map_of(variant))
      .remainder.moved(study.settings.seed, variant / study.maps());
}

}  // namespace gyrus::analysis::mapping
