#include "clip_samples.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/io/array_file.hpp"

namespace gyrus::analysis {
namespace {

using Names = ClipSamples::Names;

Index place_of(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, lower_case(name), lower_case);
  return found == names.end() ? -1 : found - names.begin();
}

}  // namespace

ClipSamples::ClipSamples(const config::Trajectories& wanted)
    : wanted_(wanted),
      table_(io::read_text_table(wanted.file)),
      times_(table_.numbers(wanted.columns.time)) {
  read_values();
  group_rows();
}

double ClipSamples::usual_step() const {
  std::vector<double> intervals;
  for (const auto& [name, clip] : by_clip) {
    for (const auto& [entity, rows] : clip) {
      for (std::size_t i = 1; i < rows.size(); ++i)
        intervals.push_back(times_[rows[i]] - times_[rows[i - 1]]);
    }
  }
  if (intervals.empty()) refuse("{}: no entity has two samples", wanted_.file.string());
  std::ranges::sort(intervals);
  // Around the median, a mean undoes the rounding of times such as 0.033 and 0.034.
  const double median = intervals[intervals.size() / 2];
  std::erase_if(intervals, [&](double one) { return std::abs(one - median) > median / 10; });
  return Vector::Map(intervals.data(), std::ssize(intervals)).mean();
}

std::pair<double, double> ClipSamples::span(const EntityRows& clip, const Names& entities) const {
  std::pair<double, double> all(-INFINITY, INFINITY);
  std::pair<double, double> any(INFINITY, -INFINITY);
  for (const std::string& entity : entities) {
    if (!clip.contains(entity)) continue;
    const auto [first, last] = span(clip.at(entity));
    any = {std::min(any.first, first), std::max(any.second, last)};
    if (!is_optional(entity)) all = {std::max(all.first, first), std::min(all.second, last)};
  }
  return std::isinf(all.first) ? any : all;
}

std::pair<double, double> ClipSamples::span(const Indices& rows) const {
  return {times_[rows.front()], times_[rows.back()]};
}

bool ClipSamples::is_optional(const std::string& entity) const {
  return std::ranges::count(wanted_.optional, entity) > 0;
}

agents::Clip ClipSamples::resample(const EntityRows& rows, const Names& entities,
                                   const agents::Clock& clock, Index steps) const {
  agents::Clip clip;
  for (const std::string& entity : entities) {
    clip.tracks.push_back({{}, Matrix::Zero(steps, values_.cols())});
    if (!rows.contains(entity)) continue;
    const Indices& own = rows.at(entity);
    std::vector<double> times;
    for (const Index row : own) times.push_back(times_[row]);
    const Range present = clock.ticks_between(times.front(), times.back()).overlap({0, steps});
    if (present.empty()) continue;
    const std::vector<double> places = agents::places_among(times, clock, present);
    clip.tracks.back().present = present;
    clip.tracks.back().values.middleRows(present.begin, present.size()) =
        agents::resample(values_(own, Eigen::all), places, held_);
    for (Index i = 0; wanted_.edges && i < present.size(); ++i) {
      for (const Index receiver : receivers(own[std::lround(places[i])], entity, entities))
        clip.edges.push_back({present.begin + i, std::ssize(clip.tracks) - 1, receiver});
    }
  }
  std::erase_if(clip.edges, [&](const agents::Edge& edge) {
    return !clip.tracks[edge.receiver].present.contains(edge.step);
  });
  return clip;
}

Names ClipSamples::attributes() const {
  const config::TrackColumns& named = wanted_.columns;
  if (wanted_.fields) {
    const bool by_step = table_.has(named.label) && wanted_.fields->interacting.empty();
    return by_step ? Names{named.label} : Names{};
  }
  if (wanted_.attributes) return *wanted_.attributes;
  const Names taken{named.clip,
                    named.time,
                    named.entity,
                    named.x,
                    named.y,
                    named.label,
                    wanted_.edges.value_or("")};
  Names others = table_.names;
  std::erase_if(others, [&](const std::string& name) { return place_of(taken, name) >= 0; });
  return others;
}

