#include "rsa_ceilings.hpp"

#include "rsa_matrices.hpp"
#include "rsa_panel.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Records;

/// Per subject, and for the group.
Array split_halves(const Study& study, Records& records, Index region, const Panel& whole,
                   const Indices& items) {
  Array found = Array::Constant(study.reported(), NAN);
  const auto likeness = [&](const rsa::Rdm& first, const rsa::Rdm& second) {
    return rsa::compare({first, study.measure}, {second, study.measure});
  };
  std::array<rsa::MeanRdm, 2> of_trials, of_subjects;
  bool all_have_halves = true;
  for (Index subject = 0; subject < study.subjects(); ++subject) {
    of_subjects[subject % 2].add(whole[subject].values);
    std::array<rsa::Rdm, 2> halves;
    for (const Index half : {0, 1}) halves[half] = read_half(study, records, subject, region, half);
    all_have_halves = all_have_halves && halves[0].size() > 0;
    if (halves[0].size() == 0) continue;
    for (const Index half : {0, 1})
      of_trials[half].add(halves[half] = rsa::among(halves[half], items));
    found[subject] = likeness(halves[0], halves[1]);
  }
  const auto& group = all_have_halves ? of_trials : of_subjects;
  if (study.subjects() > 1) found[study.subjects()] = likeness(group[0].mean(), group[1].mean());
  return found;
}

std::vector<Ceiling> ceilings_among(const Study& study, Records& records, Index region,
                                    const Indices& items) {
  std::vector<rsa::Rdm> matrices;
  matrices.reserve(study.subjects());
  for (Index subject = 0; subject < study.subjects(); ++subject)
    matrices.push_back(rsa::among(read_matrix(study, records, subject, region), items));
  const Panel whole(std::move(matrices), 1, study.measure);
  const Array halves = split_halves(study, records, region, whole, items);
  const rsa::Ceilings bounds = rsa::noise_ceilings(whole.all().first(study.subjects()));
  const auto of = [&](const Array& values, Index subject) {
    if (subject < values.size()) return values[subject];
    return values.isNaN().select(0, values).sum() / static_cast<double>(values.isFinite().count());
  };
  std::vector<Ceiling> found;
  found.reserve(study.reported());
  for (Index subject = 0; subject < study.reported(); ++subject)
    found.push_back({halves[subject], of(bounds.lower, subject), of(bounds.upper, subject)});
  return found;
}

void put_ceilings(const Study& study, Records& records, Index region) {
  const auto all = ceilings_among(study, records, region, indices_in({0, study.items.count()}));
  const auto test = study.items.is_split()
                        ? ceilings_among(study, records, region, study.items.test)
                        : std::vector<Ceiling>(all.size());
  std::vector<Ceilings> both;
  both.reserve(all.size());
  for (std::size_t subject = 0; subject < all.size(); ++subject)
    both.push_back({all[subject], test[subject]});
  records.put("ceilings", {.part = region}, both);
}

}  // namespace

engine::Stage ceiling_stage(const SharedStudy& study) {
  const auto pairs = static_cast<double>(study->pairs());
  const auto subjects = static_cast<double>(study->reported());
  engine::Stage stage{.name = "ceilings", .bytes = pairs * (8 * subjects + 160)};
  const double per_pair = study->measure == rsa::Measure::tau_a ? 12'000 : 3000;
  for (Index region = 0; region < study->regions(); ++region)
    stage.units.push_back({{.part = region}, per_pair * pairs * subjects});
  stage.start = [study](Records& records) {
    return [&records, study](const engine::Unit& unit) {
      put_ceilings(*study, records, unit.address.part);
    };
  };
  return stage;
}

std::vector<Ceilings> read_ceilings(const Study& study, Records& records, Index subject) {
  std::vector<Ceilings> all(study.regions());
  for (Index region = 0; region < study.regions(); ++region)
    records.read("ceilings", {.part = region}, std::span(&all[region], 1), subject);
  return all;
}

}  // namespace gyrus::analysis::similarity
