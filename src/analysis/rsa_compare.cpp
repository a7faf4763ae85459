#include "gyrus/ridge/leave_one_out.hpp"
#include "gyrus/rsa/predictor.hpp"
#include "rsa_encoding.hpp"
#include "rsa_layers.hpp"
#include "rsa_matrices.hpp"
#include "rsa_records.hpp"

namespace gyrus::analysis::similarity {
namespace {

using engine::Address;
using engine::Records;

/// What all batches are compared with in a block of regions.
struct Block {
  Block(const Study& study, Records& records, Range regions)
      : whole(read_all(study, records, regions), regions.size(), study.measure) {
    if (study.options.classical && study.settings.draws > 0) targets.emplace(whole.all());
    if (!study.items.is_split()) return;
    if (study.options.classical) training.emplace(whole.among(study.items.training));
    test.emplace(whole.among(study.items.test));
  }

  static std::vector<rsa::Rdm> read_all(const Study& study, Records& records, Range regions) {
    std::vector<rsa::Rdm> matrices;
    for (Index subject = 0; subject < study.subjects(); ++subject) {
      for (const Index region : indices_in(regions))
        matrices.push_back(read_matrix(study, records, subject, region));
    }
    return matrices;
  }

  Panel whole;
  std::optional<Panel> training, test;
  std::optional<rsa::Targets> targets;
};

/// One unit's results by one method, from matrices of layers x targets.
class Sheet {
 public:
  Sheet(const Study& study, Records& records, const Address& at, Method method)
      : study_(study),
        records_(records),
        at_(at),
        method_(method),
        layers_(study.batch_at(at).layers.size()),
        targets_(study.reported() * at.voxels.size()),
        scores_(layers_ * targets_) {}

  void set(double Score::*field, const Matrix& values) {
    for_each([&](Index layer, Index target, Index place) {
      scores_[place].*field = values(layer, target);
    });
  }

  /// The comparison, with its interval.
  void estimate(std::span<const Panel> layers, const Panel& measured) {
    set(&Score::value, compare(layers, measured));
    if (study_.options.bootstrap > 0)
      set(&Score::margin, bootstrap_margins(study_, layers, measured));
  }

  void hold_out(std::span<const Panel> layers, const Panel& measured) {
    set(&Score::test, compare(layers, measured));
    Eigen::MatrixXf terms(study_.items.test.size(), scores_.size());
    for_each([&](Index layer, Index target, Index place) {
      terms.col(place) = rsa::item_terms(layers[layer][target], measured[target]);
    });
    records_.put(kind::item_terms(method_), at_, terms);
  }

  /// The batch's share of its model's DepthTerms.
  void weigh_by_depth(std::span<const Panel> layers, const Panel& measured) {
    const Batch& batch = study_.batch_at(at_);
    const Range all = study_.models.all[batch.model].layers;
    if (all.size() == 1) return;
    const auto depth = [&](Index layer) {
      return static_cast<float>(study_.models.layers[layer].depth);
    };
    const float middle = Eigen::ArrayXf::NullaryExpr(all.size(), [&](Index i) {
                           return depth(all.begin + i);
                         }).mean();
    Eigen::ArrayXXf terms =
        Eigen::ArrayXXf::Zero(rsa::item_count(measured[0].unit.size()), 2 * targets_);
    for_each([&](Index layer, Index target, Index /*place*/) {
      const Eigen::ArrayXf own =
          rsa::item_terms(layers[layer][target], measured[target]) / static_cast<float>(all.size());
      terms.col(2 * target) += own;
      terms.col(2 * target + 1) += (depth(batch.layers.begin + layer) - middle) * own;
    });
    records_.put(kind::depth_terms(method_), at_, terms);
  }

  /// `statistics` gives orders x (layers x targets).
  void permute(Index items, const std::function<Tile(const rsa::Orders&)>& statistics) {
    const Index draws = study_.settings.draws;
    if (draws == 0) return;
    Indices columns(scores_.size());
    for_each([&](Index layer, Index target, Index place) {
      columns[place] = layer * targets_ + target;
    });
    const auto tallies = tally_families(study_.reported(), draws, [&](Range some) -> Tile {
      return statistics({study_.settings.seed, items, some})(Eigen::all, columns);
    });
    Tile maxima(study_.reported(), draws);
    auto score = scores_.begin();
    for (Index subject = 0; subject < maxima.rows(); ++subject) {
      const stats::Tally& tally = tallies[subject];
      maxima.row(subject) = tally.maxima;
      for (Index i = 0; i < tally.observed.size(); ++i, ++score) {
        score->statistic = tally.observed[i];
        score->reached = tally.reached[i];
      }
    }
    records_.put(kind::maxima(method_), at_, maxima);
  }

  void put() const { records_.put(kind::scores(method_), at_, scores_); }

