#include "contrast_events.hpp"

#include "events.hpp"
#include "gyrus/config/localiser.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::analysis::contrast {
namespace {

constexpr double largest_amplitude = 1e12;

double first_time(const config::Settings& settings, const Subject& subject, Index run) {
  return settings.localiser->slice_time.value_or(subject.scans[run].start);
}

double end_of(const config::Settings& settings, const Subject& subject, Index run) {
  return first_time(settings, subject, run) +
         settings.data.tr.value_or(1) * static_cast<double>(subject.runs[run].size());
}

/// The column that the config chose, or else the usual one if the table has it.
std::optional<std::string> column_of(const io::TextTable& table,
                                     const std::optional<std::string>& chosen, const char* usual) {
  if (chosen || !table.has(usual)) return chosen;
  return usual;
}

std::vector<double> numbers_or(const io::TextTable& table, const std::optional<std::string>& column,
                               double absent) {
  return column ? table.numbers(*column) : std::vector<double>(table.rows(), absent);
}

void check(const design::TimedEvent& event, const io::TextTable& table, Index row) {
  const char* fault = nullptr;
  if (!(std::abs(event.amplitude) < largest_amplitude)) fault = "has no amplitude within 1e12";
  if (event.duration < 0) fault = "has a negative duration";
  if (!std::isfinite(event.duration)) fault = "has no duration; give one, or set glm.duration";
  if (!std::isfinite(event.onset)) fault = "has no onset";
  if (fault != nullptr) refuse("{}: row {} {}", table.file.string(), row + 1, fault);
}

void add_table(Timetable& timetable, const config::Settings& settings, const Subject& subject,
               const io::TextTable& table, const Indices& runs) {
  const config::Localiser& wanted = *settings.localiser;
  const auto column = column_of(table, wanted.condition, "trial_type");
  const std::vector<std::string> labels =
      column ? table.labels(*column) : std::vector<std::string>(table.rows(), "event");
  const std::vector<double> onsets = table.numbers("onset");
  const std::vector<double> durations = numbers_or(table, column_of(table, {}, "duration"), NAN);
  const std::vector<double> amplitudes =
      numbers_or(table, column_of(table, wanted.amplitude, "modulation"), 1);
  Index late = 0;
  Index kept = 0;
  for (Index row = 0; row < table.rows(); ++row) {
    if (labels[row].empty()) ++timetable.unlabelled;
    if (labels[row].empty() || std::ranges::count(wanted.ignore, labels[row]) > 0) continue;
    const double duration =
        std::isnan(durations[row]) ? wanted.duration.value_or(NAN) : durations[row];
    const design::TimedEvent event{onsets[row], duration, amplitudes[row]};
    check(event, table, row);
    auto& by_run = timetable.events[labels[row]];
    by_run.resize(subject.runs.size());
    by_run[runs[row]].push_back(event);
    ++(event.onset < end_of(settings, subject, runs[row]) ? kept : late);
  }
  if (late > kept) {
    refuse(
        "{}: {} of its {} events begin after their run has ended (run {} does at {:g} s); onsets "
        "are seconds from the start of each run",
        table.file.string(), late, late + kept, runs.back() + 1,
        end_of(settings, subject, runs.back()));
  }
  timetable.late += late;
}

}  // namespace

Timetable read_timetable(const config::Settings& settings, const Subject& subject) {
  const std::vector<std::filesystem::path> files = subject.paths(settings.trials.events);
  Timetable timetable;
  for (Index file = 0; file < std::ssize(files); ++file) {
    const io::TextTable table = io::read_text_table(files[file]);
    add_table(timetable, settings, subject, table,
              runs_of_events(table, file, std::ssize(files), std::ssize(subject.runs)));
  }
  if (timetable.events.empty()) refuse("{}: holds no event to model", files.front().string());
  return timetable;
}

Matrix regressors_of(const config::Settings& settings, const Subject& subject,
                     const Timetable& timetable, const std::vector<std::string>& conditions,
                     Index run) {
  Matrix regressors = Matrix::Zero(subject.runs[run].size(), std::ssize(conditions));
  for (Index column = 0; column < regressors.cols(); ++column) {
    const auto found = timetable.events.find(conditions[column]);
    if (found == timetable.events.end()) continue;
    regressors.col(column) =
        design::convolve_events(found->second[run], regressors.rows(), settings.data.tr.value_or(1),
                                first_time(settings, subject, run));
  }
  return regressors;
}

}  // namespace gyrus::analysis::contrast
