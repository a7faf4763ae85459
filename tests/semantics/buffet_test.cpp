#include "gyrus/semantics/buffet.hpp"

#include "support/numerics.hpp"

namespace gyrus::semantics {
namespace {

TEST(Buffet, RecoversPlantedFeatures) {
  test::Generator random(1);
  const Matrix planted = (random.normal(60, 4).array() > 0).cast<double>();
  const Matrix data = planted * random.normal(4, 36) + 0.5 * random.normal(60, 36);
  constexpr Index sweeps = 300;
  Matrix traces(sweeps, 3);
  for (Index number = 0; number < traces.cols(); ++number) {
    BuffetChain chain(data, {1, "chain", static_cast<std::uint64_t>(number)});
    for (Index sweep = 0; sweep < 2 * sweeps; ++sweep) {
      chain.sweep();
      traces(sweep % sweeps, number) = chain.log_density();
    }
    EXPECT_EQ(kernel(chain.state().features), kernel(planted)) << "chain " << number;
    EXPECT_NEAR(chain.state().noise, 0.5, 0.05);
  }
  EXPECT_LT(split_r_hat(traces), 1.1);
}

// Geweke (2004): a chain that redraws its data after every sweep has the prior for its target.
TEST(Buffet, PassesTheJointDistributionTest) {
  constexpr Index items = 3;
  constexpr Index dimensions = 4;
  constexpr Index batches = 40;
  constexpr Index batch_length = 2500;
  constexpr double harmonic = 1 + 1.0 / 2 + 1.0 / 3;
  // Features, ones, features of the first item, of the first two, of all; alpha, its square, and
  // the first two moments of the logarithms of the scales.
  const RowVector prior{{harmonic, items, 1, 1.0 / 2, 1.0 / 3, 1, 2, 0, 1, 0, 1}};

  test::Generator random(2);
  BuffetChain chain(random.normal(items, dimensions), {2, "chain"});
  Matrix means = Matrix::Zero(batches, prior.size());
  for (Index step = 0; step < batches * batch_length; ++step) {
    chain.sweep();
    const auto& [z, alpha, noise, scale] = chain.state();
    means.row(step / batch_length) +=
        RowVector{{static_cast<double>(z.cols()), z.sum(), z.row(0).sum(), z.row(0).dot(z.row(1)),
                   z.colwise().prod().sum(), alpha, alpha * alpha, std::log(noise),
                   std::pow(std::log(noise), 2), std::log(scale), std::pow(std::log(scale), 2)}} /
        batch_length;
    chain.set_data(scale * z * random.normal(z.cols(), dimensions) +
                   noise * random.normal(items, dimensions));
  }
  for (Index i = 0; i < prior.size(); ++i) {
    const double mean = means.col(i).mean();
    const double error =
        (means.col(i).array() - mean).matrix().norm() / std::sqrt(batches * (batches - 1));
    EXPECT_NEAR(mean, prior[i], 4 * error) << "moment " << i;
    EXPECT_LT(error, 0.06 * std::max(1.0, prior[i])) << "moment " << i;
  }
}

TEST(Buffet, RHatSeesChainsThatDisagreeOrDrift) {
  const Matrix noise = test::Generator(3).normal(400, 4);
  EXPECT_NEAR(split_r_hat(noise), 1, 0.01);
  EXPECT_GT(split_r_hat(noise.rowwise() + RowVector{{0, 0, 0, 3}}), 1.5);
  EXPECT_GT(split_r_hat(noise.colwise() + Vector::LinSpaced(400, 0, 6)), 1.3);
}

}  // namespace
}  // namespace gyrus::semantics
