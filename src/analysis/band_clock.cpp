#include "band_clock.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "gyrus/config/bids.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using design::Stretch;
using Stretches = std::vector<Stretch>;

/// A sheet may run on past the scans, or stop short of them, by this factor.
constexpr double slack = 1.25;

Stretches timed_rows(const config::BandClock& clock, const io::TextTable& table) {
  const std::vector<double> onsets = table.numbers(clock.onset);
  std::vector<double> lengths(onsets.size());
  if (clock.offset) {
    std::ranges::transform(table.numbers(*clock.offset), onsets, lengths.begin(), std::minus());
  } else if (clock.duration || table.has("duration")) {
    lengths = table.numbers(clock.duration.value_or("duration"));
    // BIDS writes n/a for a duration that is not known.
    std::ranges::replace_if(
        lengths, [](double length) { return std::isnan(length); }, 0);
  }
  Stretches stretches;
  for (Index row = 0; row < table.rows(); ++row) {
    const char* fault = nullptr;
    if (lengths[row] < 0) fault = "ends before it starts";
    if (!std::isfinite(lengths[row])) fault = "has no end";
    if (!std::isfinite(onsets[row])) fault = "has no onset";
    if (fault) refuse("{}: row {} {}", table.file.string(), row + 1, fault);
    // A segment with no length holds for no time, whereas an event with none is an impulse.
    if (lengths[row] > 0 || !clock.offset) stretches.push_back({row, onsets[row], lengths[row]});
  }
  return stretches;
}

/// Deals a file's rows to the runs that it is for.
class Dealer {
 public:
  Dealer(const fs::path& file, const Subject& subject, Range runs, double tr)
      : file_(file), subject_(subject), runs_(runs), tr_(tr) {}

  [[nodiscard]] double seconds(Range runs) const {
    return tr_ *
           static_cast<double>(subject_.runs[runs.end - 1].end - subject_.runs[runs.begin].begin);
  }

  /// One clock through runs that follow each other with no pause.
  [[nodiscard]] std::vector<Stretches> in_sequence(const Stretches& all) const {
    std::vector<Stretches> dealt;
    for (const Index run : indices_in(runs_)) {
      const double end = seconds({runs_.begin, run + 1});
      const double begin = end - seconds({run, run + 1});
      Stretches& own = dealt.emplace_back();
      for (Stretch stretch : all) {
        // No response carries over from the run before.
        const double from = run == runs_.begin ? stretch.onset : std::max(begin, stretch.onset);
        const double length = stretch.onset + stretch.duration - from;
        if (from != stretch.onset && length <= 0) continue;
        if (from < end || run + 1 == runs_.end)
          own.push_back(
              {stretch.row, from - begin, from == stretch.onset ? stretch.duration : length});
      }
    }
    return dealt;
  }

  [[nodiscard]] std::vector<Stretches> by_column(const Stretches& all,
                                                 const std::vector<std::string>& cells) const {
    // Labels repeat over sessions, and runs are then counted from 1.
    std::map<std::string, Index> numbers;
    for (const Index run : indices_in(runs_))
      numbers[config::plain_label(subject_.scans[run].run)] = run;
    const bool labelled = std::ssize(numbers) == runs_.size();
    if (!labelled) numbers.clear();
    for (Index run = 0; !labelled && run < runs_.size(); ++run)
      numbers[std::to_string(run + 1)] = run;

    std::vector<Stretches> dealt(runs_.size());
    for (const Stretch& stretch : all) {
      std::string label = cells[stretch.row];
      if (label.ends_with(".0")) label.resize(label.size() - 2);
      if (label.starts_with("run-")) label.erase(0, 4);
      const auto found = numbers.find(config::plain_label(label));
      if (found != numbers.end()) {
        dealt[found->second].push_back(stretch);
      } else if (!subject_.scans[0].is_bids || !labelled || label.empty()) {
        refuse("{}: row {} has run '{}', but the runs are 1 to {}", file_.string(), stretch.row + 1,
               label, runs_.size());
      }
    }
    return dealt;
  }