 private:
  template <typename Visit>
  void for_each(const Visit& visit) const {
    const Index regions = at_.voxels.size();
    for (Index layer = 0; layer < layers_; ++layer) {
      for (Index target = 0; target < targets_; ++target)
        visit(layer, target, (target / regions * layers_ + layer) * regions + target % regions);
    }
  }

  const Study& study_;
  Records& records_;
  Address at_;
  Method method_;
  Index layers_, targets_;
  std::vector<Score> scores_;
};

class Comparer {
 public:
  Comparer(SharedStudy study, Records& records)
      : owner_(std::move(study)),
        study_(*owner_),
        records_(records),
        controls_(read_controls(study_, records)) {}

  void run(const Address& at) {
    const Block& block = block_(at.voxels, [&] { return Block(study_, records_, at.voxels); });
    std::vector<Panel> layers;
    std::vector<Matrix> kernels;
    for (const Index layer : indices_in(study_.batch_at(at).layers)) {
      Digest found = digest(study_.models.layers[layer], study_.settings, study_.items,
                            {study_.options.classical, study_.options.encoding});
      layers.emplace_back(std::move(found.matrix), study_.measure);
      kernels.push_back(std::move(found.kernel));
    }
    if (study_.options.classical) classical(at, block, layers);
    if (study_.has_controls()) partial(at, block, layers);
    if (study_.options.encoding) encoding(at, *block.test, std::move(kernels));
  }

 private:
  void classical(const Address& at, const Block& block, const std::vector<Panel>& layers) {
    Sheet sheet(study_, records_, at, Method::classical);
    sheet.estimate(layers, block.whole);
    if (block.training && block.test) {
      std::vector<Panel> training, test;
      for (const Panel& layer : layers) {
        training.push_back(layer.among(study_.items.training));
        test.push_back(layer.among(study_.items.test));
      }
      sheet.set(&Score::training, compare(training, *block.training));
      sheet.hold_out(test, *block.test);
      sheet.weigh_by_depth(layers, block.whole);
    }
    if (!study_.measured->triplets.empty()) sheet.set(&Score::beside, triplet_accuracies(layers));
    std::vector<rsa::Predictor> predictors;
    predictors.reserve(layers.size());
    for (const Panel& layer : layers) predictors.emplace_back(layer[0]);
    permute(sheet, block, predictors);
    sheet.put();
  }

  void partial(const Address& at, const Block& block, const std::vector<Panel>& layers) {
    Sheet sheet(study_, records_, at, Method::partial);
    std::vector<rsa::Predictor> predictors;
    Matrix correlations(layers.size(), block.whole.size());
    Matrix variances = correlations;
    for (Index layer = 0; layer < correlations.rows(); ++layer) {
      const rsa::Predictor predictor(
          layers[layer][0], controls_for(controls_, study_.batch_at(at).layers.begin + layer));
      if (block.targets) predictors.push_back(predictor.beyond_curves());
      for (Index target = 0; target < correlations.cols(); ++target) {
        const rsa::Partial found = predictor.partial(block.whole[target]);
        correlations(layer, target) = found.correlation;
        variances(layer, target) = found.unique_variance;
      }
    }
    sheet.set(&Score::value, correlations);
    sheet.set(&Score::beside, variances);
    permute(sheet, block, predictors);
    sheet.put();
  }

  void encoding(const Address& at, const Panel& measured, std::vector<Matrix> kernels) {
    const Predictions found = predict(study_, records_, *device_, std::move(kernels), at.voxels);
    Sheet sheet(study_, records_, at, Method::encoding);
    sheet.estimate(found.matrices, measured);
    sheet.hold_out(found.matrices, measured);
    sheet.weigh_by_depth(found.matrices, measured);
    sheet.set(&Score::training, found.training_r2);
    sheet.set(&Score::beside, found.test_r);
    // The measured matrix is the one that moves, as the batch's layers then share that work.
    const Index layers = std::ssize(found.matrices);
    sheet.permute(std::ssize(study_.items.test), [&](const rsa::Orders& orders) {
      Tile all(orders.count(), layers * measured.size());
      rsa::Targets predicted(layers, measured[0].unit.size());
      for (Index target = 0; target < measured.size(); ++target) {
        for (Index layer = 0; layer < layers; ++layer)
          predicted.set(layer, found.matrices[layer][target]);
        all(Eigen::all, Eigen::seqN(target, layers, measured.size())) =
            rsa::Predictor(measured[target]).statistics(*device_, predicted, orders);
      }
      return all;
    });
    sheet.put();
    for (Index target = 0; study_.options.voxel_scores && target < std::ssize(found.voxel_r);
         ++target) {
      const Range regions = at.voxels;
      records_.put(kind::voxel_scores,
                   voxel_address(study_, study_.batch_at(at), target / regions.size(),
                                 regions.begin + target % regions.size()),
                   found.voxel_r[target]);
    }
  }

