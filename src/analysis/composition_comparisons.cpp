#include "composition_comparisons.hpp"

#include <fmt/core.h>

#include "map_writer.hpp"
#include "mapping_null.hpp"
#include "mapping_scores.hpp"
#include "publications.hpp"

namespace gyrus::analysis::composition {
namespace {

using engine::Address;
using engine::Records;

/// A map's r2 at one level, or over all trials for -1.
struct Side {
  mapping::SharedStudy fits;
  Index map = 0;
  Index level = -1;
  mapping::SharedStudy rival;  ///< if set, its r2 is subtracted
};

/// The claim that one r2 exceeds another.
struct Comparison {
  std::string path;
  Side better;
  Side worse;
};

/// Comparisons that share a null, whose tests are numbered as they are.
struct Family {
  SharedStudy study;
  std::vector<Comparison> comparisons;
  std::string name;
  std::vector<stats::SignFlips> flips;  ///< per cohort
  SharedTests tests;

  /// For the subjects, tiles and blocks, which all models share.
  [[nodiscard]] const mapping::Study& any_fits() const { return *comparisons.front().better.fits; }
};

const PhraseSet& set_of(const Study& study, const mapping::Study& fits, Index subject) {
  return study.cohorts[fits.cohort_number(subject)].set;
}

/// Per fitted item: 1 at this level, else 0.
Eigen::RowVectorXf at_level(const PhraseSet& set, Index level) {
  return Eigen::RowVectorXf::NullaryExpr(
      set.fitted_items(), [&](Index item) { return set.items[item].level == level ? 1.0F : 0.0F; });
}

/// Blocks x voxels: by how much the better model's held-out error is the lower.
Tile model_terms(const Study& study, const Comparison& comparison, Records& records, Index subject,
                 Range tile) {
  const mapping::Study& fits = *comparison.better.fits;
  const PhraseSet& set = set_of(study, fits, subject);
  const stats::Blocks& blocks = fits.cohort_of(subject).sampling.blocks;
  const Tile better = mapping::read_gains(fits, records, subject, 0, tile);
  const Tile worse = mapping::read_gains(*comparison.worse.fits, records, subject, 0, tile);
  const Index level = comparison.better.level;
  Tile terms = Tile::Zero(blocks.count(), tile.size());
  for (Index item = 0, block = 0; item < set.fitted_items(); ++item) {
    if (!blocks.ranges[block].contains(set.items[item].trials.begin)) ++block;
    if (level < 0 || set.items[item].level == level)
      terms.row(block) += better.row(item) - worse.row(item);
  }
  return terms;
}

/// Items x voxels: what each explains beyond the r2 of both levels, negated at the worse level. The
/// sum has the sign of the difference in r2. The fits never saw the levels, so relabelling is
/// exact.
Tile level_terms(const Study& study, const Comparison& comparison, Records& records, Index subject,
                 Range tile) {
  const mapping::Study& fits = *comparison.better.fits;
  const PhraseSet& set = set_of(study, fits, subject);
  const Eigen::RowVectorXf signs =
      at_level(set, comparison.better.level) - at_level(set, comparison.worse.level);
  Tile gains = mapping::read_gains(fits, records, subject, comparison.better.map, tile)
                   .topRows(signs.size());
  if (const auto& rival = comparison.better.rival)
    gains -= mapping::read_gains(*rival, records, subject, 0, tile).topRows(signs.size());
  const Tile totals = mapping::read_totals(fits, records, subject, tile).topRows(signs.size());
  const Eigen::RowVectorXf r2 = (signs.cwiseAbs() * gains).cwiseQuotient(signs.cwiseAbs() * totals);
  const Tile terms = signs.asDiagonal() * (gains - totals * r2.asDiagonal());
  return terms.array().isFinite().select(terms, 0);
}

void write(const Family& family, Records& records, const engine::Output& output,
           const Address& at) {
  const auto& [path, better, worse] = family.comparisons[at.part];
  const mapping::Study& fits = *better.fits;
  const auto r2_of = [&](const Side& side) {
    Eigen::ArrayXf r2 =
        read_r2(*family.study, *side.fits, records, at.subject, side.map, side.level);
    if (side.rival) r2 -= read_r2(*family.study, *side.rival, records, at.subject, 0, side.level);
    return r2;
  };
  const Eigen::ArrayXf gap = r2_of(better) - r2_of(worse);
  const MapPlace place(fits.shape_of(at.subject), at.subject == fits.group(), path);
  place.write(output, "r2", gap);
  if (fits.is_tested(at.subject))
    family.tests->write(records, output, {at.subject, at.part}, "r2", gap);
  records.put(family.name + " mean", at, std::array{mean_of_numbers(gap)});
}

engine::Summary summarise(const Family& family, Records& records) {
  const mapping::Study& fits = family.any_fits();
  engine::Summary summary;
  for (const Index subject : fits.mapped_subjects()) {
    for (Index part = 0; part < std::ssize(family.comparisons); ++part) {
      const double mean =
          records.get<double>(family.name + " mean", {.subject = subject, .part = part}).front();
      summary.figures.push_back(
          {fits.id_of(subject), family.comparisons[part].path, "mean_r2", mean});
      if (fits.is_tested(subject)) family.tests->summarise(summary, records, {subject, part});
    }
  }
  return summary;
}

SharedTests tests_of(const Family& family, decltype(&model_terms) terms) {
  const mapping::SharedStudy& fits = family.comparisons.front().better.fits;
  Null null = mapping::sum_null(
      fits, family.name, family.flips, [terms, family](Records& records, TestKey key, Range tile) {
        return terms(*family.study, family.comparisons[key.part], records, key.subject, tile);
      });
  std::map<mapping::SharedStudy, mapping::Tests> of_maps;
  for (std::size_t cohort = 0; cohort < fits->cohorts.size(); ++cohort) {
    for (Index part = 0; part < std::ssize(family.comparisons); ++part) {
      const auto& [path, better, worse] = family.comparisons[part];
      const SharedTests& own = of_maps.try_emplace(better.fits, better.fits).first->second.maps;
      for (const Index subject : tested_subjects(*fits, fits->cohorts[cohort])) {
        MapTest& test = null.tests.emplace_back(
            mapping::sum_test(*fits, {subject, part}, path, family.flips[cohort].count()));
        // On noise, held-out errors differ by how much each side overfits. So the better side's map
        // must also pass its own test, which is valid there.
        test.presupposes = {own, {subject, better.map}};
      }
    }
  }
  return std::make_shared<const MapTests>(fits->settings, std::move(null));
}

void add_family(engine::Job& job, Family family, decltype(&model_terms) terms) {
  if (family.comparisons.empty()) return;
  family.tests = tests_of(family, terms);
  family.tests->add_stages(job);

  const mapping::Study& fits = family.any_fits();
  engine::Publication publication;
  for (const Index subject : fits.mapped_subjects()) {
    const MapCost each(fits.shape_of(subject));
    publication.bytes = std::max(publication.bytes, 2 * each.bytes);
    for (Index part = 0; part < std::ssize(family.comparisons); ++part) {
      const MapPlace place(fits.shape_of(subject), subject == fits.group(),
                           family.comparisons[part].path);
      place.declare(publication.layout, "r2");
      const double of_test =
          fits.is_tested(subject) ? family.tests->declare(publication, {subject, part}) : 0;
      publication.units.push_back(
          {.address = {.subject = subject, .part = part}, .cost = each.cost + of_test});
    }
  }
  publication.start = [family](Records& records, const engine::Output& output) {
    return [&](const engine::Unit& unit) { write(family, records, output, unit.address); };
  };
  publication.summarise = [family](Records& records) { return summarise(family, records); };
  append(job.publication, std::move(publication));
}

/// Each model's r2 less each other's, by its path.
std::map<std::string, Side> rivalries(const Study& study, const MappedModels& mapped) {
  std::map<std::string, Side> sides;
  const auto models =
      std::span(mapped).first(study.wanted().pairs ? study.cohorts.front().models.size() : 0);
  for (const mapping::SharedStudy& fits : models) {
    for (const mapping::SharedStudy& rival : models) {
      if (fits == rival) continue;
      sides[fmt::format("pairs/{}-over-{}", fits->outline.tag, rival->outline.tag)] = {
          .fits = fits, .rival = rival};
    }
  }
  return sides;
}

Family model_pairs(const SharedStudy& study, const MappedModels& mapped) {
  Family family{study, {}, "pair null", flips_of(*mapped.front())};
  for (const auto& [path, side] : rivalries(*study, mapped)) {
    for (Index level = -1; level < std::ssize(study->levels); ++level) {
      family.comparisons.push_back(
          {level < 0 ? path : fmt::format("{}/by/{}", path, study->levels[level]),
           {side.fits, 0, level},
           {side.rival, 0, level}});
    }
  }
  return family;
}

Family level_pairs(const SharedStudy& study, const MappedModels& mapped) {
  Family family{study, {}, "level null"};
  for (const Cohort& cohort : study->cohorts) {
    family.flips.emplace_back(
        cohort.set.relabelling(indices_in({0, cohort.set.fitted_items()}), study->settings));
  }
  std::map<std::string, Side> sides = rivalries(*study, mapped);
  for (const mapping::SharedStudy& fits : mapped) {
    for (Index map = 0; map < fits->maps(); ++map) sides[fits->outline.maps[map]] = {fits, map};
  }
  for (const auto& [path, side] : sides) {
    for (const Index level : {0, 1}) {
      family.comparisons.push_back(
          {fmt::format("{}/by/{}-over-{}", path, study->levels[level], study->levels[1 - level]),
           {side.fits, side.map, level, side.rival},
           {side.fits, side.map, 1 - level, side.rival}});
    }
  }
  return family;
}

}  // namespace

void add_comparisons(engine::Job& job, const SharedStudy& study, const MappedModels& mapped) {
  add_family(job, model_pairs(study, mapped), model_terms);
  if (!study->levels.empty()) add_family(job, level_pairs(study, mapped), level_terms);
}

Eigen::ArrayXf read_r2(const Study& study, const mapping::Study& fits, Records& records,
                       Index subject, Index map, Index level) {
  if (level < 0) return read_scores(fits, records, subject, map);
  return own_or_mean(fits, subject, [&](Index each) {
    const Eigen::RowVectorXf items = at_level(study.cohort_of(each).set, level);
    Eigen::ArrayXf r2(fits.subjects[each].voxels);
    for (const Range tile : fits.subjects[each].tiles) {
      r2.segment(tile.begin, tile.size()) =
          (items * read_gains(fits, records, each, map, tile).topRows(items.size()))
              .cwiseQuotient(items * read_totals(fits, records, each, tile).topRows(items.size()));
    }
    return r2;
  });
}

}  // namespace gyrus::analysis::composition
