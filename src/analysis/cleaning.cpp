#include "cleaning.hpp"

#include <set>

#include "confounds.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/design/cleaning.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;

constexpr Index most_drifts = 500;
constexpr Index most_regressors = 2000;

std::string name_of_run(const Subject& subject, Index run) {
  return fmt::format("run {} of subject {}", run + 1, subject.id);
}

const fs::path& file_of_run(const Subject& subject, Index run) {
  const auto holds_it = [&](const ResponseFile& file) {
    return file.rows.contains(subject.runs[run].begin);
  };
  return std::ranges::find_if(subject.files, holds_it)->source.file;
}

std::vector<fs::path> tables_of(const Subject& subject, const config::Cleaning& cleaning) {
  std::vector<fs::path> files = subject.paths(cleaning.tables);
  for (Index run = 0; cleaning.tables.empty() && run < std::ssize(subject.scans); ++run) {
    files.push_back(subject.scans[run].confounds);
    if (!files.back().empty()) continue;
    refuse("{}: has no desc-confounds_timeseries.tsv beside it",
           file_of_run(subject, run).string());
  }
  if (files.size() > 1 && files.size() != subject.runs.size()) {
    refuse("{}: data.confounds lists {} files, but subject {} has {} runs", files[0].string(),
           files.size(), subject.id, subject.runs.size());
  }
  return files;
}

/// Per run. One table may hold all runs.
std::vector<Confounds> confounds_of(Subject& subject, const config::Cleaning& cleaning) {
  std::vector<Confounds> confounds;
  if (!cleaning.needs_tables()) {
    for (const Range run : subject.runs)
      confounds.push_back({Matrix(run.size(), 0), Array::Zero(run.size())});
    return confounds;
  }
  const std::vector<fs::path> files = tables_of(subject, cleaning);
  subject.side_files.insert(subject.side_files.end(), files.begin(), files.end());
  if (files.size() == subject.runs.size()) {
    for (Index run = 0; run < std::ssize(files); ++run) {
      confounds.push_back(read_confounds(files[run], cleaning, {{0, subject.runs[run].size()}},
                                         name_of_run(subject, run) + " has")
                              .front());
    }
    return confounds;
  }
  return read_confounds(files[0], cleaning, subject.runs, "subject " + subject.id + " has");
}

Indices censored_volumes(const Confounds& confounds, const config::Cleaning& cleaning) {
  const Range run{0, confounds.displacement.size()};
  std::set<Index> censored(confounds.unsteady.begin(), confounds.unsteady.end());
  const auto add = [&](Range volumes) {
    for (const Index volume : indices_in(volumes.overlap(run))) censored.insert(volume);
  };
  add({0, cleaning.drop});
  for (Index volume = 0; cleaning.censor && volume < run.end; ++volume) {
    if (confounds.displacement[volume] > *cleaning.censor)
      add({volume - cleaning.censor_before, volume + 1 + cleaning.censor_after});
  }
  return {censored.begin(), censored.end()};
}

/// Over the volumes after the dropped ones, as if those had been cut from the file.
Matrix drifts_of(const Subject& subject, Index run, const config::Data& data) {
  const config::Cleaning& cleaning = *data.cleaning;
  const Index all = subject.runs[run].size();
  const Index volumes = std::max<Index>(0, all - cleaning.drop);
  std::optional<double> cutoff;
  if (cleaning.high_pass) cutoff = *cleaning.high_pass / data.tr.value_or(1);
  const Index count = design::drift_count(volumes, cleaning.detrend, cutoff);
  if (const Index most = std::min(most_drifts, volumes / 2); count > most) {
    refuse(
        "{}: preprocess.detrend and high_pass (a period, in seconds) take {} components from "
        "the {} volumes of {}; the limit is {}",
        file_of_run(subject, run).string(), count, volumes, name_of_run(subject, run), most);
  }
  const Matrix basis = design::drift_basis(volumes, cleaning.detrend, cutoff);
  Matrix drifts = Matrix::Zero(all, basis.cols());
  drifts.bottomRows(volumes) = basis;
  return drifts;
}

}  // namespace

