#include "map_writer.hpp"
#include "rsa_results.hpp"
#include "rsa_scores.hpp"

namespace gyrus::analysis::similarity {
namespace {

MapPlace place_of(const Subject& subject) {
  return {subject, false, "encoding"};
}

void write_voxels(const Study& study, const Responses& responses, engine::Records& records,
                  const engine::Output& output, Index subject) {
  const Subject& shape = responses.data.subjects[subject];
  const Scores scores(study, records, Method::encoding, subject);
  Indices best;
  for (Index region = 0; region < study.regions(); ++region)
    best.push_back(scores.best_layer({.layers = {0, study.layers()}}, region));

  Eigen::ArrayXf of_best = Eigen::ArrayXf::Constant(shape.voxels, NAN);
  for (const Batch& batch : study.batches) {
    Tile r = Tile::Constant(batch.layers.size(), shape.voxels, NAN);
    for (Index region = 0; region < study.regions(); ++region) {
      const Indices& voxels = responses.voxels_of(subject, region);
      const Tile own = read_voxel_scores(study, records, subject, region, batch);
      r(Eigen::all, voxels) = own;
      if (batch.layers.contains(best[region]))
        of_best(voxels) = own.row(best[region] - batch.layers.begin).transpose();
    }
    write_region(output, place_of(shape).path("layer_r"), {batch.layers, {0, shape.voxels}}, r);
  }
  place_of(shape).write(output, "r", of_best);
}

}  // namespace

engine::Publication voxel_publication(const SharedStudy& study, const Responses& responses) {
  engine::Publication result;
  const Index widest_batch = std::ranges::max(study->batches, {}, [](const Batch& batch) {
                               return batch.layers.size();
                             }).layers.size();
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    const Subject& shape = responses.data.subjects[subject];
    place_of(shape).declare(result.layout, "r");
    result.layout.datasets.push_back(
        {place_of(shape).path("layer_r"), io::Element::float32, {study->layers(), shape.voxels}});
    const MapCost map(shape);
    result.units.push_back({{.subject = subject},
                            map.cost + 500 * static_cast<double>(study->layers() * shape.voxels)});
    result.bytes = std::max(result.bytes, map.bytes + Scores::bytes(*study) +
                                              8 * static_cast<double>(widest_batch * shape.voxels));
  }
  result.start = [study, &responses](engine::Records& records, const engine::Output& output) {
    return [&, study](const engine::Unit& unit) {
      write_voxels(*study, responses, records, output, unit.address.subject);
    };
  };
  return result;
}

}  // namespace gyrus::analysis::similarity
