#include "group_participants.hpp"

#include <fmt/ranges.h>

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::analysis {
namespace {

/// A draw costs two products for each.
constexpr Index most_columns = 200;

std::string without_prefix(const std::string& id) {
  return id.starts_with("sub-") ? id.substr(4) : id;
}

/// A spreadsheet saves 007 as 7.
std::string without_zeros(const std::string& id) {
  std::string bare = without_prefix(id);
  if (bare.empty() || bare.find_first_not_of("0123456789") != std::string::npos) return bare;
  return bare.substr(std::min(bare.find_first_not_of('0'), bare.size() - 1));
}

Indices join(const io::TextTable& table, const std::string& column,
             const std::vector<std::string>& subjects) {
  const std::vector<std::string>& names = table.column(column);
  std::map<std::string, Indices> rows_by_key;
  for (Index row = 0; row < table.rows(); ++row)
    rows_by_key[without_zeros(names[row])].push_back(row);
  Indices joined;
  std::map<Index, std::string> taken;
  for (const std::string& subject : subjects) {
    Indices rows = rows_by_key[without_zeros(subject)];
    if (rows.empty()) {
      refuse("{}: column '{}' lacks subject '{}'; the nearest is '{}'", table.file.string(), column,
             subject, nearest_name(subject, names));
    }
    const auto differs = [&](Index row) {
      return without_prefix(names[row]) != without_prefix(subject);
    };
    if (!std::ranges::all_of(rows, differs)) std::erase_if(rows, differs);
    if (rows.size() > 1) {
      refuse("{}: rows {} and {} are both subject '{}'", table.file.string(), rows[0] + 1,
             rows[1] + 1, subject);
    }
    if (!taken.try_emplace(rows[0], subject).second) {
      refuse("{}: row {} stands for both subject '{}' and '{}'", table.file.string(), rows[0] + 1,
             taken[rows[0]], subject);
    }
    joined.push_back(rows[0]);
  }
  return joined;
}

/// From 0, in order of appearance.
Indices number_values(const std::vector<std::string>& cells) {
  std::map<std::string, Index> known;
  Indices numbers;
  for (const std::string& cell : cells)
    numbers.push_back(known.try_emplace(cell, std::ssize(known)).first->second);
  return numbers;
}

/// A column for each value but the first.
Matrix indicators(const Indices& values) {
  return Matrix::NullaryExpr(std::ssize(values), std::ranges::max(values),
                             [&](Index i, Index j) { return values[i] == j + 1 ? 1.0 : 0.0; });
}

bool begins_like_a_number(const std::string& cell) {
  const std::size_t first = cell.find_first_not_of("+-.");
  return first != std::string::npos && cell[first] >= '0' && cell[first] <= '9';
}

}  // namespace

Participants::Participants(const config::Groups& groups, std::vector<std::string> subjects)
    : ids_(std::move(subjects)), coverage_(groups.coverage) {
  if (!groups.participants) return;
  table_ = io::read_text_table(*groups.participants);
  rows_ = join(table_, groups.id, ids_);
}

std::vector<std::string> Participants::listed(const config::Groups& groups) {
  const io::TextTable table = io::read_text_table(groups.participants.value());
  std::vector<std::string> subjects;
  for (const std::string& name : table.column(groups.id)) {
    subjects.push_back(without_prefix(name));
    if (subjects.back().empty())
      refuse("{}: row {} has no '{}'", table.file.string(), subjects.size(), groups.id);
  }
  return subjects;
}

Participants::Column Participants::cells(const std::string& column, const Indices& subjects) const {
  const Column& all = table_.column(column);
  Column some;
  for (const Index subject : subjects) some.push_back(all[rows_[subject]]);
  return some;
}

Vector Participants::numbers(const std::string& column, const Indices& subjects) const {
  const std::vector<double> all = table_.numbers(column);
  Vector some(subjects.size());
  for (Index i = 0; i < some.size(); ++i) {
    some[i] = all[rows_[subjects[i]]];
    if (std::abs(some[i]) < 1e100) continue;
    refuse("{}: row {}, column '{}': {} is not a usable number; write n/a where it is missing",
           table_.file.string(), rows_[subjects[i]] + 1, column, some[i]);
  }
  return some;
}

/// One stray word among numbers is refused, as it would silently turn them all into categories.
Matrix Participants::regressors(const std::string& column, const Indices& subjects) const {
  const Column values = cells(column, subjects);
  if (std::ranges::any_of(values, begins_like_a_number)) return numbers(column, subjects);
  return indicators(number_values(values));
}

void Participants::select(Indices& subjects, const std::string& column,
                          const Column& values) const {
  const Column& all = table_.column(column);
  for (const std::string& value : values) {
    if (std::ranges::count(all, value) > 0) continue;
    refuse("{}: column '{}' has no value '{}'; the nearest is '{}'", table_.file.string(), column,
           value, nearest_name(value, all));
  }
  std::erase_if(subjects, [&](Index subject) {
    return std::ranges::count(values, all[rows_[subject]]) == 0;
  });
}

Participants::Column Participants::levels_of(const config::GroupTest& test,
                                             const Indices& subjects) const {
  if (!test.levels.empty()) return test.levels;
  const Column values = cells(test.compare.value(), subjects);
  const std::set<std::string> distinct(values.begin(), values.end());
  if (distinct.size() != 2) {
    refuse("{}: column '{}' has {} values among the subjects of test '{}'; name two in its levels",
           table_.file.string(), test.compare.value(), distinct.size(), test.name);
  }
  return {distinct.begin(), distinct.end()};
}

GroupDesign Participants::design(const config::GroupTest& test) const {
  GroupDesign design{.subjects = indices_in({0, std::ssize(ids_)})};
  Indices& subjects = design.subjects;
  for (const auto& [column, values] : test.where) select(subjects, column, values);
  Column needed = test.nuisance;
  for (const auto& column : {test.compare, test.covariate, test.blocks, test.families}) {
    if (column) needed.push_back(*column);
  }
  for (const std::string& column : needed) {
    const Column& all = table_.column(column);
    std::erase_if(subjects, [&](Index subject) {
      if (all[rows_[subject]].empty()) design.left_out.push_back(ids_[subject]);
      return all[rows_[subject]].empty();
    });
  }
  const Column levels = test.compare ? levels_of(test, subjects) : Column();
  if (test.compare) select(subjects, *test.compare, levels);

  stats::GroupModel& model = design.model = stats::GroupModel::of_mean(std::ssize(subjects));
  model.coverage = coverage_;
  if (subjects.empty()) return design;
  const auto add_nuisance = [&](const Matrix& columns) {
    if (model.nuisance.cols() + columns.cols() > most_columns) {
      refuse("{}: the nuisance and blocks of test '{}' pass the limit of {} columns",
             table_.file.string(), test.name, most_columns);
    }
    model.nuisance.conservativeResize(Eigen::NoChange, model.nuisance.cols() + columns.cols());
    model.nuisance.rightCols(columns.cols()) = columns;
  };
  if (test.compare) {
    const Column values = cells(*test.compare, subjects);
    for (Index i = 0; i < model.subjects(); ++i) {
      model.levels[i] = values[i] == levels[0] ? 1 : 0;
      model.tested[i] = static_cast<double>(model.levels[i]);
    }
    design.effect = fmt::format("{} ({}) less {} ({})", levels[0], model.tested.sum(), levels[1],
                                std::ranges::count(model.levels, 0));
  } else if (test.covariate) {
    model.tested = numbers(*test.covariate, subjects);
    design.effect = "the slope on " + *test.covariate;
  }
  const auto centred = [](const Matrix& x) -> Matrix {
    // From the first row, so that a constant becomes exactly zero.
    const Matrix shifted = x.rowwise() - x.row(0);
    return shifted.rowwise() - shifted.colwise().mean();
  };
  if (test.compare || test.covariate) {
    model.tested = centred(model.tested);
    add_nuisance(Vector::Ones(model.subjects()));
  }
  for (const std::string& column : test.nuisance)
    add_nuisance(centred(regressors(column, subjects)));
  if (test.blocks) {
    model.blocks = number_values(cells(*test.blocks, subjects));
    add_nuisance(centred(indicators(model.blocks)));
  }
  if (test.families) model.families = number_values(cells(*test.families, subjects));
  return design;
}

}  // namespace gyrus::analysis
