#include "confounds.hpp"

#include <fnmatch.h>

#include <map>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/design/responses.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {
namespace {

using Names = std::vector<std::string>;

/// Rotations count as arcs on a sphere of this many mm (Power et al., 2012).
constexpr double head_radius = 50;
const Names motion{"trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"};

Names joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Names with_suffixes(const Names& names, const Names& suffixes) {
  Names all = names;
  for (const std::string& suffix : suffixes) {
    for (const std::string& name : names) all.push_back(name + suffix);
  }
  return all;
}

const std::map<std::string, Names>& presets() {
  static const Names tissues{"white_matter", "csf"};
  static const Names nine = joined(joined(motion, tissues), {"global_signal"});
  static const Names full{"_derivative1", "_power2", "_derivative1_power2"};
  // CompCor's components come from filtered data, so they are valid only beside its cosines.
  static const std::map<std::string, Names> all{
      {"motion", motion},
      {"motion12", with_suffixes(motion, {"_derivative1"})},
      {"motion24", with_suffixes(motion, full)},
      {"wm_csf", tissues},
      {"9p", nine},
      {"36p", with_suffixes(nine, full)},
      {"compcor",
       {"a_comp_cor_00", "a_comp_cor_01", "a_comp_cor_02", "a_comp_cor_03", "a_comp_cor_04",
        "a_comp_cor_05"}}};
  return all;
}

class Table {
 public:
  Table(const std::filesystem::path& file, Index volumes, const std::string& whose)
      : file_(file.string()) {
    const auto array = io::open_array({file});
    check_rows(*array, file, volumes, whose);
    if (array->columns() > most_values / volumes)
      refuse("{}: has more than the limit of {} values", file_, most_values);
    values_.resize(volumes, array->columns());
    array->read({0, volumes}, {0, values_.cols()},
                {values_.data(), static_cast<std::size_t>(values_.size())});
    for (const std::string& name : array->column_names()) names_.push_back(lower_case(name));
    while (std::ssize(names_) < values_.cols()) names_.push_back(std::to_string(names_.size()));
  }

  /// From now on, columns are those of these rows.
  void focus(Range rows) { rows_ = rows; }
  [[nodiscard]] Range rows() const { return rows_; }

  [[nodiscard]] bool has(const std::string& name) const {
    return std::ranges::count(names_, name) > 0;
  }

  [[nodiscard]] Names matching(const std::string& pattern) const {
    Names found = names_;
    std::erase_if(found, [&](const std::string& name) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) != 0;
    });
    return found;
  }

  /// Derivatives and squares that the table lacks are made as fMRIPrep makes them.
  [[nodiscard]] Array column(const std::string& name) const {
    if (has(name)) return stored(name);
    if (const auto base = without_suffix(name, "_power2")) return column(*base).square();
    if (const auto base = without_suffix(name, "_derivative1")) return differences(column(*base));
    Names known = names_;
    for (const auto& preset : presets()) known.push_back(preset.first);
    refuse("{}: has no column '{}'{}", file_, name,
           names_.front() == "0" ? "; without a header, take all with \"*\", or number them from 0"
                                 : fmt::format("; the nearest is '{}'", nearest_name(name, known)));
  }

  [[nodiscard]] Array displacement() const {
    if (has("framewise_displacement")) return stored("framewise_displacement", true);
    if (!std::ranges::all_of(motion, [&](const std::string& name) { return has(name); })) {
      refuse(
          "{}: preprocess.censor needs the column 'framewise_displacement', or 'trans_x' to "
          "'rot_z' in mm and radians",
          file_);
    }
    Array sum = Array::Zero(rows_.size());
    for (const std::string& name : motion)
      sum += differences(stored(name)).abs() * (name.starts_with("rot") ? head_radius : 1);
    sum[0] = 0;
    return sum;
  }

  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  static constexpr Index most_values = 100'000'000;

  static std::optional<std::string> without_suffix(const std::string& name,
                                                   std::string_view suffix) {
    if (!name.ends_with(suffix)) return std::nullopt;
    return name.substr(0, name.size() - suffix.size());
  }

  /// The first volume has no volume before it, and takes the second's value, as in nilearn.
  static Array differences(const Array& values) {
    const Index steps = values.size() - 1;
    Array result(values.size());
    result << values[1] - values[0], values.tail(steps) - values.head(steps);
    return result;
  }

  /// Differences start with n/a. A later gap stays NaN.
  [[nodiscard]] Array stored(const std::string& name, bool starts_at_zero = false) const {
    Array values = values_.col(std::ranges::find(names_, name) - names_.begin())
                       .segment(rows_.begin, rows_.size());
    if (std::isnan(values[0])) values[0] = starts_at_zero ? 0 : values[1];
    return values;
  }

  std::string file_;
  Names names_;
  design::RawResponses values_;
  Range rows_;
};

Names select(const Table& table, const Names& entries) {
  Names names;
  for (const std::string& entry : entries) {
    const std::string wanted = lower_case(entry);
    Names found{wanted};
    if (!table.has(wanted) && presets().contains(wanted)) {
      found = presets().at(wanted);
    } else if (!table.has(wanted) && wanted.find_first_of("*?[") != std::string::npos) {
      found = table.matching(wanted);
      // fMRIPrep writes these only for the runs that need some.
      const bool optional = wanted.starts_with("cosine") || wanted.starts_with("motion_outlier") ||
                            wanted.starts_with("non_steady_state") ||
                            wanted.starts_with("aroma_motion");
      if (found.empty() && !optional) refuse("{}: no column matches '{}'", table.file(), entry);
    }
    names = joined(names, found);
  }
  const auto is_compcor = [](const std::string& name) {
    return name.find("_comp_cor_") != std::string::npos;
  };
  if (std::ranges::any_of(names, is_compcor)) names = joined(names, table.matching("cosine*"));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Confounds confounds_in(const Table& table, const config::Cleaning& cleaning) {
  const Index volumes = table.rows().size();
  Array unsteady = Array::Zero(volumes);
  for (const std::string& name : table.matching("non_steady_state_outlier*"))
    unsteady += table.column(name);

  const Names names = select(table, cleaning.confounds);
  Confounds confounds{Matrix(volumes, names.size()), Array::Zero(volumes)};
  const auto checked = [&](Array values, const std::string& name) {
    for (Index row = cleaning.drop; row < volumes; ++row) {
      if (std::isfinite(values[row]) || unsteady[row] > 0) continue;
      refuse("{}: column '{}' has no finite value in row {}", table.file(), name,
             table.rows().begin + row + 1);
    }
    return Array(values.isFinite().select(values, 0));
  };
  for (Index i = 0; i < std::ssize(names); ++i)
    confounds.regressors.col(i) = checked(table.column(names[i]), names[i]);
  if (cleaning.censor)
    confounds.displacement = checked(table.displacement(), "framewise_displacement");
  for (Index row = 0; row < volumes; ++row) {
    if (unsteady[row] > 0) confounds.unsteady.push_back(row);
  }
  return confounds;
}

}  // namespace

std::vector<Confounds> read_confounds(const std::filesystem::path& file,
                                      const config::Cleaning& cleaning,
                                      const std::vector<Range>& runs, const std::string& whose) {
  Table table(file, runs.back().end, whose);
  std::vector<Confounds> confounds;
  for (const Range run : runs) {
    table.focus(run);
    confounds.push_back(confounds_in(table, cleaning));
  }
  return confounds;
}

}  // namespace gyrus::analysis
