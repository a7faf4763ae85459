#include "clip_splits.hpp"

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/core/random.hpp"

namespace gyrus::analysis {
namespace {

Indices groups_of(const config::ClipFolds& cv, const Clips& clips) {
  if (!cv.group) return indices_in({0, clips.count()});
  std::map<std::string, Index> firsts;
  Indices groups;
  for (const std::string& name : clips.texts(*cv.group)) {
    const Index clip = std::ssize(groups);
    groups.push_back(name.empty() ? clip : firsts.try_emplace(name, clip).first->second);
  }
  return groups;
}

ClipSplit split_by_column(const std::filesystem::path& file, const std::string& column,
                          const Clips& clips, const Indices& labelled) {
  const std::vector<std::string> roles = clips.texts(column);
  ClipSplit split;
  for (const Index clip : labelled) {
    const std::string role = lower_case(roles[clip]);
    if (role == "train" || role == "test") {
      (role == "train" ? split.train : split.test).push_back(clip);
    } else if (!role.empty()) {
      refuse("{}: clip '{}' has '{}' in column '{}', which takes train, test or nothing",
             file.string(), clips.names[clip], roles[clip], column);
    }
  }
  return split;
}

}  // namespace

ClipSplits::ClipSplits(const config::Settings& settings, const Clips& clips, const Indices& labels,
                       bool trains)
    : groups(groups_of(settings.trajectories->cv, clips)) {
  const config::ClipFolds& cv = settings.trajectories->cv;
  Indices labelled = indices_in({0, clips.count()});
  std::erase_if(labelled, [&](Index clip) { return labels[clip] < 0; });
  if (cv.split) {
    splits = {
        split_by_column(settings.trajectories->clips.value_or(""), *cv.split, clips, labelled)};
    return;
  }
  if (!trains) {
    splits = {{.test = labelled}};
    return;
  }
  cross_validates = cv.folds > 0;
  repeats = cross_validates ? cv.repeats : 1;
  // A group is known by one of its clips.
  std::map<Index, Index> leaders;
  for (const Index clip : labelled) leaders.try_emplace(groups[clip], clip);
  if (std::ssize(leaders) < cv.folds) {
    refuse("{}: cv.folds is {}, but only {} {} have labels", settings.file.string(), cv.folds,
           leaders.size(), cv.group ? "groups" : "clips");
  }
  for (Index repeat = 0; cross_validates && repeat < repeats; ++repeat) {
    Indices order;
    for (const auto& entry : leaders) order.push_back(entry.second);
    RandomStream(settings.seed, "clip folds", repeat).shuffle(order);
    std::ranges::stable_sort(order, {}, [&](Index clip) { return labels[clip]; });
    Indices fold_of(clips.count());
    for (Index place = 0; place < std::ssize(order); ++place)
      fold_of[groups[order[place]]] = place % cv.folds;
    for (Index fold = 0; fold < cv.folds; ++fold) {
      splits.push_back({.repeat = repeat});
      for (const Index clip : labelled)
        (fold_of[groups[clip]] == fold ? splits.back().test : splits.back().train).push_back(clip);
    }
  }
  splits.push_back({.train = labelled});
}

}  // namespace gyrus::analysis
