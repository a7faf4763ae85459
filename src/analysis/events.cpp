#include "events.hpp"

#include <algorithm>
#include <cmath>

#include "gyrus/core/error.hpp"

namespace gyrus::analysis {
namespace {

struct Event {
  const io::TextTable* table;
  Index row;
  Index run;
  double onset;
  double duration;  ///< NaN if none is given
  bool is_fixation;

  [[nodiscard]] std::string place() const {
    return fmt::format("{}: row {}", table->file.string(), row + 1);
  }
};

std::vector<Event> list_events(const std::vector<io::TextTable>& tables,
                               const config::Trials& settings, Index run_count) {
  std::vector<Event> events;
  for (const io::TextTable& table : tables) {
    const Indices runs =
        runs_of_events(table, &table - tables.data(), std::ssize(tables), run_count);
    const std::vector<double> onsets = table.numbers("onset");
    const std::vector<double> durations =
        table.has("duration") ? table.numbers("duration") : std::vector<double>(table.rows(), NAN);
    const auto kinds = settings.fixation ? table.labels("trial_type") : std::vector<std::string>();
    for (Index row = 0; row < table.rows(); ++row) {
      const bool is_fixation = settings.fixation && kinds[row] == *settings.fixation;
      events.push_back({&table, row, runs[row], onsets[row], durations[row], is_fixation});
      if (!std::isfinite(onsets[row])) refuse("{} has no onset", events.back().place());
      if (durations[row] > 0 || (settings.length && !is_fixation)) continue;
      refuse("{} has no duration{}", events.back().place(),
             is_fixation ? "" : "; give one, or set trials.length");
    }
  }
  std::ranges::stable_sort(events, {}, [](const Event& e) { return std::pair(e.run, e.onset); });
  return events;
}

/// Volume i of a run is taken i * tr seconds after its start time.
class Clock {
 public:
  Clock(const Subject& subject, double tr) : runs_(subject.runs), scans_(subject.scans), tr_(tr) {}

  /// Those from `from` seconds after the onset until `length` later. They may pass the run's ends.
  [[nodiscard]] Range volumes(const Event& event, double from, double length) const {
    const double start = event.onset + from - scans_[event.run].start;
    return Range{first_from(start), first_from(start + length)}.shifted(runs_[event.run].begin);
  }

  [[nodiscard]] Range window(const Event& event, double from, double length) const {
    const Range found = volumes(event, from, length);
    const Range run = runs_[event.run];
    if (!found.empty() && found.overlap(run) == found) return found;
    refuse(
        "{}: the window from {:g} to {:g} s {} of run {}, which has one every {:g} s up to {:g} s",
        event.place(), event.onset + from, event.onset + from + length,
        found.empty() ? "holds no volume" : "passes the volumes", event.run + 1, tr_,
        tr_ * static_cast<double>(run.size() - 1));
  }

 private:
  /// The margin keeps an onset written as 3 * 0.7 from missing its volume by rounding.
  [[nodiscard]] Index first_from(double seconds) const {
    return static_cast<Index>(std::clamp(std::ceil(seconds / tr_ - 1e-6), -1e12, 1e12));
  }

  const std::vector<Range>& runs_;
  const std::vector<Scan>& scans_;
  double tr_;
};

/// Per run: the volumes of its fixation events, or if none are named, those that no trial reaches.
std::vector<Indices> fixation_volumes(const std::vector<Event>& events, const Subject& subject,
                                      const config::Trials& settings, const Clock& clock) {
  const bool named = settings.fixation.has_value();
  std::vector<bool> at_rest(subject.samples(), !named);
  for (const Event& event : events) {
    if (event.is_fixation != named) continue;
    const double length = std::fmax(event.duration, settings.length.value_or(0));
    const Range volumes = named ? clock.volumes(event, settings.delay, event.duration)
                                : clock.volumes(event, 0, std::max(0.0, settings.delay) + length);
    for (const Index volume : indices_in(volumes.overlap(subject.runs[event.run])))
      at_rest[volume] = named;
  }
  std::vector<Indices> fixation;
  for (const Range run : subject.runs) {
    Indices& volumes = fixation.emplace_back(indices_in(run));
    std::erase_if(volumes, [&](Index volume) { return !at_rest[volume]; });
    if (!volumes.empty()) continue;
    refuse("{}: run {} has no volume of fixation, which preprocess.percent_change needs",
           events.front().table->file.string(), fixation.size());
  }
  return fixation;
}

/// The columns that every file has, and the run.
io::TextTable join_rows(const std::vector<io::TextTable>& tables,
                        const std::vector<Event>& events) {
  io::TextTable joined{.file = tables.front().file, .names = {"run"}, .columns = {{}}};
  for (const Event& event : events) joined.columns[0].push_back(std::to_string(event.run + 1));
  for (const std::string& name : tables.front().names) {
    const auto has_it = [&](const io::TextTable& table) { return table.has(name); };
    if (joined.has(name) || !std::ranges::all_of(tables, has_it)) continue;
    joined.names.push_back(name);
    std::vector<std::string>& column = joined.columns.emplace_back();
    for (const Event& event : events) column.push_back(event.table->column(name)[event.row]);
  }
  return joined;
}

}  // namespace

Indices runs_of_events(const io::TextTable& table, Index file, Index files, Index runs) {
  if (files == runs) return Indices(table.rows(), file);
  if (files > 1 || !table.has("run")) {
    refuse(
        "{}: there are {} runs, so data.events must be as many files, or one with a column 'run'",
        table.file.string(), runs);
  }
  Indices numbers;
  for (const double run : table.numbers("run")) {
    if (run < 1 || run > static_cast<double>(runs) || run != std::floor(run)) {
      refuse("{}: row {} has run {}, but the runs are 1 to {}", table.file.string(),
             numbers.size() + 1, run, runs);
    }
    numbers.push_back(static_cast<Index>(run) - 1);
  }
  return numbers;
}

io::TextTable read_events(const config::Settings& settings, const Subject& subject,
                          design::PatternRecipe& recipe) {
  const config::Trials& trials = settings.trials;
  const double tr = settings.data.tr.value_or(1);
  std::vector<io::TextTable> tables;
  std::ranges::transform(subject.paths(trials.events), std::back_inserter(tables),
                         io::read_text_table);
  std::vector<Event> events = list_events(tables, trials, std::ssize(subject.runs));
  if (std::ranges::all_of(events, &Event::is_fixation))
    refuse("{}: holds no trials", tables.front().file.string());

  const Clock clock(subject, tr);
  if (trials.percent_change) recipe.fixation = fixation_volumes(events, subject, trials, clock);
  std::erase_if(events, [](const Event& event) { return event.is_fixation; });
  for (const Event& event : events) {
    recipe.windows.push_back(
        clock.window(event, trials.delay, trials.length.value_or(event.duration)));
  }
  for (const double time : trials.slices) {
    for (const Event& event : events) recipe.windows.push_back(clock.window(event, time, tr));
  }
  return join_rows(tables, events);
}

}  // namespace gyrus::analysis
