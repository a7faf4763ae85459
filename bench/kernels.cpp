// Times the hot loops on one device, beside that device's rate on one large matrix product.
#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <chrono>
#include <iostream>
#include <map>
#include <thread>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/core/random.hpp"
#include "gyrus/ridge/search.hpp"
#include "gyrus/stats/score_statistic.hpp"

namespace gyrus {
namespace {

using compute::Buffer;
using compute::Device;

struct Workload {
  Index samples;
  Indices widths;
};

const std::map<std::string, Workload> workloads{{"movie", {1920, {147, 8, 4, 1}}},
                                                {"delayed", {1920, {588, 32, 16, 4}}},
                                                {"wide", {1920, {2000, 1000, 4, 1}}},
                                                {"events", {200, {2000, 8, 4, 1}}}};

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Tile noise(Index rows, Index columns, std::uint64_t index) {
  RandomStream random(1, "benchmark", index);
  return Tile::NullaryExpr(rows, columns,
                           [&] { return static_cast<float>(random.uniform() - 0.5); });
}

/// The best of a few, in multiply-adds per second.
double product_rate(Device& device, Index size) {
  const Buffer a = Buffer::of_floats(device, noise(size, size, 0));
  Buffer buffer;
  const compute::Block out = buffer.resize(device, size, size);
  double least = INFINITY;
  for (int trial = 0; trial < 5; ++trial) {
    least = std::min(least, seconds_of([&] {
                       device.multiply(a.block(), a.block(), out, compute::Update::assign);
                       compute::download(device, out.row(0));
                     }));
  }
  return std::pow(size, 3) / least;
}

ridge::Problem make_problem(const Workload& workload) {
  ridge::Problem problem{.models = {{}}, .candidates = ridge::draw_candidates(20, 4, 1)};
  problem.features.bands = ranges_of_lengths(workload.widths);
  problem.features.values =
      noise(workload.samples, problem.features.bands.back().end, 0).cast<double>();
  problem.folds = design::make_nested_splits({{0, workload.samples}}, {5}, {5});
  for (const Range band : problem.features.bands) problem.models.push_back(indices_in(band));
  for (int step = 0; step < 20; ++step) problem.alphas.push_back(std::pow(10, 7 - 8.0 * step / 19));
  return problem;
}

/// Tiles on the host. As in a run, one is copied while the one before is worked on, and is kept
/// if the device has a cache.
class Tiles {
 public:
  Tiles(Device& device, Index samples, Index voxels) : device_(device) {
    const Index widest =
        device.grain().tile_bytes / Index{sizeof(float)} / std::max<Index>(samples, 1024);
    for (const Range tile : split_evenly({0, voxels}, ceil_div(voxels, widest))) {
      host_.push_back(
          std::make_shared<Tile>(compute::padded(noise(samples, tile.size(), tile.end))));
    }
    copies_.resize(host_.size());
  }

  [[nodiscard]] Index count() const { return std::ssize(host_); }

  [[nodiscard]] const Tile& on_host(Index i) const { return *host_[i]; }

  compute::Block get(Index i) {
    const auto& tile = host_[i % count()];
    compute::Memory& copy = copies_[i % count()];
    if (!copy) copy = device_.upload({tile, tile->data()}, tile->size() * Index{sizeof(float)});
    return {static_cast<float*>(copy.get()), tile->rows(), tile->cols(), tile->cols()};
  }

