#include "gyrus/stats/clusters.hpp"

#include <random>
#include <set>

#include "gyrus/stats/heights.hpp"
#include "gyrus/stats/tail.hpp"
#include "gyrus/stats/tfce.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

/// Of any degree, with lone nodes.
Graph any_graph(Index nodes) {
  std::vector<std::set<std::int32_t>> around(nodes);
  for (Index edges = draw(0, 5 * nodes); edges > 0; --edges) {
    const auto a = static_cast<std::int32_t>(draw(0, nodes));
    const auto b = static_cast<std::int32_t>(draw(0, nodes));
    if (a == b) continue;
    around[a].insert(b);
    around[b].insert(a);
  }
  Graph graph;
  for (const auto& own : around) {
    graph.neighbours.insert(graph.neighbours.end(), own.begin(), own.end());
    graph.close_node();
  }
  return graph;
}

/// Quarters, so with ties.
std::vector<float> any_heights(Index nodes) {
  std::vector<float> heights(nodes);
  for (float& height : heights) height = static_cast<float>(draw(-12, 13)) / 4;
  return heights;
}

/// The nodes beyond the threshold that `node` reaches, by growing the set until it stops.
std::set<Index> reached(const Graph& graph, const std::vector<float>& heights, Index node,
                        double threshold) {
  std::set<Index> found{node};
  for (std::size_t before = 0; std::exchange(before, found.size()) != found.size();) {
    for (const Index member : found) {
      for (const Index next : graph.around(member)) {
        if (std::copysign(1, heights[node]) * heights[next] > threshold) found.insert(next);
      }
    }
  }
  return found;
}

TEST(Clusters, AreTheConnectedSetsOfOneSign) {
  expect_always([] {
    const Graph graph = any_graph(draw(1, 40));
    const std::vector<float> heights = any_heights(graph.nodes());
    const stats::Clusters found = stats::find_clusters(graph, heights, 1);
    RC_ASSERT(std::ssize(found.nodes) ==
              std::ranges::count_if(heights, [](float h) { return std::abs(h) > 1; }));
    for (const stats::Cluster& cluster : found.list) {
      const auto nodes = found.nodes_of(cluster);
      RC_ASSERT(std::set(nodes.begin(), nodes.end()) == reached(graph, heights, cluster.peak, 1));
      double mass = 0;
      for (const Index node : nodes) {
        mass += std::abs(heights[node]) - 1;
        RC_ASSERT(std::abs(heights[node]) <= std::abs(heights[cluster.peak]));
      }
      RC_ASSERT(mass == cluster.mass);
    }
  });
}

TEST(Tfce, IsItsIntegralOnAnyGraph) {
  expect_always(
      [] {
        const Graph graph = any_graph(draw(1, 30));
        const double power = static_cast<double>(draw(1, 5)) / 4;
        stats::Tfce tfce(graph, power);
        for (int use = 0; use < 2; ++use) {
          const std::vector<float> heights = any_heights(graph.nodes());
          const std::vector<float> found = tfce.map(heights);
          double largest = 0;
          for (Index node = 0; node < graph.nodes(); ++node) {
            double integral = 0;
            for (int step = 0; step < static_cast<int>(4 * std::abs(heights[node])); ++step) {
              const double low = step / 4.0;
              integral += std::pow(reached(graph, heights, node, low).size(), power) *
                          (std::pow(low + 0.25, 3) - std::pow(low, 3)) / 3;
            }
            RC_ASSERT(std::abs(found[node] - std::copysign(integral, heights[node])) <=
                      1e-6 * integral);
            largest = std::max(largest, integral);
          }
          RC_ASSERT(std::abs(tfce.largest(heights) - largest) <= 1e-6 * largest);
        }
      },
      100);
}

template <typename Distribution>
Tile sample(Distribution distribution, Index rows, Index columns) {
  std::mt19937_64 random(columns);  // NOLINT(cert-*): seeded on purpose
  return Tile::NullaryExpr(rows, columns, [&] { return static_cast<float>(distribution(random)); });
}

TEST(Heights, AreTheZOfAnyNullWhateverTheSignal) {
  Tile maps = sample(std::exponential_distribution(1.0), 100, 5000);
  maps.row(0).head(2000).array() += 50;
  const stats::Heights heights({}, stats::learn_knots(maps, false));
  // The values with p of 0.9, 0.1, 0.01 and 0.001.
  Eigen::ArrayXf values = -Eigen::Array<float, 5, 1>(0.9F, 0.1F, 0.01F, 0.001F, NAN).log();
  heights.apply(values);
  EXPECT_LT((values - Eigen::Array<float, 5, 1>(0, 1.2816F, 2.3263F, 3.0902F, 0)).abs().maxCoeff(),
            0.04);
  EXPECT_NEAR(heights.threshold(0.001), 3.0902, 1e-4);
}

TEST(Heights, LetNoMoreThanTheAskedShareOfATiedNullFormClusters) {
  const Tile maps = sample(std::binomial_distribution(12, 0.5), 100, 2000);
  const stats::Heights heights({}, stats::learn_knots(maps, false));
  Eigen::ArrayXf values = Eigen::ArrayXf::LinSpaced(13, 0, 12);
  heights.apply(values);
  // 10 or more of 12 have a chance of 0.019, and 11 or more of 0.003.
  EXPECT_LT(values[10], heights.threshold(0.01));
  EXPECT_GT(values[11], heights.threshold(0.01));
}

/// The fitted p of `value` in many nulls of 1,000 draws, in ascending order.
template <typename Distribution>
std::vector<double> fitted(Distribution distribution, double value) {
  const Tile nulls = sample(distribution, 300, 1000);
  std::vector<double> p;
  for (const auto& null : nulls.rowwise()) {
    if (const auto tail = stats::Tail::fit({null.begin(), null.end()}, 1000))
      p.push_back(tail->p(value));
  }
  std::ranges::sort(p);
  return p;
}

TEST(Tail, ReachesBelowTheCountsWithoutOverstating) {
  // Each value has a true p of 1e-5.
  for (const auto& p :
       {fitted(std::normal_distribution(), 4.2649), fitted(std::exponential_distribution(), 11.513),
        fitted(std::student_t_distribution(10.0), 7.527)}) {
    ASSERT_GT(p.size(), 250);
    EXPECT_GT(p[p.size() / 2], 1e-5);
    EXPECT_LT(p[p.size() / 2], 2e-4);
  }
}

TEST(Tail, DeclinesTiesBadFitsAndFewDraws) {
  EXPECT_TRUE(fitted(std::binomial_distribution(200, 0.5), 140).empty());
  const auto two_humps = [](auto& random) {
    return std::normal_distribution()(random) +
           (std::bernoulli_distribution(0.05)(random) ? 30 : 0);
  };
  EXPECT_TRUE(fitted(two_humps, 40).empty());
  const Tile few = sample(std::normal_distribution(), 1, 400);
  EXPECT_FALSE(stats::Tail::fit({few.data(), few.data() + 400}, 400));
}

}  // namespace
}  // namespace gyrus::test