  /// A run starts wherever the clock falls back, unless the rows are only sorted by something else.
  [[nodiscard]] std::vector<Stretches> by_restarts(const Stretches& all) const {
    std::vector<Stretches> pieces;
    std::vector<double> ends;
    for (const Stretch& stretch : all) {
      if (pieces.empty() || stretch.onset < pieces.back().back().onset / 2) {
        pieces.emplace_back();
        ends.push_back(0);
      }
      pieces.back().push_back(stretch);
      ends.back() = std::max(ends.back(), stretch.onset);
    }
    if (ends.empty()) return in_sequence(all);
    const double latest = std::ranges::max(ends);
    double longest = 0;
    for (const Index run : indices_in(runs_)) longest = std::max(longest, seconds({run, run + 1}));
    const bool fits_one_run = latest < slack * longest;

    if (runs_.size() == 1) {
      const double joined = std::accumulate(ends.begin(), ends.end(), 0.0);
      const bool hides_runs =
          slack * latest < longest && joined < longest && longest < slack * joined;
      if (!hides_runs) return {all};
      refuse(
          "{}: its clock restarts, but run {} of subject {} is one run; cut it with data.runs, or "
          "sort the rows by time",
          file_.string(), runs_.end, subject_.id);
    }
    if (std::ssize(pieces) == runs_.size() && fits_one_run) return pieces;
    if (latest >= seconds({runs_.begin, runs_.end - 1}) && (pieces.size() == 1 || !fits_one_run))
      return in_sequence(all);
    refuse(
        "{}: subject {} has {} runs, but the clock restarts {} times and never reaches the last "
        "run; name a column of run numbers with `run`, or give a file per run",
        file_.string(), subject_.id, runs_.size(), pieces.size() - 1);
  }

  /// Times in another unit, or a clock that restarts where the config has no run.
  void check(const Stretches& own, Index run, bool lone_file) const {
    const double length = seconds({run, run + 1});
    if (own.empty() && lone_file)
      refuse("{}: has no row for run {} of subject {}; times are in seconds", file_.string(),
             run + 1, subject_.id);
    const auto late =
        std::ranges::count_if(own, [&](const Stretch& each) { return each.onset > length; });
    if (2 * late > std::ssize(own)) {
      refuse(
          "{}: {} of {} onsets lie after the {:g} s of run {} of subject {}; times are in seconds",
          file_.string(), late, own.size(), length, run + 1, subject_.id);
    }
  }

 private:
  const fs::path& file_;
  const Subject& subject_;
  Range runs_;
  double tr_;
};

std::vector<Stretches> at_rate(const config::BandClock& clock, double rate, const fs::path& file,
                               Index rows, const Dealer& dealer, Range runs, double tr) {
  const double end = clock.start + static_cast<double>(rows) / rate;
  if (!clock.partial && std::abs(end - dealer.seconds(runs)) > std::max(tr, 1 / rate) + 1e-6) {
    refuse(
        "{}: {} rows at {:g} per second end at {:g} s, but the scans end at {:g} s; if that is "
        "meant, give the band partial = true",
        file.string(), rows, rate, end, dealer.seconds(runs));
  }
  Stretches all;
  for (Index row = 0; row < rows; ++row)
    all.push_back({row, clock.start + static_cast<double>(row) / rate, 1 / rate});
  return dealer.in_sequence(all);
}

std::vector<Stretches> by_onsets(const config::BandClock& clock, const fs::path& file,
                                 const io::TextTable& table, Index rows, const Dealer& dealer,
                                 Range runs, bool lone_file) {
  if (table.rows() != rows) {
    refuse("{}: has {} rows, but {} has the times of {}", file.string(), rows, table.file.string(),
           table.rows());
  }
  const Stretches all = timed_rows(clock, table);
  std::vector<std::string> labels;
  if (lone_file && (clock.run || table.has("run")))
    labels = table.column(clock.run.value_or("run"));
  const bool by_label =
      !labels.empty() && (runs.size() > 1 || std::set(labels.begin(), labels.end()).size() > 1);
  std::vector<Stretches> dealt{all};
  if (by_label) {
    dealt = dealer.by_column(all, labels);
  } else if (lone_file) {
    dealt = dealer.by_restarts(all);
  }
  for (const Index run : indices_in(runs)) {
    for (Stretch& stretch : dealt[run - runs.begin]) stretch.onset += clock.start;
    dealer.check(dealt[run - runs.begin], run, lone_file);
  }
  return dealt;
}

}  // namespace

std::vector<Stretches> read_stretches(const config::BandClock& clock, const fs::path& file,
                                      const fs::path& times, Index rows, const Subject& subject,
                                      Range runs, double tr) {
  const Dealer dealer(times, subject, runs, tr);
  std::vector<Stretches> dealt =
      clock.rate ? at_rate(clock, *clock.rate, file, rows, dealer, runs, tr)
                 : by_onsets(clock, file, io::read_text_table(times), rows, dealer, runs,
                             runs.size() == std::ssize(subject.runs));
  for (const Index run : indices_in(runs)) {
    for (Stretch& stretch : dealt[run - runs.begin]) stretch.onset -= subject.scans[run].start;
  }
  return dealt;
}

}  // namespace gyrus::analysis
