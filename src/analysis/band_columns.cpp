#include "band_columns.hpp"

#include <fnmatch.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "gyrus/core/faults.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/design/responses.hpp"
#include "gyrus/io/text_table.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

Columns read_array(const config::Band& band, const fs::path& file, const ExpectedRows* expected) {
  const auto array = io::open_array({file, band.dataset, band.columns});
  if (expected) check_rows(*array, file, expected->count, expected->whose);
  check_size(band, file, array->rows(), array->columns());
  design::RawResponses raw(array->rows(), array->columns());
  array->read({0, raw.rows()}, {0, raw.cols()}, {raw.data(), static_cast<std::size_t>(raw.size())});

  Columns columns{raw.matrix(), array->column_names()};
  if (!columns.names.empty()) return columns;
  for (Index i = 0; i < raw.cols(); ++i) columns.names.push_back(std::to_string(i));
  // A table has already picked its columns.
  if (!band.columns.empty() && !array->picks_columns()) {
    Indices picked;
    for (const std::string& name : band.columns) {
      picked.push_back(find_name(columns.names, name));
      if (picked.back() >= 0) continue;
      refuse("{}: has no column \"{}\"; its columns are numbered 0 to {}", file.string(), name,
             raw.cols() - 1);
    }
    columns.values = columns.values(Eigen::all, picked).eval();
  }
  if (!band.columns.empty()) columns.names = band.columns;
  return columns;
}

/// Tables that hold words or times beside their numbers.
class Sheets {
 public:
  Sheets(const config::Band& band, std::vector<io::TextTable> tables)
      : band_(band), recipe_(*band.recipe), tables_(std::move(tables)), plain_(band.columns) {
    Names categories = recipe_.categories;
    if (plain_.empty() && categories.empty() && recipe_.averages.empty()) {
      if (!recipe_.is_events)
        plain_ = untimed_columns();
      else if (tables_[0].has("trial_type"))
        categories = {"trial_type"};
    }
    std::erase_if(plain_, [&](const auto& name) { return find_name(categories, name) >= 0; });
    for (const std::string& name : categories) {
      std::set<std::string>& levels = levels_.emplace_back(name, std::set<std::string>()).second;
      for (const io::TextTable& table : tables_) {
        for (const std::string& cell : cells_of(table, name)) levels.merge(levels_in(cell));
      }
      if (levels.empty()) refuse("{}: column '{}' is empty", tables_[0].file.string(), name);
    }
  }

  [[nodiscard]] Columns columns_of(std::size_t number) const {
    const io::TextTable& table = tables_[number];
    Names names = plain_;
    for (const config::Average& average : recipe_.averages) names.push_back(average.name);
    for (const auto& [name, levels] : levels_) {
      for (const std::string& level : levels) names.push_back(fmt::format("{}={}", name, level));
    }
    // Times alone mark when something happens.
    if (names.empty()) return {Matrix::Ones(table.rows(), 1), {"event"}};

    check_size(band_, table.file, table.rows(), std::ssize(names));
    Matrix values = Matrix::Zero(table.rows(), std::ssize(names));
    Index column = 0;
    for (const std::string& name : plain_) values.col(column++) = numbers(table, name);
    for (const config::Average& average : recipe_.averages)
      values.col(column++) = mean_of(table, average);
    for (const auto& [name, levels] : levels_) {
      const Names sorted(levels.begin(), levels.end());
      const Names cells = cells_of(table, name);
      for (Index row = 0; row < table.rows(); ++row) {
        for (const std::string& level : levels_in(cells[row]))
          values(row, column + (std::ranges::lower_bound(sorted, level) - sorted.begin())) = 1;
      }
      column += std::ssize(levels);
    }
    return {std::move(values), names};
  }

 private:
  [[nodiscard]] Names untimed_columns() const {
    Names names = tables_[0].names;
    if (!recipe_.clock || recipe_.clock->rate) return names;
    const config::BandClock& clock = *recipe_.clock;
    const Names times{clock.onset, clock.offset.value_or(clock.onset),
                      clock.duration.value_or("duration"), clock.run.value_or("run")};
    std::erase_if(names, [&](const std::string& name) { return find_name(times, name) >= 0; });
    return names;
  }

  [[nodiscard]] Names cells_of(const io::TextTable& table, const std::string& category) const {
    return recipe_.separator.empty() ? table.labels(category) : table.column(category);
  }

  [[nodiscard]] std::set<std::string> levels_in(const std::string& cell) const {
    Names parts{cell};
    if (!recipe_.separator.empty())
      boost::iter_split(parts, cell, boost::first_finder(recipe_.separator));
    std::set<std::string> levels;
    for (const std::string& part : parts) levels.insert(boost::trim_copy(part));
    levels.erase("");
    return levels;
  }

