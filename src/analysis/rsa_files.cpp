#include "rsa_files.hpp"

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "trials.hpp"

namespace gyrus::analysis::similarity {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<io::ArrayFile> open_stack(const fs::path& file) {
  return io::open_array({.file = file, .flatten = true});
}

/// A file that can only be read from its start is read up to the row.
Vector read_row(io::ArrayFile& array, Index row) {
  Vector values(array.columns());
  for (Index next = array.sequential() ? 0 : row; next <= row; ++next)
    array.read({next, next + 1}, {0, values.size()}, std::span(values.data(), values.size()));
  return values;
}

/// The first pair of rows at which it is not.
std::optional<std::pair<Index, Index>> asymmetry(const MatrixRef& square) {
  const double tolerance = 1e-5 * square.array().isFinite().select(square, 0).cwiseAbs().maxCoeff();
  for (Index i = 0; i < square.rows(); ++i) {
    for (Index j = i + 1; j < square.rows(); ++j) {
      if (std::isnan(square(i, j)) != std::isnan(square(j, i)) ||
          std::abs(square(i, j) - square(j, i)) > tolerance)
        return std::pair(i, j);
    }
  }
  return std::nullopt;
}

bool holds_numbers(const io::TextTable& table, const std::string& column) {
  try {
    return !std::ranges::all_of(table.numbers(column), [](double x) { return std::isnan(x); });
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

bool is_text_table(const fs::path& file) {
  const std::string extension =
      lower_case((file.extension() == ".gz" ? file.stem() : file).extension().string());
  return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

RdmFile::RdmFile(const fs::path& file) : items_{file} {
  if (is_text_table(file) && read_labelled_table()) return;
  const auto array = open_stack(file);
  const Index rows = array->rows();
  const Index values = array->columns() == 1 ? rows : array->columns();
  items_.count = rows;
  if (rows == array->columns()) return;
  if (is_text_table(file) && rows == array->columns() + 1) {
    // The first row is a header of numbers.
    items_.count = array->columns();
    for (const double name : read_row(*array, 0)) items_.names.push_back(fmt::format("{}", name));
    return;
  }

  count_ = array->columns() == 1 ? 1 : rows;
  const Index side = std::lround(std::sqrt(values));
  const bool is_condensed = rsa::pair_count(rsa::item_count(values)) == values;
  // 1,225 values may be either 35 x 35, or the pairs of 50 items.
  if (side * side == values && array->columns() > 1 &&
      !(is_condensed && asymmetry(read_row(*array, 0).reshaped(side, side)))) {
    form_ = Form::stack;
    items_.count = side;
  } else if (is_condensed) {
    form_ = Form::condensed;
    items_.count = rsa::item_count(values);
  } else {
    refuse("{}: has {} rows of {} values, so it is neither a square matrix nor a stack of them",
           file.string(), rows, array->columns());
  }
}

/// A header of the items' names, and perhaps the same names in a first column.
bool RdmFile::read_labelled_table() {
  io::TextTable table;
  try {
    table = io::read_text_table(items_.file);
  } catch (const InputError&) {
    return false;  // It has no header of text. Any other fault comes up again.
  }
  const Index extra = std::ssize(table.names) - table.rows();
  if (extra != 0 && extra != 1) return false;

  const std::vector<std::string> names(table.names.begin() + extra, table.names.end());
  if (extra == 1 && names != table.columns.front())
    refuse("{}: its rows and columns must name the same items in one order", items_.file.string());
  items_ = {items_.file, table.rows(), names};
  form_ = Form::table;
  return true;
}

Matrix RdmFile::square(Index number) const {
  const Index side = items_.count;
  Matrix square(side, side);
  if (form_ == Form::table) {
    const io::TextTable table = io::read_text_table(items_.file);
    for (Index item = 0; item < side; ++item)
      square.col(item) = Vector::Map(table.numbers(items_.names[item]).data(), side);
    return square;
  }
  const auto array = open_stack(items_.file);
  Vector values(array->rows() * array->columns() / count_);
  if (count_ > 1) {
    values = read_row(*array, number);
  } else {
    array->read({0, array->rows()}, {0, array->columns()}, std::span(values.data(), values.size()));
  }
  if (form_ != Form::condensed) return values.tail(side * side).reshaped(side, side);
  return Matrix::NullaryExpr(side, side, [&](Index i, Index j) {
    return i == j ? NAN : values[rsa::pair_of(i, j, side)];
  });
}

rsa::Rdm RdmFile::read(Index number, const Indices& rows) const {
  const std::string which =
      items_.file.string() + (count_ > 1 ? fmt::format(": matrix {}", number + 1) : ": the matrix");
  const Matrix all = square(number);
  if (const auto at = asymmetry(all))
    refuse("{} is not symmetric at row {}, column {}", which, at->first + 1, at->second + 1);
  rsa::Rdm rdm =
      rsa::make_rdm(std::ssize(rows), [&](Index i, Index j) { return all(rows[i], rows[j]); });
  if (rdm.isInf().any()) refuse("{} holds infinity, or a value beyond 3e38", which);
  const double least = rdm.minCoeff<Eigen::PropagateNumbers>();
  const double most = rdm.maxCoeff<Eigen::PropagateNumbers>();
  if (!(least < most)) refuse("{} has no variance: it is the same for all pairs of items", which);
  if (const double own = all.diagonal().minCoeff<Eigen::PropagateNaN>(); own > 0 && own >= most)
    refuse("{} is largest on its diagonal, so it holds similarities; give their opposite", which);
  return rdm;
}

TripletFile::TripletFile(const fs::path& file, const std::string& item_column) {
  const io::TextTable table = io::read_text_table(file);
  std::vector<std::string> shown;
  for (const char* place : {"1", "2", "3"})
    std::ranges::move(items_of(table, item_column + place).names, std::back_inserter(shown));
  const Levels levels(shown);
  items_ = {file, levels.count(), levels.names};
  const std::vector<std::string> odd = table.labels("odd_one_out");
  const Index rows = table.rows();
  for (Index row = 0; row < rows; ++row) {
    rsa::Triplet trial{levels.numbers[row], levels.numbers[rows + row],
                       levels.numbers[2 * rows + row]};

    auto* const chosen =
        std::ranges::find(trial, odd[row], [&](Index item) { return levels.names[item]; });
    if (chosen == trial.end()) {
      refuse("{}: row {}: the odd one out, '{}', is none of its three items", file.string(),
             row + 1, odd[row]);
    }
    std::swap(trial.front(), *chosen);
    trials_.push_back(trial);
  }
  if (table.has("rater")) raters_ = Levels(table.column("rater")).numbers;
  if (raters_.empty() || std::ranges::max(raters_) == 0) raters_ = indices_in({0, rows});
}

std::vector<rsa::Triplet> TripletFile::trials(const Items& items, std::optional<Index> half) const {
  const Indices rows = items.rows_in(items_, "the table of triplets", Items::Others::ignored);
  Indices numbers(items_.count, -1);
  for (Index item = 0; item < items.count(); ++item) numbers[rows[item]] = item;
  std::vector<rsa::Triplet> kept;
  for (std::size_t row = 0; row < trials_.size(); ++row) {
    rsa::Triplet trial = trials_[row];
    for (Index& item : trial) item = numbers[item];
    const bool usable =
        std::ranges::min(trial) >= 0 && std::set(trial.begin(), trial.end()).size() == 3;
    if (usable && (!half || raters_[row] % 2 == *half)) kept.push_back(trial);
  }
  return kept;
}

RatingFile::RatingFile(const fs::path& file, const config::Settings& settings)
    : table(io::read_text_table(file)),
      items(items_of(table, settings.data.item)),
      columns(settings.rsa->columns) {
  if (!columns.empty()) return;
  std::ranges::copy_if(table.names, std::back_inserter(columns), [&](const std::string& name) {
    return !name.empty() && &table.column(name) != &table.column(settings.data.item) &&
           holds_numbers(table, name);
  });
  if (columns.empty()) refuse("{}: has no column of numbers", file.string());
}

Matrix RatingFile::values(const Indices& rows) const {
  Matrix all(columns.size(), rows.size());
  for (Index column = 0; column < all.rows(); ++column) {
    const std::vector<double> numbers = table.numbers(columns[column]);
    for (Index item = 0; item < all.cols(); ++item) {
      all(column, item) = numbers[rows[item]];
      if (std::abs(all(column, item)) < 1e15) continue;
      refuse("{}: row {}, column '{}' is missing or beyond 1e15", table.file.string(),
             rows[item] + 1, columns[column]);
    }
    if (all.row(column).minCoeff() == all.row(column).maxCoeff())
      refuse("{}: the column '{}' has no variance", table.file.string(), columns[column]);
  }
  return all;
}

}  // namespace gyrus::analysis::similarity