 private:
  Device& device_;
  std::vector<std::shared_ptr<Tile>> host_;
  std::vector<compute::Memory> copies_;
};

void time_search(Device& device, const std::string& name, Index voxels, Index folds, double rate) {
  const ridge::Problem problem = make_problem(workloads.at(name));
  const ridge::Plan plan = ridge::make_plan(problem, voxels, device.grain().form_width);
  Tiles tiles(device, problem.features.values.rows(), voxels);
  double streaming = 0;
  double work = 0;
  const double all = seconds_of([&] {
    for (Index number = 0; number < folds; ++number) {
      const ridge::Fold fold(problem, plan, number);
      for (const ridge::Batch& batch : plan.batches) {
        ridge::Search search(device, fold, batch);
        work += search.multiply_adds() * static_cast<double>(voxels);
        streaming += seconds_of([&] {
          for (Index i = 0; i < tiles.count(); ++i) {
            search.best(tiles.get(i), std::ssize(problem.models), [&] { tiles.get(i + 1); });
          }
        });
      }
    }
  });
  fmt::print("| {} | {:.2f} | {:.2f} | {:.0f} | {:.0f}% | {:.0f}% |\n", name, all - streaming,
             streaming, 2e-9 * work / streaming, 100 * work / streaming / rate,
             100 * work / all / rate);
}

void time_null(Device& device, Index voxels, Index draws) {
  const ridge::Problem problem = make_problem(workloads.at("movie"));
  const Range samples{0, problem.features.values.rows()};
  const stats::Sampling sampling{{samples}, 1.5, stats::time_blocks({samples})};
  Tiles tiles(device, samples.size(), voxels);
  const double seconds = seconds_of([&] {
    stats::SignOperators signs(device, {1, sampling.blocks.count(), draws}, sampling.blocks);
    for (const Indices& lacked : problem.models) {
      const stats::Contrast contrast(
          problem.features,
          lacked.empty() ? indices_in({0, problem.features.values.cols()}) : lacked, sampling);
      stats::ScoreStatistic statistic(
          device, contrast, contrast.noise_of(noise(samples.size(), 200, 0).cast<double>()), signs);
      for (Index i = 0; i < tiles.count(); ++i) {
        statistic.load(tiles.on_host(i));
        stats::tally_draws(device, statistic, {0, draws}, tiles.on_host(i).cols());
      }
    }
  });
  fmt::print("\nNull of the five `movie` maps, {} draws: {:.2f} s\n", draws, seconds);
}

int run(int argc, char** argv) {
  namespace po = boost::program_options;
  std::string name;
  std::vector<std::string> chosen{"movie", "delayed", "wide", "events"};
  Index voxels = 0;
  Index folds = 0;
  Index draws = 0;
  po::options_description options("gyrus-kernels");
  options.add_options()("help", "show this help")("device", po::value(&name)->default_value("cpu"),
                                                  "cpu or cuda")(
      "workloads", po::value(&chosen)->multitoken(), "of movie, delayed, wide and events")(
      "voxels", po::value(&voxels)->default_value(50000), "to stream")(
      "folds", po::value(&folds)->default_value(5), "how many of the 5 outer folds to run")(
      "draws", po::value(&draws)->default_value(10000), "of the null; 0 skips it");
  po::variables_map values;
  po::store(po::parse_command_line(argc, argv, options), values);
  po::notify(values);
  if (values.count("help") > 0) return std::cout << options ? 0 : 1;

  use_one_blas_thread();
  const auto device = compute::make_device(name, 0, std::thread::hardware_concurrency());
  device->require(0);
  const double rate = product_rate(*device, name == "cpu" ? 1600 : 8192);
  fmt::print("{}: {:.0f} GFLOP/s on one large product; {} voxels, {} outer folds\n\n",
             device->description(), 2e-9 * rate, voxels, std::min<Index>(folds, 5));
  fmt::print(
      "| Workload | Factorising, s | Streaming, s | GFLOP/s streaming | Share of the rate | With "
      "factorising |\n"
      "|---|---|---|---|---|---|\n");
  for (const std::string& workload : chosen)
    time_search(*device, workload, voxels, std::min<Index>(folds, 5), rate);
  if (draws > 0) time_null(*device, voxels, draws);
  return 0;
}

}  // namespace
}  // namespace gyrus

int main(int argc, char** argv) try {
  return gyrus::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "gyrus-kernels: " << error.what() << '\n';
  return 2;
}
