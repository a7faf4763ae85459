#include "clips.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "clip_samples.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::analysis {
namespace {

using Names = ClipSamples::Names;

constexpr Index most_entities = 32;
constexpr double most_steps = 1e7;

Names entities_in(const EntityRows& clip) {
  Names names;
  for (const auto& entry : clip) names.push_back(entry.first);
  return names;
}

Names common_entities(const config::Trajectories& wanted, const ClipSamples& samples,
                      const Names& clips) {
  if (wanted.fields) return wanted.entities;
  EntityRows all;
  for (const std::string& name : clips) {
    if (!samples.by_clip.contains(name)) continue;
    for (const auto& entry : samples.by_clip.at(name)) all[entry.first];
  }
  Names entities = wanted.entities.empty() ? entities_in(all) : wanted.entities;
  if (entities.size() < 2 || std::ssize(entities) > most_entities) {
    refuse("{}: has {} entities; it needs 2 to {}, with the same names in every clip",
           wanted.file.string(), entities.size(), most_entities);
  }
  for (const std::string& name : wanted.optional) {
    if (std::ranges::count(entities, name) == 0)
      refuse("{}: has no entity '{}', which is listed as optional", wanted.file.string(), name);
  }
  return entities;
}

/// Empty if the clip can be used.
std::string fault_of(const ClipSamples& samples, const EntityRows& rows, const Names& entities,
                     double step) {
  if (rows.empty()) return "has no trajectories";
  for (const std::string& entity : entities) {
    if (!rows.contains(entity) && !samples.is_optional(entity))
      return fmt::format("lacks the entity '{}'", entity);
  }
  const auto [first, last] = samples.span(rows, entities);
  if ((last - first) / step > most_steps) return fmt::format("has over {:g} steps", most_steps);
  if (last <= first || agents::Clock{first, step}.ticks_between(first, last).size() < 2)
    return fmt::format("is too short: its entities share less than one step of {:g}", step);
  return {};
}

std::string some_of(const Names& all) {
  const std::size_t shown = std::min<std::size_t>(all.size(), 20);
  return fmt::format("{}{}", fmt::join(all.begin(), all.begin() + shown, "; "),
                     shown < all.size() ? fmt::format("; and {} more", all.size() - shown) : "");
}

}  // namespace

Clips::Clips(const config::Trajectories& wanted) : clip_column_(wanted.columns.clip) {
  const ClipSamples samples(wanted);
  if (wanted.clips) table = io::read_text_table(*wanted.clips);
  const Names listed = table ? table->labels(clip_column_) : samples.clips;
  columns = samples.columns;
  entities = common_entities(wanted, samples, listed);
  step = wanted.step ? *wanted.step : samples.usual_step();

  const EntityRows none;
  std::set<std::string> seen;
  Names faults;
  Names cut;
  for (const std::string& name : listed) {
    if (!seen.insert(name).second)
      refuse("{}: lists clip '{}' twice", wanted.clips.value_or("").string(), name);
    const EntityRows& rows = samples.by_clip.contains(name) ? samples.by_clip.at(name) : none;
    const Names own = entities.empty() ? entities_in(rows) : entities;
    std::string fault = fault_of(samples, rows, own, step);
    if (wanted.fields && own.size() != 2 && !rows.empty())
      fault = fmt::format("needs two entities, but has '{}'", fmt::join(own, "', '"));
    if (!fault.empty()) {
      faults.push_back(fmt::format("clip '{}' {}", name, fault));
      continue;
    }
    const auto [first, last] = samples.span(rows, own);
    clocks.push_back({first, step});
    const Index count = clocks.back().ticks_between(first, last).size();
    steps.push_back(Range{0, count}.shifted(steps.empty() ? 0 : steps.back().end));
    if (static_cast<double>(steps.back().end * std::ssize(own) * std::ssize(columns)) >
        most_track_values) {
      refuse("{}: at a step of {:g}, the clips pass the limit of {:g} values", wanted.file.string(),
             step, most_track_values);
    }
    for (const std::string& entity : own) {
      if (!rows.contains(entity)) continue;
      const auto [enters, leaves] = samples.span(rows.at(entity));
      if (enters > first - 2 * step && leaves < last + 2 * step) continue;
      cut.push_back(fmt::format("'{}' to {:g} - {:g}", name, first, last));
      break;
    }
    clips.push_back(samples.resample(rows, own, clocks.back(), count));
    names.push_back(name);
    rows_.push_back(std::ssize(seen) - 1);
  }
  if (clips.empty() || (!faults.empty() && !wanted.skip_unusable)) {
    refuse("{}: {}{}", wanted.file.string(), some_of(faults),
           clips.empty() ? "" : ". trajectories.skip_unusable = true leaves such clips out");
  }
  notes.push_back(fmt::format("Clips: {}, with {} steps of {:g}", count(), steps.back().end, step));
  if (!faults.empty()) notes.push_back(fmt::format("Left out: {}.", some_of(faults)));
  if (!cut.empty())
    notes.push_back(fmt::format("Cut to the times that all entities share: {}.", some_of(cut)));
}

Names Clips::texts(const std::string& column) const {
  if (!table) fail("there is no clips table");
  const Names cells = table->labels(column);
  Names found;
  for (const Index row : rows_) found.push_back(cells[row]);
  return found;
}

Vector Clips::numbers(const std::string& column) const {
  if (!table) fail("there is no clips table");
  const std::vector<double> cells = table->numbers(column);
  Vector found(count());
  for (Index clip = 0; clip < count(); ++clip) {
    found[clip] = cells[rows_[clip]];
    if (std::abs(found[clip]) < largest_track_value) continue;
    refuse("{}: clip '{}' has no usable '{}'", table->file.string(), names[clip], column);
  }
  return found;
}

Indices Clips::of_rows(const io::TextTable& other) const {
  std::map<std::string, Index> by_name;
  for (Index clip = 0; clip < count(); ++clip) by_name[names[clip]] = clip;
  // The tables that gyrus writes call a clip an item.
  const bool by_item = !other.has(clip_column_) && other.has("item");
  Indices found;
  for (const std::string& name : other.labels(by_item ? "item" : clip_column_))
    found.push_back(by_name.contains(name) ? by_name[name] : -1);
  if (std::ranges::count(found, -1) == std::ssize(found))
    refuse("{}: names none of the clips, such as '{}'", other.file.string(), names.front());
  return found;
}

double Clips::bytes() const {
  double sum = 0;
  for (const agents::Clip& clip : clips) {
    sum += static_cast<double>(8 * clip.tracks.size() * clip.tracks.front().values.size() +
                               sizeof(agents::Edge) * clip.edges.size());
  }
  return sum;
}

}  // namespace gyrus::analysis
