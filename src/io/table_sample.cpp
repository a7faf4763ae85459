#include "table_sample.hpp"

#include <map>
#include <optional>

#include "cell.hpp"

namespace gyrus::io {
namespace {

constexpr Index usual_rows = 200;
constexpr Index fewest_rows = 12;  // where rows are long
constexpr Index usual_bytes = 1 << 20;

bool any_cell(const Record& record, bool (*test)(std::string_view)) {
  for (Index cell = 0; cell < record.size(); ++cell) {
    if (test(record[cell])) return true;
  }
  return false;
}

Index regular_rows(const Sample& sample) {
  return std::ranges::count(sample.records, sample.width, &Record::size);
}

bool is_matrix(const Sample& sample) {
  return std::ranges::all_of(sample.body(), [&](const Record& record) {
    return record.size() == sample.width && !has_text(record);
  });
}

/// Text has spaces of its own: "scene 1" under the header "item" is one cell.
bool spaces_separate(const Sample& sample) {
  const auto first = std::ranges::find(sample.records, sample.width, &Record::size);
  return is_matrix(sample) || first == sample.records.begin() || first->quoted ||
         (!has_number(*first) && has_number(sample.records.back()));
}

/// Lines such as 1,5 are two integers, or one number with a decimal comma.
bool commas_are_decimal(const Sample& by_comma, const Sample& whole,
                        const std::filesystem::path& file) {
  if (whole.records.empty() || !is_matrix(whole)) return false;
  const auto data = std::ranges::find_if_not(whole.records, has_text);
  const auto has_comma = [](const Record& record) {
    return record[0].find(',') != std::string_view::npos;
  };
  const bool always = std::all_of(data, whole.records.end(), has_comma);
  if (data == whole.records.begin()) return !always;
  if (has_comma(*std::prev(data))) return false;
  if (!always) return true;
  if (!by_comma.records.back().quoted) {
    refuse_file(file,
                "line {}: '{}' may be one number or two, and the line above has one name. Use "
                "decimal points, or name both columns",
                data->line, excerpt((*data)[0]));
  }
  return false;
}

}  // namespace

Sample::Sample(const std::filesystem::path& file, char separated_by) : separator(separated_by) {
  RecordReader reader(file, separator);
  Record record;
  Index bytes = 0;
  while (std::ssize(records) < (bytes < usual_bytes ? usual_rows : fewest_rows) &&
         reader.next(record)) {
    if (records.empty() && record.is_comment()) {
      last_comment = record;
    } else {
      bytes += record.bytes();
      records.push_back(record);
    }
  }
  std::map<Index, Index> counts;
  for (const Record& row : body()) ++counts[row.size()];
  Index most = 0;
  for (const auto& [cells, count] : counts) {
    if (count >= most) std::tie(width, most) = std::pair(cells, count);
  }
}

std::span<const Record> Sample::body() const {
  return std::span(records).subspan(records.size() / 2);
}

Sample sample_table(const std::filesystem::path& file) {
  std::optional<Sample> best;
  // In order of trust: commas and spaces also occur inside cells.
  for (const char separator : {'\t', ';', ',', ' '}) {
    Sample sample(file, separator);
    if (sample.width < 2 || (separator == ' ' && !spaces_separate(sample))) continue;
    const bool matrix = is_matrix(sample);
    if (matrix || !best || regular_rows(sample) > regular_rows(*best)) best = std::move(sample);
    if (matrix) break;
  }
  if (best && (best->separator != ',' || best->width > 2)) return *best;
  Sample whole(file, no_separator);
  return best && !commas_are_decimal(*best, whole, file) ? *best : whole;
}

bool has_text(const Record& record) {
  return any_cell(record, is_text);
}

bool has_number(const Record& record) {
  return any_cell(record, is_number);
}

}  // namespace gyrus::io
