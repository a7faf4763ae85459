#include "gyrus/ridge/search.hpp"

#include "gyrus/core/threads.hpp"
#include "inner_responses.hpp"
#include "path.hpp"

namespace gyrus::ridge {

using compute::Block;

struct Search::State {
  compute::Device& device;
  const Batch& batch;
  Index alphas;
  Index splits;
  std::vector<std::unique_ptr<Path>> paths;  ///< by split, then by family
  std::unique_ptr<ResponseSums> sums;
  std::unique_ptr<ResponseRows> rows;
  PathScratch scratch;
  compute::Buffer strip, losses, least;
};

Search::Search(compute::Device& device, const Fold& fold, const Batch& batch)
    : state_(new State{device, batch, std::ssize(fold.alphas()), std::ssize(fold.split().inner)}) {
  State& state = *state_;
  std::vector<TrainingSet> inner;
  for (const design::Split& split : fold.split().inner) inner.emplace_back(fold, batch, split);

  const Index families = std::ssize(batch.families);
  state.paths.resize(state.splits * families);
  for_each_index(std::ssize(state.paths), device.grain().threads, [&](Index i) {
    state.paths[i] = std::make_unique<Path>(device, inner[i / families],
                                            batch.families[i % families], fold.alphas());
  });
  if (std::ranges::any_of(batch.families, &Family::uses_sums)) {
    state.sums = std::make_unique<ResponseSums>(device, fold, batch.summed_columns, inner);
  }
  if (!std::ranges::all_of(batch.families, &Family::uses_sums)) {
    state.rows = std::make_unique<ResponseRows>(device, fold.split());
  }
}

Search::~Search() = default;

Block Search::losses(Block responses) {
  State& state = *state_;
  // The rows of a wide tile lie so far apart that they would evict each other from the cache.
  const Block strip = state.strip.resize(state.device, responses.rows, responses.columns);
  state.device.copy(responses, strip);
  const Block losses = state.losses.resize(
      state.device, std::ssize(state.batch.slots) * state.alphas, strip.columns);
  state.device.clear(losses);
  if (state.sums) state.sums->load(strip);
  auto path = state.paths.begin();
  for (Index split = 0; split < state.splits; ++split) {
    const Responses sums = state.sums ? state.sums->of_split(split) : Responses{};
    const Responses rows = state.rows ? state.rows->of_split(strip, split) : Responses{};
    for (const Family& family : state.batch.families) {
      (*path++)->add_losses(state.device, family.uses_sums ? sums : rows, state.scratch, losses);
    }
  }
  return losses;
}

std::vector<Choice> Search::best(Block responses, Index models,
                                 const std::function<void()>& meanwhile) {
  State& state = *state_;
  const Block least = state.least.resize(state.device, 2 * models, responses.columns);
  for (const Range strip : compute::strips_of(state.device, responses)) {
    const Block all = losses(responses.strip(strip));
    for (Index model = 0; model < models; ++model) {
      const Range slots = state.batch.slots_of(model);
      state.device.find_least(all.slice({slots.begin * state.alphas, slots.end * state.alphas}),
                              least.slice({2 * model, 2 * model + 2}).strip(strip));
    }
  }
  meanwhile();
  const Tile found = compute::download(state.device, least);
  std::vector<Choice> choices(models * responses.columns);
  for (Index model = 0; model < models; ++model) {
    const Range slots = state.batch.slots_of(model);
    for (Index voxel = 0; voxel < responses.columns && !slots.empty(); ++voxel) {
      const auto row = static_cast<Index>(found(2 * model + 1, voxel));
      const Index candidate = state.batch.slots[slots.begin + row / state.alphas].candidate;
      choices[model * responses.columns + voxel] = {
          found(2 * model, voxel),
          static_cast<std::int32_t>(candidate * state.alphas + row % state.alphas)};
    }
  }
  return choices;
}

Vector Search::summed_losses(Block responses) {
  Vector sums = Vector::Zero(std::ssize(state_->batch.slots) * state_->alphas);
  for (const Range strip : compute::strips_of(state_->device, responses)) {
    const Tile all = compute::download(state_->device, losses(responses.strip(strip)));
    sums += all.cast<double>().rowwise().sum();
  }
  return sums;
}

double Search::multiply_adds() const {
  double sum = state_->sums ? state_->sums->multiply_adds() : 0;
  for (const auto& path : state_->paths) sum += path->multiply_adds();
  return sum;
}

}  // namespace gyrus::ridge