void add_cleaner(Subject& subject, const config::Data& data) {
  const config::Cleaning& cleaning = *data.cleaning;
  if (!cleaning.acts_in_time()) return;
  const std::vector<Confounds> confounds = confounds_of(subject, cleaning);
  const auto cleaner = std::make_shared<design::Cleaner>();
  for (Index run = 0; run < std::ssize(subject.runs); ++run) {
    const Index volumes = subject.runs[run].size();
    const Matrix drifts = drifts_of(subject, run, data);
    const Indices censored = censored_volumes(confounds[run], cleaning);
    const Index count = drifts.cols() + confounds[run].regressors.cols();
    const Index left = volumes - std::ssize(censored) - count;
    if (left < std::max<Index>(2, ceil_div(volumes, 4)) || count > most_regressors) {
      refuse(
          "{}: {} has {} volumes, of which {} are dropped or censored, and {} regressors to "
          "remove; a quarter must be left, and the limit is {} regressors. Clean less, or leave "
          "the run out",
          file_of_run(subject, run).string(), name_of_run(subject, run), volumes, censored.size(),
          count, most_regressors);
    }
    Matrix regressors(volumes, count);
    regressors.leftCols(drifts.cols()) = drifts;
    regressors.rightCols(count - drifts.cols()) = confounds[run].regressors;
    cleaner->add_run(regressors, censored);
  }
  subject.cleaner = cleaner;
}

Matrix removed_regressors(std::span<const Subject> subjects) {
  if (!subjects.front().cleaner) return Matrix::Zero(subjects.front().samples(), 0);
  std::vector<const design::Cleaner*> cleaners;
  for (const Subject& subject : subjects) cleaners.push_back(subject.cleaner.get());
  return design::Cleaner::removed_by_all(cleaners);
}

Matrix as_cleaned(std::span<const Subject> subjects, const Matrix& columns) {
  if (!subjects.front().cleaner) return columns;
  Matrix mean(columns.rows(), columns.cols());
  for (const Range part : split_by_length({0, columns.cols()}, 256)) {
    const design::RawResponses given = columns.middleCols(part.begin, part.size());
    design::RawResponses sum = design::RawResponses::Zero(given.rows(), given.cols());
    for (const Subject& subject : subjects) {
      design::RawResponses own = given;
      subject.cleaner->apply(own);
      sum += own;
    }
    mean.middleCols(part.begin, part.size()) = sum / static_cast<double>(subjects.size());
  }
  return mean;
}

void describe_cleaning(engine::Job& job, const std::vector<Subject>& subjects) {
  if (const auto width = subjects.front().smoothing)
    job.notes.push_back(fmt::format("Smoothing: {:g} mm at half maximum", *width));
  if (!subjects.front().cleaner) return;
  Index widest = 0;
  std::size_t censored = 0;
  Index samples = 0;
  for (const Subject& subject : subjects) {
    job.bytes += subject.cleaner->bytes();
    widest = std::max(widest, subject.cleaner->widest_basis());
    censored += subject.censored().size();
    samples += subject.samples();
  }
  std::string note = fmt::format("Cleaning: up to {} regressors per run", widest);
  if (censored > 0)
    note += fmt::format("; {} of {} volumes dropped or censored", censored, samples);
  if (censored > 0 && subjects.size() > 1) {
    const auto share = [](const Subject& subject) {
      return static_cast<double>(subject.censored().size()) /
             static_cast<double>(subject.samples());
    };
    const auto worst = std::ranges::max_element(subjects, {}, share);
    note += fmt::format(", most in subject {} ({:.0f}%)", worst->id, 100 * share(*worst));
  }
  job.notes.push_back(note);
}

}  // namespace gyrus::analysis
