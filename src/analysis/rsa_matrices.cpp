#include "rsa_matrices.hpp"

#include "gyrus/compute/block.hpp"
#include "rsa_layers.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Address;
using engine::Records;
using engine::Stage;
using engine::Unit;

void put_piece(const Items& items, Records& records, const Address& at, const Matrix& patterns) {
  const Index training = std::ssize(items.training);
  Matrix ordered = patterns(Eigen::all, items.training_then_test());
  Array means = ordered.leftCols(training).rowwise().mean();
  ordered.colwise() -= means.matrix();
  const Array squares = ordered.leftCols(training).rowwise().squaredNorm();
  means = (squares > 1e-24 * means.square()).select(means, NAN);
  Tile centred = Tile::Zero(items.count(), round_up(means.size(), compute::voxel_multiple));
  for (Index voxel = 0; voxel < means.size(); ++voxel) {
    if (!std::isnan(means[voxel])) centred.col(voxel) = ordered.row(voxel).cast<float>();
  }
  records.put("piece", at, centred);
  records.put("piece means", at, means);
  records.put("piece squares", at, squares);
}

void put_measurement(const Study& study, Records& records, const Address& at) {
  const Measurement found = study.measured->measure(
      records, at.subject, at.part, [&](Range voxels, const Matrix& patterns) {
        if (study.options.encoding)
          put_piece(study.items, records, {at.subject, -1, at.part, voxels}, patterns);
      });
  records.put("matrix", at, found.whole);
  for (const Index half : {0, 1})
    records.put("half", {at.subject, half, at.part}, found.halves[half]);
}

rsa::Rdm read_rdm(const Study& study, Records& records, const char* kind, const Address& at) {
  rsa::Rdm rdm(study.pairs());
  records.read(kind, at, rdm);
  return rdm;
}

}  // namespace

Stage check_stage(const SharedStudy& study, Index strands) {
  Stage stage{.name = "check", .checks_input = true, .records_per_unit = 1, .kept = true};
  const Index batches = std::ssize(study->batches);
  for (Index number = 0; number < batches; ++number) {
    const Batch& batch = study->batches[number];
    Unit unit{
        .address = {.part = batch.number, .piece = batch.model},
        .strands = study->options.searchlight ? Range{0, strands} : Range{number, number + 1}};
    for (const Index layer : indices_in(batch.layers)) {
      const LayerCost cost = cost_of(study->models.layers[layer], study->settings, study->items);
      unit.cost += cost.check;
      stage.bytes = std::max(stage.bytes, cost.bytes);
    }
    stage.units.push_back(unit);
  }
  stage.start = [study](Records&) {
    return [study](const Unit& unit) {
      for (const Index layer : indices_in(study->batch_at(unit.address).layers))
        check_layer(study->models.layers[layer], study->settings, study->items);
    };
  };
  return stage;
}

Stage layer_stage(const SharedStudy& study, const Indices& layers, Index strands) {
  Stage stage{.name = "layers", .prepares = true};
  for (const Index layer : layers) {
    const LayerCost cost = cost_of(study->models.layers[layer], study->settings, study->items);
    stage.units.push_back(
        {.address = {.part = layer}, .cost = cost.digest, .strands = {0, strands}});
    stage.bytes = std::max(stage.bytes, cost.bytes);
  }
  stage.start = [study](Records& records) {
    return [&records, study](const Unit& unit) {
      const Layer& layer = study->models.layers[unit.address.part];
      // In a shard, it may be another's to check.
      check_layer(layer, study->settings, study->items);
      records.put("layer", unit.address, digest(layer, study->settings, study->items, {}).matrix);
    };
  };
  return stage;
}

rsa::Scored read_layer(const Study& study, Records& records, Index layer) {
  return {read_rdm(study, records, "layer", {.part = layer}), study.measure};
}

Controls read_controls(const Study& study, Records& records) {
  Controls controls;
  for (const Index layer : study.models.controls)
    controls.emplace_back(layer, read_layer(study, records, layer));
  return controls;
}

Stage matrix_stage(const SharedStudy& study, Index strands) {
  const Measured& measured = *study->measured;
  const auto pairs = static_cast<double>(study->pairs());
  Stage stage{.name = "matrices",
              .bytes = measured.bytes() + 200 * pairs,
              .checks_input = !measured.reads_records,
              .prepares = true};
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    for (Index region = 0; region < study->regions(); ++region) {
      stage.units.push_back({.address = {.subject = subject, .part = region},
                             .cost = 1e6 + 1000 * pairs + measured.cost(subject, region),
                             .strands = {0, strands}});
      const Index pieces = std::ssize(pieces_of(measured.voxels(subject, region)));
      stage.records_per_unit = std::max(stage.records_per_unit, 4 + 3 * pieces);
    }
  }
  stage.start = [study](Records& records) {
    return [&records, study](const Unit& unit) { put_measurement(*study, records, unit.address); };
  };
  return stage;
}

rsa::Rdm read_matrix(const Study& study, Records& records, Index subject, Index region) {
  return read_rdm(study, records, "matrix", {.subject = subject, .part = region});
}

rsa::Rdm read_half(const Study& study, Records& records, Index subject, Index region, Index half) {
  const Address at{subject, half, region};
  return records.count<float>("half", at) == 0 ? rsa::Rdm() : read_rdm(study, records, "half", at);
}

Piece read_piece(const Study& study, Records& records, Index subject, Index region, Range voxels) {
  const Address at{subject, -1, region, voxels};
  Piece piece{Tile(study.items.count(), round_up(voxels.size(), compute::voxel_multiple)),
              Array(voxels.size()), Array(voxels.size())};
  records.read("piece", at, piece.centred);
  records.read("piece means", at, piece.means);
  records.read("piece squares", at, piece.squares);
  return piece;
}

}  // namespace gyrus::analysis::similarity
