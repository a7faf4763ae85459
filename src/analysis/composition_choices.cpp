#include "composition_comparisons.hpp"
#include "map_writer.hpp"
#include "mapping_fits.hpp"
#include "mapping_scores.hpp"

namespace gyrus::analysis::composition {
namespace {

using engine::Records;

/// A map that has no test.
struct PlainMap {
  std::string path;
  std::string measure;
  std::function<Eigen::ArrayXf(Records&, Index subject)> values;
};

/// The number, from 1, of the model with the highest r2; 0 where none is above zero.
Eigen::ArrayXf winners(const Study& study, const MappedModels& mapped, Records& records,
                       Index subject, Index level) {
  Eigen::ArrayXf best = Eigen::ArrayXf::Zero(mapped.front()->shape_of(subject).voxels);
  Eigen::ArrayXf winner = best;
  for (std::size_t model = 0; model < study.cohorts.front().models.size(); ++model) {
    const Eigen::ArrayXf r2 = read_r2(study, *mapped[model], records, subject, 0, level);
    winner = r2.isNaN().select(NAN, (r2 > best).select(static_cast<float>(model + 1), winner));
    best = best.max(r2);
  }
  return winner;
}

/// The mean over the outer folds of the value that the search chose.
Eigen::ArrayXf fitted_weights(const mapping::Study& fits, const std::vector<double>& grid,
                              Records& records, Index subject) {
  const mapping::Cohort& cohort = fits.cohort_of(subject);
  Array sums = Array::Zero(fits.subjects[subject].voxels);
  for (const Range tile : fits.subjects[subject].tiles) {
    for (Index fold = 0; fold < cohort.folds(); ++fold) {
      const fit::Settings chosen = read_settings(fits, records, subject, fold, tile).front();
      for (Index i = 0; i < tile.size(); ++i)
        sums[tile.begin + i] +=
            chosen[i] < 0 ? NAN : grid[chosen[i] / cohort.problem.alpha_count()];
    }
  }
  return (sums / static_cast<double>(cohort.folds())).cast<float>();
}

std::vector<PlainMap> list_maps(const SharedStudy& study, const MappedModels& mapped) {
  const std::vector<Model>& models = study->cohorts.front().models;
  std::vector<PlainMap> maps;
  for (Index level = -1; level < std::ssize(study->levels); ++level) {
    const std::string by = level < 0 ? "" : "/by/" + study->levels[level];
    maps.push_back({"winner" + by, "model", [=](Records& records, Index subject) {
                      return winners(*study, mapped, records, subject, level);
                    }});
    for (const mapping::SharedStudy& fits : level < 0 ? MappedModels() : mapped) {
      for (Index map = 0; map < fits->maps(); ++map) {
        maps.push_back({fits->outline.maps[map] + by, "r2", [=](Records& records, Index subject) {
                          return read_r2(*study, *fits, records, subject, map, level);
                        }});
      }
    }
  }
  for (std::size_t model = 0; model < models.size(); ++model) {
    if (models[model].grid.empty()) continue;
    maps.push_back(
        {mapped[model]->outline.maps.front(), "parameter",
         [fits = mapped[model], grid = models[model].grid](Records& records, Index subject) {
           return own_or_mean(*fits, subject, [&](Index each) {
             return fitted_weights(*fits, grid, records, each);
           });
         }});
  }
  return maps;
}

}  // namespace

engine::Publication publish_choices(const SharedStudy& study, const MappedModels& mapped) {
  const std::vector<PlainMap> maps = list_maps(study, mapped);
  const auto place_of = [maps, fits = mapped.front()](const engine::Address& at) {
    return MapPlace(fits->shape_of(at.subject), at.subject == fits->group(), maps[at.part].path);
  };
  engine::Publication publication;
  io::TextDataset& names = publication.layout.texts.emplace_back(io::TextDataset{"/models"});
  for (const Model& model : study->cohorts.front().models) names.values.push_back(model.name);
  for (const Index subject : mapped.front()->mapped_subjects()) {
    for (Index part = 0; part < std::ssize(maps); ++part) {
      const engine::Address at{.subject = subject, .part = part};
      place_of(at).declare(publication.layout, maps[part].measure);
      publication.units.push_back({at, MapCost(mapped.front()->shape_of(subject)).cost});
    }
  }
  publication.start = [maps, place_of](Records& records, const engine::Output& output) {
    return [&](const engine::Unit& unit) {
      const PlainMap& map = maps[unit.address.part];
      place_of(unit.address).write(output, map.measure, map.values(records, unit.address.subject));
    };
  };
  return publication;
}

}  // namespace gyrus::analysis::composition