  void permute(Sheet& sheet, const Block& block, const std::vector<rsa::Predictor>& predictors) {
    if (!block.targets) return;
    sheet.permute(study_.items.count(), [&](const rsa::Orders& orders) {
      const Index targets = block.whole.size();
      Tile all(orders.count(), std::ssize(predictors) * targets);
      for (Index layer = 0; layer < std::ssize(predictors); ++layer)
        all.middleCols(layer * targets, targets) =
            predictors[layer].statistics(*device_, *block.targets, orders);
      return all;
    });
  }

  [[nodiscard]] Matrix triplet_accuracies(const std::vector<Panel>& layers) const {
    Matrix accuracies(layers.size(), study_.reported());
    for (Index layer = 0; layer < accuracies.rows(); ++layer) {
      for (Index subject = 0; subject < study_.subjects(); ++subject)
        accuracies(layer, subject) =
            rsa::triplet_accuracy(layers[layer][0].values, study_.measured->triplets[subject]);
    }
    accuracies.rightCols<1>() = accuracies.leftCols(study_.subjects()).rowwise().mean().eval();
    return accuracies;
  }

  SharedStudy owner_;
  const Study& study_;
  Records& records_;
  Controls controls_;
  std::shared_ptr<compute::Device> device_ = compute::make_cpu_device();
  engine::Latest<Range, Block> block_;
};

struct Load {
  double cost, bytes;
};

/// Of a batch with this many layers, but for reading them.
Load load_of(const Study& study, Index layer_count, Range block) {
  constexpr double ranking = 400;  // per pair
  constexpr double moving = 40;
  const auto layers = static_cast<double>(layer_count);
  const auto targets = static_cast<double>(study.reported() * block.size());
  const auto draws = static_cast<double>(study.settings.draws);
  const auto samples = static_cast<double>(1 + study.options.bootstrap);
  const auto controls = static_cast<double>(study.models.controls.size());
  const double comparing = study.measure == rsa::Measure::tau_a ? 3000 : 15;
  const auto pairs = static_cast<double>(study.pairs());
  const double tests = layers * targets;
  Load load{1e6 + 600 * draws * static_cast<double>(study.items.count()),
            pairs * (36 * (targets + layers) + 12 * controls * (3 + layers) + 60) +
                tests * static_cast<double>(100 + 12 * draws_at_once + 4 * study.items.count()) +
                8 * draws * static_cast<double>(study.reported())};
  if (study.options.classical) {
    load.cost += pairs * samples *
                 (ranking * (layers + (samples > 1 ? targets : 0)) + 2 * comparing * tests);
    load.cost += pairs * draws * layers * (moving + targets) * (controls > 0 ? 2 : 1);
  }
  if (!study.options.encoding) return load;

  const Index training = std::ssize(study.items.training);
  const Index test = std::ssize(study.items.test);
  const Index given = std::ssize(study.settings.search.alphas);
  double voxels = 0;
  for (Index subject = 0; subject < study.subjects(); ++subject) {
    for (const Index region : indices_in(block))
      voxels += static_cast<double>(study.measured->voxels(subject, region));
  }
  const ridge::LeaveOneOut::Cost ridge = ridge::LeaveOneOut::cost(training, test, given);
  const auto test_pairs = static_cast<double>(rsa::pair_count(test));
  load.cost +=
      layers *
      (ridge.setup + voxels * (ridge.per_voxel + 6 * test_pairs + 200 * static_cast<double>(test)));
  load.cost +=
      test_pairs * targets * (samples * layers * (ranking + comparing) + draws * (moving + layers));
  load.bytes += layers * (ridge.bytes + 16 * pairs + 20 * voxels) + 20 * tests * test_pairs +
                24 * static_cast<double>(study.items.count() * widest_piece);
  return load;
}

}  // namespace

engine::Stage compare_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "compare", .kept = true};
  Index setup = 0;
  for (const Range block : study->region_blocks) {
    const Index targets = study->reported() * block.size();
    stage.records_per_unit =
        std::max(stage.records_per_unit, 11 + (study->options.encoding ? targets : 0));
    std::map<Index, Load> by_layers;
    ++setup;
    for (Index number = 0; number < std::ssize(study->batches); ++number) {
      const Batch& batch = study->batches[number];
      const Index count = batch.layers.size();
      if (!by_layers.contains(count)) by_layers[count] = load_of(*study, count, block);
      double cost = by_layers[count].cost;
      for (const Index layer : indices_in(batch.layers)) {
        const LayerCost own = cost_of(study->models.layers[layer], study->settings, study->items);
        cost += own.digest;
        stage.bytes = std::max(stage.bytes, by_layers[count].bytes + own.bytes);
      }
      stage.units.push_back({study->address(batch, block),
                             cost,
                             setup,
                             1000 * static_cast<double>(targets * study->pairs()),
                             {number, number + 1}});
    }
  }
  stage.start = [study](Records& records) {
    return [comparer = std::make_shared<Comparer>(study, records)](const engine::Unit& unit) {
      comparer->run(unit.address);
    };
  };
  return stage;
}

}  // namespace gyrus::analysis::similarity