void ClipSamples::read_values() {
  Names sources{wanted_.columns.x, wanted_.columns.y};
  for (const std::string& name : attributes()) {
    sources.push_back(name);
    columns.push_back(lower_case(name));
  }
  const auto features = wanted_.features ? io::open_array({*wanted_.features}) : nullptr;
  const Index wide = features ? features->columns() : 0;
  if (features && (features->rows() != table_.rows() ||
                   static_cast<double>(features->rows() * wide) > most_track_values)) {
    refuse("{}: is {} x {}, but needs the {} rows of {} and at most {:g} values",
           wanted_.features->string(), features->rows(), wide, table_.rows(), wanted_.file.string(),
           most_track_values);
  }
  values_.resize(table_.rows(), std::ssize(sources) + wide);
  for (Index i = 0; i < std::ssize(sources); ++i)
    values_.col(i) = Vector::Map(table_.numbers(sources[i]).data(), table_.rows());
  for (const Range rows : split_by_length({0, features ? table_.rows() : 0}, 256)) {
    Matrix part(wide, rows.size());
    features->read(rows, {0, wide}, {part.data(), static_cast<std::size_t>(part.size())});
    values_.block(rows.begin, std::ssize(sources), rows.size(), wide) = part.transpose();
  }
  columns.resize(values_.cols(), "features");
  for (const std::string& name : wanted_.fields ? attributes() : wanted_.held) {
    held_.push_back(place_of(columns, name));
    if (held_.back() < 0) refuse("{}: has no attribute '{}'", wanted_.file.string(), name);
  }
}

void ClipSamples::group_rows() {
  const std::string file = wanted_.file.string();
  const Names clip_of = table_.labels(wanted_.columns.clip);
  const Names entity_of = table_.labels(wanted_.columns.entity);
  for (Index row = 0; row < table_.rows(); ++row) {
    if (clip_of[row].empty() || entity_of[row].empty() || !std::isfinite(times_[row]))
      refuse("{}: row {} lacks its clip, time or entity", file, row + 1);
    const auto [clip, is_new] = by_clip.try_emplace(clip_of[row]);
    if (is_new) clips.push_back(clip_of[row]);
    // The tracker lost it here.
    if (std::isnan(values_(row, 0)) || std::isnan(values_(row, 1))) continue;
    for (Index column = 0; column < values_.cols(); ++column) {
      if (std::abs(values_(row, column)) < largest_track_value) continue;
      refuse("{}: row {} (clip '{}'): '{}' is missing, or beyond {:g}", file, row + 1, clip_of[row],
             columns[column], largest_track_value);
    }
    clip->second[entity_of[row]].push_back(row);
  }
  const auto time = [&](Index row) { return times_[row]; };
  for (auto& [name, clip] : by_clip) {
    for (auto& [entity, rows] : clip) {
      std::ranges::sort(rows, {}, time);
      const auto repeat = std::ranges::adjacent_find(rows, {}, time);
      if (repeat == rows.end()) continue;
      refuse("{}: clip '{}' has entity '{}' twice at time {}", file, name, entity, time(*repeat));
    }
  }
}

std::set<Index> ClipSamples::receivers(Index row, const std::string& sender,
                                       const Names& entities) const {
  Names names;
  boost::split(names, table_.column(wanted_.edges.value_or(""))[row], boost::is_any_of("|"));
  std::set<Index> found;
  for (std::string& name : names) {
    boost::trim(name);
    // pandas writes a column of whole numbers with gaps like this.
    if (place_of(entities, name) < 0 && name.ends_with(".0")) name.resize(name.size() - 2);
    if (name.empty()) continue;
    if (place_of(entities, name) < 0 || place_of(entities, name) == place_of(entities, sender)) {
      refuse("{}: row {}: the edge from '{}' goes to '{}', which is not another entity",
             wanted_.file.string(), row + 1, sender, name);
    }
    found.insert(place_of(entities, name));
  }
  return found;
}

}  // namespace gyrus::analysis
