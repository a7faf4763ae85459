#include "robust_t.hpp"

#include "group_voxels.hpp"
#include "gyrus/stats/host_statistic.hpp"

namespace gyrus::stats {
namespace {

using compute::Block;

/// Of a: a draw that equals the observed t must not fall short of it by rounding.
constexpr float slack = 4e-6F;
/// Draws whose products stay in the first cache.
constexpr Index draws_at_once = 24;

Block block_of(Tile& tile) {
  return {tile.data(), tile.rows(), tile.cols(), tile.cols()};
}

Tile padded_zeros(Index rows, Index voxels) {
  return Tile::Zero(rows, round_up(voxels, compute::voxel_multiple));
}

/// Factor 0 is a. Factors 1 + 2k and 2 + 2k are entry k of c and g.
using Factor = std::function<void(Index factor, Range rows, Range strip, Tile& out)>;

void fill_t(Index columns, const Factor& factor, Eigen::Ref<Tile> out) {
  Tile a;
  Tile c;
  Tile g;
  Tile variance;
  for (const Range voxels : split_by_length({0, out.cols()}, 2 * compute::voxel_multiple)) {
    const Range strip{voxels.begin, round_up(voxels.end, compute::voxel_multiple)};
    for (const Range rows : split_by_length({0, out.rows()}, draws_at_once)) {
      for (Tile* each : {&a, &c, &g}) each->resize(rows.size(), strip.size());
      factor(0, rows, strip, a);
      variance = (1 - slack) * a;
      for (Index column = 0; column < columns; ++column) {
        factor(1 + 2 * column, rows, strip, c);
        factor(2 + 2 * column, rows, strip, g);
        variance += c.cwiseProduct(g);
      }
      out.block(rows.begin, voxels.begin, rows.size(), voxels.size()) =
          (c.array() * variance.array().max(1e-20F).rsqrt()).leftCols(voxels.size());
    }
  }
}

}  // namespace

std::shared_ptr<Statistic> flipped_t(compute::Device& device, const GroupModel& model,
                                     const GroupFit& whole, const SignFlips& flips,
                                     const Tile& maps) {
  const Index families = model.family_count();
  const Index columns = whole.basis.cols();
  Eigen::ArrayXf observed = Eigen::ArrayXf::Constant(maps.cols(), NAN);
  std::vector<Tile> terms(1 + 2 * columns);
  for (Tile& each : terms) each = padded_zeros(&each == terms.data() ? 1 : families, maps.cols());
  Vector residuals;
  Vector scores;
  Matrix c;
  Matrix g;
  for_each_voxel(model, whole, maps, [&](const GroupVoxel& voxel) {
    const GroupFit& fit = voxel.fit;
    residuals = voxel.residuals - fit.nuisance() * (fit.wary_fit * voxel.residuals);
    scores.setZero(families);
    c.setZero(families, fit.basis.cols());
    for (Index subject = 0; subject < model.subjects(); ++subject) {
      scores[model.families[subject]] += fit.say[subject] * residuals[subject];
      c.row(model.families[subject]) += residuals[subject] * fit.basis.row(subject);
    }
    const double shrinkage = 1 / (fit.caution * fit.caution);
    g = shrinkage * (c * fit.family_gram - 2 * scores.asDiagonal() * fit.family_basis);
    observed[voxel.number] = static_cast<float>(voxel.t);
    terms[0](0, voxel.number) = static_cast<float>(shrinkage * scores.squaredNorm());
    // Fewer subjects may span fewer columns. The tested one stays last.
    for (Index column = 0, at = 1 + 2 * (columns - c.cols()); column < c.cols(); ++column) {
      terms[at++].col(voxel.number) = c.col(column).cast<float>();
      terms[at++].col(voxel.number) = g.col(column).cast<float>();
    }
  });
  return std::make_shared<HostStatistic>(
      device, observed,
      [=, terms = std::move(terms), cpu = std::shared_ptr(compute::make_cpu_device())](
          Range draws, const Eigen::Ref<Tile>& out) mutable {
        Tile signs = flips.signs(draws).rightCols(families);
        const auto factor = [&](Index number, Range rows, Range strip, Tile& product) {
          if (number == 0) {
            product.rowwise() = terms[0].row(0).segment(strip.begin, strip.size());
            return;
          }
          cpu->multiply(block_of(signs).slice(rows), block_of(terms[number]).strip(strip),
                        block_of(product), compute::Update::assign);
        };
        fill_t(columns, factor, out);
      });
}

std::shared_ptr<Statistic> permuted_t(compute::Device& device, const GroupModel& model,
                                      const GroupFit& whole, const Shuffles& shuffles,
                                      const Tile& maps) {
  Eigen::ArrayXf observed = Eigen::ArrayXf::Constant(maps.cols(), NAN);
  Tile residuals = padded_zeros(maps.rows(), maps.cols());
  for_each_voxel(model, whole, maps, [&](const GroupVoxel& voxel) {
    observed[voxel.number] = static_cast<float>(voxel.t);
    residuals.col(voxel.number) = voxel.residuals.cast<float>();
  });
  Tile squares = residuals.cwiseAbs2();

  const Index columns = whole.basis.cols();
  const Vector weights = whole.say.cwiseAbs2();
  const Matrix weighted = weights.asDiagonal() * whole.basis;
  Matrix factors(maps.rows(), 1 + 2 * columns);
  factors.col(0) = weights;
  factors(Eigen::all, Eigen::seqN(1, columns, 2)) = whole.basis;
  factors(Eigen::all, Eigen::seqN(2, columns, 2)) =
      whole.basis * (whole.basis.transpose() * weighted) - 2 * weighted;
  return std::make_shared<HostStatistic>(
      device, observed,
      [=, residuals = std::move(residuals), squares = std::move(squares),
       cpu = std::shared_ptr(compute::make_cpu_device())](Range draws,
                                                          const Eigen::Ref<Tile>& out) mutable {
        const std::vector<Indices> dealt = shuffles.labellings(draws);
        std::vector<Tile> operators(factors.cols());
        for (Index number = 0; number < factors.cols(); ++number) {
          operators[number] =
              Tile::NullaryExpr(draws.size(), factors.rows(), [&](Index draw, Index subject) {
                return compute::to_float(factors(dealt[1 + draw][subject], number));
              });
        }
        const auto factor = [&](Index number, Range rows, Range strip, Tile& product) {
          cpu->multiply(block_of(operators[number]).slice(rows),
                        block_of(number == 0 ? squares : residuals).strip(strip), block_of(product),
                        compute::Update::assign);
        };
        fill_t(columns, factor, out);
      });
}

}  // namespace gyrus::stats
