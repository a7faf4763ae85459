#include "input_faults.hpp"

#include <set>

#include "band_columns.hpp"
#include "bands.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {
namespace {

using Paths = std::vector<std::filesystem::path>;

class Survey {
 public:
  Survey(const config::Settings& settings, Faults& faults) : settings_(settings), faults_(faults) {}

  void check(const Subject& subject) {
    for (const config::Band& band : settings_.bands) {
      faults_.attempt([&] { check_band(band, subject); });
    }
    if (settings_.data.samples)
      faults_.attempt([&] { check_samples(*settings_.data.samples, subject); });
    faults_.attempt([&] {
      for (const std::filesystem::path& file : subject.paths(settings_.trials.events))
        faults_.attempt([&] { (void)io::read_text_table(file).numbers("onset"); });
    });
  }

 private:
  void check_band(const config::Band& band, const Subject& subject) {
    const Paths files = subject.paths(band.files);
    if (files.empty() || !seen_.emplace(band.name, files, subject.runs).second) return;
    if (subject.runs.empty()) {
      (void)read_columns(band, files, {});
      return;
    }
    const Columns columns = read_band(settings_, band, subject);
    for (const config::Unique& unique : settings_.uniques) {
      for (const config::Term& term : unique.without) {
        if (&settings_.bands[term.band] != &band || !term.column) continue;
        faults_.attempt([&] { (void)columns_named(settings_, unique, term, columns.names); });
      }
    }
  }

  static void check_samples(const config::PathPattern& pattern, const Subject& subject) {
    const io::TextTable table = io::read_text_table(pattern.for_subject(subject.id));
    if (subject.runs.empty() || table.rows() == subject.samples()) return;
    refuse("{}: has {} rows, but subject {} has {} samples", table.file.string(), table.rows(),
           subject.id, subject.samples());
  }

  const config::Settings& settings_;
  Faults& faults_;
  std::set<std::tuple<std::string, Paths, std::vector<Range>>> seen_;
};

}  // namespace

void refuse_with_all_faults(const config::Settings& settings, const InputError& first) {
  Faults faults;
  faults.add(first.what());
  if (settings.data.bids || !settings.data.responses.empty()) {
    Survey survey(settings, faults);
    for (const Subject& subject : survey_subjects(settings.data, faults)) survey.check(subject);
  }
  faults.refuse_any();
  throw first;
}

}  // namespace gyrus::analysis
