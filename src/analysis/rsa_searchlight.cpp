#include "rsa_searchlight.hpp"

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/rsa/predictor.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "map_tests.hpp"
#include "publications.hpp"
#include "rsa_matrices.hpp"
#include "rsa_spheres.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Records;

constexpr Index most_layers = 500;

/// The layers' matrices, and a predictor for each map.
struct Predictors {
  Predictors(const Study& study, Records& records) : controls(read_controls(study, records)) {
    for (Index layer = 0; layer < study.layers(); ++layer)
      matrices.push_back(read_layer(study, records, layer));
    for (const rsa::Scored& matrix : matrices) by_map.emplace_back(matrix);
    for (Index layer = 0; study.has_controls() && layer < study.layers(); ++layer)
      by_map.emplace_back(matrices[layer], controls_for(controls, layer));
  }

  Controls controls;
  std::vector<rsa::Scored> matrices;
  std::vector<rsa::Predictor> by_map;
};

/// A name that is fit for a path.
std::string path_of(std::string label) {
  std::ranges::replace_if(
      label, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return label;
}

/// The maps are the layers, and then any partial ones. A tile's record has a row for each, and then
/// one for each unique variance.
struct Searchlight {
  Searchlight(SharedStudy shared, const Responses& responses)
      : study(std::move(shared)),
        spheres(study->settings, responses),
        shapes(responses.data.subjects) {
    if (study->layers() > most_layers) {
      refuse("{}: a searchlight takes at most {} layers, not {}", study->settings.file.string(),
             most_layers, study->layers());
    }
    if (share_a_space(shapes)) shapes.push_back(shapes.front());
    // A tile's matrices are held through its draws.
    const Index widest =
        round_up(ceil_div(Index{1} << 22, study->pairs()), compute::voxel_multiple);
    for (Subject& shape : shapes)
      shape.tiles =
          split_by_length({0, shape.voxels}, std::min(widest, shape.tiles.front().size()));
    std::set<std::string> seen;
    for (Index layer = 0; layer < study->layers(); ++layer) {
      std::string letters = lower_case(paths.emplace_back(path_of(study->models.label(layer))));
      std::erase(letters, '_');
      if (letters.empty() || !seen.insert(letters).second)
        refuse(
            "{} needs a name that differs from the others' in its letters or digits, to name its "
            "maps",
            study->models.layers[layer].title);
    }
  }

  [[nodiscard]] Index maps() const { return study->layers() * (study->has_controls() ? 2 : 1); }
  [[nodiscard]] Index rows() const { return 2 * maps() - study->layers(); }
  [[nodiscard]] bool is_partial(Index map) const { return map >= study->layers(); }
  [[nodiscard]] std::string path(Index map) const {
    return (is_partial(map) ? "partial/" : "rsa/") + paths[map % study->layers()];
  }
  [[nodiscard]] MapPlace place(TestKey key) const {
    return {shapes[key.subject], key.subject == study->subjects(), path(key.part)};
  }
  [[nodiscard]] double bytes(Index subject) const {
    const Index held =
        12 * maps() + 4 * std::ssize(study->models.controls) * (12 + study->layers()) + 40;
    return spheres.bytes(subject, shapes[subject].tiles) +
           static_cast<double>(held * study->pairs());
  }

  void compare(Records& records, const Predictors& predictors, const engine::Address& at) const {
    const Index layers = study->layers();
    Tile values(rows(), at.voxels.size());
    spheres.for_each(records, at.subject, at.voxels, [&](Index voxel, rsa::Rdm matrix) {
      const rsa::Scored sphere(std::move(matrix), study->measure);
      for (Index layer = 0; layer < layers; ++layer) {
        values(layer, voxel) = static_cast<float>(rsa::compare(predictors.matrices[layer], sphere));
        if (!study->has_controls()) continue;
        const rsa::Partial partial = predictors.by_map[layers + layer].partial(sphere);
        values(layers + layer, voxel) = static_cast<float>(partial.correlation);
        values(2 * layers + layer, voxel) = static_cast<float>(partial.unique_variance);
      }
    });
    records.put("spheres", at, values);
  }

  [[nodiscard]] Eigen::ArrayXf read(Records& records, Index subject, Index row) const {
    Eigen::ArrayXf values(shapes[subject].voxels);
    for (const Range tile : shapes[subject].tiles) {
      records.read("spheres", {.subject = subject, .voxels = tile},
                   values.segment(tile.begin, tile.size()), row * tile.size());
    }
    return values;
  }

  SharedStudy study;
  SphereMatrices spheres;
  std::vector<Subject> shapes;  ///< of the subjects, and the group if they share a space
  std::vector<std::string> paths;
};

using Shared = std::shared_ptr<const Searchlight>;

/// The group's tiles wait for the merge.
std::function<Range(Range)> strands_of(const Responses& responses, Index subject) {
  return [&responses, subject](Range tile) {
    return subject < std::ssize(responses.subjects)
               ? responses.data.subjects[subject].strand_of(tile)
               : Range{};
  };
}

engine::Stage sphere_stage(const Shared& light, const Responses& responses) {
  engine::Stage stage{.name = "spheres"};
  const double comparing = static_cast<double>(light->maps() * light->study->pairs()) *
                           (light->study->measure == rsa::Measure::tau_a ? 2000 : 10);
  for (Index subject = 0; subject < std::ssize(light->shapes); ++subject) {
    stage.bytes = std::max(stage.bytes, light->bytes(subject));
    for (const Range tile : light->shapes[subject].tiles) {
      stage.units.push_back(
          {.address = {.subject = subject, .voxels = tile},
           .cost = (light->spheres.cost(subject) + comparing) * static_cast<double>(tile.size()),
           .strands = strands_of(responses, subject)(tile)});
    }
  }
  stage.start = [light](Records& records) {
    return
        [&records, light, predictors = std::make_shared<const Predictors>(*light->study, records)](
            const engine::Unit& unit) { light->compare(records, *predictors, unit.address); };
  };
  return stage;
}

StatisticSource statistics_of(const Shared& light, const std::shared_ptr<compute::Device>& device,
                              Records& records) {
  return [&records, light, device,
          predictors = std::make_shared<const Predictors>(*light->study, records)](
             const MapTest& test, Range tile) {
    const Study& study = *light->study;
    const auto targets = std::make_shared<rsa::Targets>(tile.size(), study.pairs());
    light->spheres.for_each(records, test.key.subject, tile, [&](Index voxel, rsa::Rdm matrix) {
      targets->set(voxel, {std::move(matrix), study.measure});
    });
    const auto draw = [&study, device, targets,
                       predictor = predictors->by_map[test.key.part].beyond_curves()](Range draws) {
      return predictor.statistics(*device, *targets,
                                  {study.settings.seed, study.items.count(), draws});
    };
    return std::make_shared<stats::HostStatistic>(
        *device, rsa::allowing_for_rounding(draw({-1, 0}).row(0)),
        [draw](Range draws, Eigen::Ref<Tile> out) { out = draw(draws); });
  };
}

SharedTests tests_of(const Shared& light, const Responses& responses) {
  const Study& study = *light->study;
  const std::shared_ptr<compute::Device> device = compute::make_cpu_device();
  Null null{
      .name = "null",
      .device = device,
      .start = [light, device](Records& records) { return statistics_of(light, device, records); },
      .light_inputs = {"check", "unpack", "clean", "layers"}};
  const auto pairs = static_cast<double>(study.pairs());
  for (Index subject = 0; subject < std::ssize(light->shapes); ++subject) {
    const Subject& shape = light->shapes[subject];
    const Index tile = shape.tiles.front().size();
    const NullCost cost{.per_voxel = light->spheres.cost(subject) + 100 * pairs,
                        .per_draw = 1.2 * pairs,
                        .bytes = light->bytes(subject) + 4 * pairs * static_cast<double>(tile) +
                                 3 * stats::HostStatistic::bytes(tile, study.settings.draws)};
    for (Index map = 0; map < light->maps(); ++map) {
      null.tests.push_back({.key = {subject, map},
                            .shape = &shape,
                            .is_group = subject == study.subjects(),
                            .map = light->path(map),
                            .draws = study.settings.draws,
                            .scale = {stats::Scale::Kind::z},
                            .cost = cost,
                            .strands = strands_of(responses, subject)});
    }
  }
  return std::make_shared<const MapTests>(study.settings, std::move(null));
}

/// `tests` is null without draws.
engine::Publication publication(const Shared& light, const SharedTests& tests) {
  engine::Publication result;
  for (Index subject = 0; subject < std::ssize(light->shapes); ++subject) {
    const MapCost each(light->shapes[subject]);
    result.bytes = std::max(result.bytes, each.bytes);
    for (Index map = 0; map < light->maps(); ++map) {
      light->place({subject, map}).declare(result.layout, "r");
      if (light->is_partial(map))
        light->place({subject, map}).declare(result.layout, "unique_variance");
      const double testing = tests ? tests->declare(result, {subject, map}) : 0;
      result.units.push_back({{.subject = subject, .part = map}, each.cost + testing});
    }
  }
  result.start = [light, tests](Records& records, const engine::Output& output) {
    return [&, light, tests](const engine::Unit& unit) {
      const TestKey key{unit.address.subject, unit.address.part};
      const Eigen::ArrayXf r = light->read(records, key.subject, key.part);
      light->place(key).write(output, "r", r);
      if (light->is_partial(key.part))
        light->place(key).write(
            output, "unique_variance",
            light->read(records, key.subject, key.part + light->study->layers()));
      if (tests) tests->write(records, output, key, "r", r);
    };
  };
  result.summarise = [light, tests, units = result.units](Records& records) {
    engine::Summary summary;
    for (const engine::Unit& unit : units) {
      const TestKey key{unit.address.subject, unit.address.part};
      const double least_p = tests ? tests->summarise(summary, records, key).least_p : NAN;
      summary.figures.push_back(
          {light->study->id(key.subject), light->path(key.part),
           "max_" + light->study->options.compare,
           light->read(records, key.subject, key.part).maxCoeff<Eigen::PropagateNumbers>(),
           least_p});
    }
    return summary;
  };
  return result;
}

}  // namespace

void add_searchlight(engine::Job& job, const SharedStudy& study, const Responses& responses) {
  const auto light = std::make_shared<const Searchlight>(study, responses);
  job.notes.push_back(fmt::format("Searchlight: {} spheres of up to {} voxels",
                                  light->shapes.front().voxels, light->spheres.widest()));
  if (std::ssize(light->shapes) < study->reported())
    job.notes.emplace_back("No group maps: the subjects' voxels differ.");
  job.stages.insert(job.stages.begin(), check_stage(study, job.strands));
  job.stages.push_back(layer_stage(study, indices_in({0, study->layers()}), job.strands));
  job.stages.push_back(sphere_stage(light, responses));
  const SharedTests tests = study->settings.draws > 0 ? tests_of(light, responses) : nullptr;
  if (tests) tests->add_stages(job);
  append(job.publication, publication(light, tests));
}

}  // namespace gyrus::analysis::similarity
