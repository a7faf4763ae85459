#include "decoding_results.hpp"

#include <fmt/core.h>

#include "decoding_scores.hpp"
#include "map_writer.hpp"
#include "responses.hpp"

namespace gyrus::analysis::decoding {
namespace {

using engine::Output;
using engine::Records;

std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "/") + second;
}

std::string slice_name(const Study& study, Index slice) {
  return slice == 0 ? "" : fmt::format("at-{}s", study.settings.trials.slices[slice - 1]);
}

/// What is written of one measure of a question, for a subject or the group. A searchlight has a
/// map for each slice. Otherwise one vector holds all slices x places.
class Report {
 public:
  Report(const Study& study, Index subject, Index question, Index measure)
      : study_(study),
        question_(study.questions[question]),
        at_{.subject = subject, .part = question},
        measure_(measure) {
    const Subject& first = study.data.subjects[study.members(subject).front()];
    shape_.id = subject == study.group() ? "group" : first.id;
    shape_.voxels = study.is_searchlight() ? first.voxels : std::ssize(entry_names());
    if (study.is_searchlight()) shape_.space = first.space;
  }

  [[nodiscard]] const Subject& shape() const { return shape_; }
  [[nodiscard]] Index maps() const { return study_.is_searchlight() ? study_.slices() : 1; }

  void declare(io::Layout& layout) const {
    for (Index map = 0; map < maps(); ++map) {
      place(map).declare(layout, question_.value_name());
      if (question_.draws() > 0) place(map).declare_test(layout, question_.draws());
    }
    if (measure_ > 0) return;
    layout.texts.push_back({place(0).path("labels"), question_.labels});
    if (study_.is_searchlight()) return;
    std::vector<std::string> names = entry_names();
    std::ranges::replace(names, std::string(), std::string("mask"));
    layout.texts.push_back({place(0).path("places"), names});
    if (!has_confusion()) return;
    const Index classes = std::ssize(question_.labels);
    layout.datasets.push_back(
        {place(0).path("confusion"), io::Element::int64, {shape_.voxels, classes, classes}});
  }

  void write(Records& records, const Output& output) const {
    const stats::Tally whole = read_tally(study_, records, at_.subject, at_.part, measure_);
    for (Index map = 0; map < maps(); ++map) {
      const stats::Tally tally = part_of(whole, map);
      place(map).write(output, question_.value_name(), tally.observed);
      if (question_.draws() > 0)
        place(map).write_test(output, tally, stats::p_values(tally), question_.value_name(),
                              tally.observed);
    }
    const Index places = study_.places_of(at_.subject).count;
    for (Index entry = 0; has_confusion() && entry < shape_.voxels; ++entry) {
      const decode::Confusion counts =
          read_confusion(study_, records, at_.subject, at_.part, entry / places, entry % places);
      write_region(output, place(0).path("confusion"),
                   {{entry, entry + 1}, {0, counts.rows()}, {0, counts.cols()}}, counts);
    }
  }

  void summarise(Records& records, engine::Summary& summary) const {
    const stats::Tally whole = read_tally(study_, records, at_.subject, at_.part, measure_);
    const std::string measure = question_.compares ? "rank_accuracy_difference"
                                : measure_ == 0    ? "accuracy"
                                                   : "rank_accuracy";
    const auto add = [&](const std::string& where, const std::string& name, double value,
                         double p) {
      summary.figures.push_back(
          {shape_.id, joined(question_.name, where), name, value, question_.draws() > 0 ? p : NAN});
    };
    const std::size_t first = summary.figures.size();
    for (Index map = 0; map < maps(); ++map) {
      const stats::Tally tally = part_of(whole, map);
      const stats::PValues p = stats::p_values(tally);
      if (study_.is_searchlight()) {
        const double least = p.family_wise.minCoeff<Eigen::PropagateNumbers>();
        add(slice_name(study_, map), "max_" + measure,
            tally.observed.maxCoeff<Eigen::PropagateNumbers>(), least);
        if (measure_ > 0 || question_.draws() == 0) continue;
        add(slice_name(study_, map), "significant_voxels",
            static_cast<double>((p.family_wise <= significance).count()), least);
        continue;
      }
      const std::vector<std::string> names = entry_names();
      for (Index entry = 0; entry < shape_.voxels; ++entry) {
        add(names[entry], measure, tally.observed[entry], p.uncorrected[entry]);
        if (shape_.voxels > 1 && question_.draws() > 0)
          add(names[entry], measure + "_fwer", tally.observed[entry], p.family_wise[entry]);
      }
    }
    if (measure_ > 0 || at_.subject != study_.reported().back()) return;
    const engine::Figure& figure = summary.figures[first];
    summary.notes.push_back(fmt::format(
        "{}, {}: {} {:.3f}{}", figure.subject, figure.model, figure.measure, figure.value,
        question_.draws() > 0 ? fmt::format(", p = {:.3g}", figure.p.value_or(NAN)) : ""));
  }

