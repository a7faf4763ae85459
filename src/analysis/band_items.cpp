#include "band_items.hpp"

#include <map>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/io/table.hpp"
#include "sampling.hpp"

namespace gyrus::analysis {
namespace {

using Names = std::vector<std::string>;

/// Another letter case will do for an item that has no row as it is spelt.
Indices rows_of(std::span<const std::string> items, const Names& names, const Matrix& values,
                const std::filesystem::path& file) {
  std::map<std::string, Index> exact;
  std::map<std::string, Index> alike;
  for (Index row = 0; row < std::ssize(names); ++row) {
    alike.emplace(lower_case(names[row]), row);
    const Index first = exact.emplace(names[row], row).first->second;
    if (values.row(first) == values.row(row)) continue;
    refuse(
        "{}: rows {} and {} give item '{}' different values, and the rows are not in the order of "
        "data.samples",
        file.string(), first + 1, row + 1, names[row]);
  }
  Indices rows;
  for (const std::string& item : items) {
    if (!alike.contains(lower_case(item))) {
      refuse("{}: has no row for item '{}' of data.samples; the nearest is '{}'", file.string(),
             item, nearest_name(item, names));
    }
    rows.push_back(exact.contains(item) ? exact.at(item) : alike.at(lower_case(item)));
  }
  return rows;
}

}  // namespace

std::vector<Columns> read_columns_by_item(const config::Data& data, const config::Band& band,
                                          const Subject& subject,
                                          const std::vector<std::filesystem::path>& files) {
  const config::BandRecipe& recipe = *band.recipe;
  if (!data.samples || recipe.clock) return {};
  std::vector<io::RowNames> named;
  for (const std::filesystem::path& file : files) {
    if (named.emplace_back(io::read_row_names(file, data.item)).rows.empty()) return {};
  }
  config::Band without_names = band;
  if (band.columns.empty() && recipe.categories.empty() && recipe.averages.empty())
    without_names.columns = named.front().other_columns;

  const Names all_items = read_items(data, subject);
  std::vector<Columns> parts = read_columns(without_names, files, {});
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Range samples = files.size() == 1 ? Range{0, subject.samples()} : subject.runs[i];
    const auto items = std::span(all_items).subspan(samples.begin, samples.size());
    if (std::ranges::equal(items, named[i].rows)) continue;
    Matrix& values = parts[i].values;
    values = values(rows_of(items, named[i].rows, values, files[i]), Eigen::all).eval();
  }
  return parts;
}

}  // namespace gyrus::analysis