  [[nodiscard]] Array numbers(const io::TextTable& table, const std::string& name) const {
    io::TextTable lone{table.file, {name}, {table.column(name)}, table.habits};
    std::vector<std::pair<Index, double>> coded;
    for (Index row = 0; !recipe_.codes.empty() && row < table.rows(); ++row) {
      const auto code = recipe_.codes.find(lower_case(boost::trim_copy(lone.columns[0][row])));
      if (code == recipe_.codes.end()) continue;
      coded.emplace_back(row, code->second);
      lone.columns[0][row].clear();
    }
    try {
      Array values = Array::Map(lone.numbers(name).data(), table.rows());
      for (const auto& [row, value] : coded) values[row] = value;
      return values;
    } catch (const InputError& error) {
      refuse("{}; text belongs under the band's `categories` or `codes`", error.what());
    }
  }

  /// Over the raters who gave a value.
  [[nodiscard]] Array mean_of(const io::TextTable& table, const config::Average& average) const {
    Names raters;
    for (const std::string& entry : average.columns) {
      const std::size_t before = raters.size();
      std::ranges::copy_if(table.names, std::back_inserter(raters), [&](const std::string& name) {
        return fnmatch(entry.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
      });
      if (raters.size() == before) raters.push_back(entry);
    }
    Array sum = Array::Zero(table.rows());
    Array count = sum;
    for (const std::string& rater : raters) {
      const Array values = numbers(table, rater);
      sum += values.isNaN().select(0, values);
      count += (!values.isNaN()).cast<double>();
    }
    return sum / count;
  }

  const config::Band& band_;
  const config::BandRecipe& recipe_;
  std::vector<io::TextTable> tables_;
  Names plain_;
  std::vector<std::pair<std::string, std::set<std::string>>> levels_;
};

io::TextTable read_sheet(const fs::path& file, const ExpectedRows* expected) {
  io::TextTable table = io::read_text_table(file);
  if (expected && table.rows() != expected->count) {
    refuse("{}: has {} rows, but {} {} samples", file.string(), table.rows(), expected->whose,
           expected->count);
  }
  return table;
}

void fill_missing(Columns& columns, config::Missing missing, const fs::path& file) {
  for (Index column = 0; column < columns.values.cols(); ++column) {
    auto values = columns.values.col(column).array();
    const auto known = static_cast<double>((!values.isNaN()).count());
    if (missing != config::Missing::refuse) {
      const double mean = values.isNaN().select(0, values).sum() / std::max(1.0, known);
      values = values.isNaN().select(missing == config::Missing::mean ? mean : 0, values);
    }
    for (Index row = 0; row < values.size(); ++row) {
      if (std::isfinite(values[row])) continue;
      const bool absent = std::isnan(values[row]);
      refuse("{}: column \"{}\" is {} at sample {}; features must be finite{}", file.string(),
             columns.names[column], absent ? "missing (NaN)" : "infinite", row + 1,
             absent ? R"(, or the band needs missing = "zero" or "mean")" : "");
    }
  }
}

void join_by_name(Columns& part, const Names& names, const fs::path& file, const fs::path& first) {
  if (part.names == names) return;
  Indices order;
  for (const std::string& name : names) order.push_back(find_name(part.names, name));
  if (part.names.size() != names.size() || std::ranges::count(order, -1) > 0)
    refuse("{}: has other columns than {}", file.string(), first.string());
  part = {part.values(Eigen::all, order), names};
}

}  // namespace

void check_size(const config::Band& band, const fs::path& file, Index rows, Index columns) {
  const config::BandRecipe& recipe = *band.recipe;
  const bool reshaped = recipe.components || recipe.projection || recipe.clock;
  const Index delays = reshaped ? 1 : std::ssize(band.delays);
  if (columns <= most_feature_values / std::max<Index>(1, rows) / delays) return;
  refuse("{}: {} columns with {} delays pass the limit of {} feature values", file.string(),
         columns, delays, most_feature_values);
}

Index find_name(const Names& names, const std::string& name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  return found == names.end() ? -1 : found - names.begin();
}

std::vector<Columns> read_columns(const config::Band& band, const std::vector<fs::path>& files,
                                  const std::vector<ExpectedRows>& expected) {
  const config::BandRecipe& recipe = *band.recipe;
  const bool holds_times = recipe.clock && !recipe.clock->rate && recipe.clock->tables.empty();
  const bool holds_words =
      !recipe.categories.empty() || !recipe.averages.empty() || !recipe.codes.empty();
  Faults faults;
  const auto for_each_file = [&](const auto& step) {
    for (std::size_t i = 0; i < files.size(); ++i)
      faults.attempt([&] { step(i, expected.empty() ? nullptr : &expected[i]); });
    faults.refuse_any();
  };

  std::optional<Sheets> sheets;
  if (holds_times || holds_words) {
    std::vector<io::TextTable> tables;
    for_each_file([&](std::size_t i, const ExpectedRows* rows) {
      tables.push_back(read_sheet(files[i], rows));
    });
    sheets.emplace(band, std::move(tables));
  }
  std::vector<Columns> parts(files.size());
  for_each_file([&](std::size_t i, const ExpectedRows* rows) {
    parts[i] = sheets ? sheets->columns_of(i) : read_array(band, files[i], rows);
    fill_missing(parts[i], recipe.missing, files[i]);
    if (!parts[0].names.empty()) join_by_name(parts[i], parts[0].names, files[i], files[0]);
  });
  return parts;
}

}  // namespace gyrus::analysis
