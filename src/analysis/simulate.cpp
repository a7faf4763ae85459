#include "gyrus/analysis/simulate.hpp"

#include <fmt/os.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/io/array_file.hpp"
#include "simulate_parts.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using namespace simulation;

constexpr double feature_memory = 0.8;
constexpr double most_values = 4e9;

void check(const Simulation& wanted, const fs::path& folder) {
  const auto need = [](bool holds, const char* rule) {
    if (!holds) refuse("simulate: {}", rule);
  };
  need(wanted.subjects > 0 && wanted.runs > 0 && wanted.voxels > 0,
       "--subjects, --runs and --voxels must be positive");
  const Index volumes = wanted.design == "film" ? wanted.volumes : phrase_volumes(wanted.design);
  need(wanted.design == "film" || volumes > 0,
       "--design must be film, adjective-noun, noun-noun or planted");
  need(volumes >= 4, "--volumes must be at least 4");
  need(!wanted.bands.empty() && std::ranges::min(wanted.bands) > 0,
       "--bands must be positive widths");
  need(std::abs(wanted.correlation) < 1, "--correlation must lie between -1 and 1");
  need(wanted.signal >= 0 && wanted.signal < 1, "--signal must be at least 0 and below 1");
  need(wanted.tr > 0 && std::isfinite(wanted.tr), "--tr must be positive");
  need(wanted.format == "nii.gz" || wanted.format == "npy", "--format must be nii.gz or npy");
  const double widest =
      static_cast<double>(std::max(wanted.voxels, std::ranges::max(wanted.bands)));
  need(static_cast<double>(volumes) * widest <= most_values, "a run may hold at most 4e9 values");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    refuse("{}: is not an empty folder", folder.string());
  }
}

/// With z-scored columns.
Tile read_band(const std::string& name, Index rows) {
  const std::size_t colon = name.rfind(":/");
  const auto array = io::open_array(
      {name.substr(0, colon), colon == std::string::npos ? "" : name.substr(colon + 1)});
  if (array->rows() != rows)
    refuse("{}: has {} rows, but --runs times --volumes is {}", name, array->rows(), rows);
  Matrix values(array->columns(), rows);
  array->read({0, rows}, {0, values.rows()}, {values.data(), std::size_t(values.size())});
  for (auto column : values.rowwise()) {
    column.array() -= column.mean();
    column.normalize();
  }
  if (!values.allFinite() || values.isZero()) refuse("{}: must be finite, and vary", name);
  return (std::sqrt(static_cast<double>(rows)) * values.transpose()).cast<float>();
}

std::vector<Tile> make_bands(const Simulation& wanted) {
  std::vector<Tile> bands;
  bands.reserve(wanted.features.size());
  for (const std::string& name : wanted.features)
    bands.push_back(read_band(name, wanted.runs * wanted.volumes));
  if (!bands.empty()) return bands;
  for (const Index width : wanted.bands) {
    const std::uint64_t band = bands.size();
    Tile values = smooth_series(wanted.runs * wanted.volumes, width, feature_memory,
                                {wanted.seed, "features", band});
    if (band > 0) {
      const Tile mixtures =
          gaussian(bands[0].cols(), width, {wanted.seed, "mixtures", band}).colwise().normalized();
      values = wanted.correlation * (bands[0] * mixtures) +
               std::sqrt(1 - wanted.correlation * wanted.correlation) * values;
    }
    bands.push_back(values);
  }
  return bands;
}

std::string response_name(const Simulation& wanted, const std::string& subject, Index run) {
  return fmt::format("sub-{}_run-{}_bold.{}", subject, run + 1, wanted.format);
}

void write_config(const Simulation& wanted, const fs::path& file) {
  std::vector<std::string> runs;
  for (const Index run : indices_in({0, wanted.runs}))
    runs.push_back(response_name(wanted, "{subject}", run));
  auto out = fmt::output_file(file.string());
  out.print(
      "# Simulated: truth.nii.gz holds the number of the band that drives each voxel, or 0.\n"
      "analysis = \"encoding\"\nseed = {}\n\n[data]\nsubjects = {}\nresponses = {}\n"
      "mask = \"mask.nii.gz\"\ntr = {}\n",
      wanted.seed, subject_ids(wanted), runs, wanted.tr);
  const std::size_t count = wanted.features.empty() ? wanted.bands.size() : wanted.features.size();
  for (std::size_t band = 1; band <= count; ++band) {
    out.print("\n[[band]]\nname = \"band{0}\"\nfile = \"band{0}.npy\"\n", band);
  }
  out.close();
}

void simulate_film(const Simulation& simulation, const fs::path& folder) {
  const std::vector<Tile> bands = make_bands(simulation);
  const auto [space, slabs] = make_brain(simulation, std::ssize(bands), folder);
  for (std::size_t band = 0; band < bands.size(); ++band)
    write_responses(folder / fmt::format("band{}.npy", band + 1), space, bands[band]);

  for (const std::string& id : subject_ids(simulation)) {
    for (Index run = 0; run < simulation.runs; ++run) {
      Tile responses = std::sqrt(1 - simulation.signal) *
                       smooth_series(simulation.volumes, simulation.voxels, noise_memory,
                                     {simulation.seed, "noise " + id, std::uint64_t(run)});
      for (std::size_t band = 0; band < bands.size(); ++band) {
        const Tile weights =
            tuning(simulation.seed, id, band, bands[band].cols(), slabs[band].size());
        responses.middleCols(slabs[band].begin, slabs[band].size()) +=
            bands[band].middleRows(run * simulation.volumes, simulation.volumes) *
            Tile(std::sqrt(simulation.signal) * weights.colwise().normalized());
      }
      write_responses(folder / response_name(simulation, id, run), space, responses);
    }
  }
  write_config(simulation, folder / "config.toml");
}

}  // namespace

void simulate(const Simulation& simulation, const fs::path& folder) {
  check(simulation, folder);
  fs::create_directories(folder);
  (simulation.design == "film" ? simulate_film : simulate_phrases)(simulation, folder);
}

}  // namespace gyrus::analysis