 private:
  [[nodiscard]] bool has_confusion() const {
    return measure_ == 0 && !question_.compares && !study_.is_searchlight();
  }

  [[nodiscard]] std::vector<std::string> entry_names() const {
    std::vector<std::string> names;
    for (Index slice = 0; slice < study_.slices(); ++slice) {
      for (const std::string& region : study_.places_of(at_.subject).names)
        names.push_back(joined(region, slice_name(study_, slice)));
    }
    return names;
  }

  [[nodiscard]] MapPlace place(Index map) const {
    return {shape_, at_.subject == study_.group(), map_path(study_, question_, map, measure_)};
  }

  [[nodiscard]] stats::Tally part_of(const stats::Tally& whole, Index map) const {
    return {whole.observed.segment(map * shape_.voxels, shape_.voxels),
            whole.reached.segment(map * shape_.voxels, shape_.voxels), whole.maxima};
  }

  const Study& study_;
  const Question& question_;
  engine::Address at_;
  Index measure_;
  Subject shape_;
};

/// `fold` is a measure.
std::vector<engine::Address> reports_of(const Study& study) {
  std::vector<engine::Address> reports;
  for (const Index subject : study.reported()) {
    for (Index question = 0; question < std::ssize(study.questions); ++question) {
      for (Index measure = 0; measure < study.questions[question].measures(); ++measure)
        reports.push_back({subject, measure, question});
    }
  }
  return reports;
}

engine::Summary summarise(const Study& study, Records& records) {
  engine::Summary summary;
  for (Index number = 0; number < study.group(); ++number) {
    const Subject& subject = study.data.subjects[number];
    Index excluded = 0;
    for (const Range tile : subject.tiles)
      excluded += read_offsets(records, number, tile).isNaN().count();
    if (excluded == 0) continue;
    summary.notes.push_back(
        fmt::format("Subject {}: {} of {} voxels are constant or not finite{}, and are left out.",
                    subject.id, excluded, subject.voxels,
                    study.settings.trials.percent_change ? " or have no baseline above 0" : ""));
  }
  for (const engine::Address& at : reports_of(study))
    Report(study, at.subject, at.part, at.fold).summarise(records, summary);
  return summary;
}

}  // namespace

std::string map_path(const Study& study, const Question& question, Index slice, Index measure) {
  const std::string path = (question.compares ? "comparisons/" : "decoding/") + question.name;
  return joined(joined(path, slice_name(study, slice)), measure == 0 ? "" : "rank");
}

engine::Publication publication(const SharedStudy& study) {
  engine::Publication result;
  for (const engine::Address& at : reports_of(*study)) {
    const Report report(*study, at.subject, at.part, at.fold);
    report.declare(result.layout);
    const MapCost map(report.shape());
    const auto maps = static_cast<double>(report.maps());
    result.units.push_back({at, 6 * maps * map.cost});
    result.bytes =
        std::max(result.bytes,
                 maps * map.bytes + 24 * static_cast<double>(study->questions[at.part].draws()));
  }
  result.start = [study](Records& records, const Output& output) {
    return [&, study](const engine::Unit& unit) {
      const engine::Address& at = unit.address;
      Report(*study, at.subject, at.part, at.fold).write(records, output);
    };
  };
  result.summarise = [study](Records& records) { return summarise(*study, records); };
  return result;
}

}  // namespace gyrus::analysis::decoding
