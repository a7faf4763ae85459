#pragma once

#include "gyrus/io/array_file.hpp"
#include "gyrus/rsa/rdm.hpp"
#include "rsa_items.hpp"

// The kinds of file that can hold either the measurements or a model.
namespace gyrus::analysis::similarity {

/// One square matrix, or a stack of square or condensed ones along the first axis.
class RdmFile {
 public:
  explicit RdmFile(const std::filesystem::path& file);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] const ItemList& items() const { return items_; }
  /// Of the items in these rows. Refuses what is no dissimilarity matrix.
  [[nodiscard]] rsa::Rdm read(Index number, const Indices& rows) const;

 private:
  bool read_labelled_table();
  [[nodiscard]] Matrix square(Index number) const;

  ItemList items_;
  Index count_ = 1;
  enum class Form { square, stack, condensed, table } form_ = Form::square;
};

/// Odd-one-out trials: the columns ITEM1, ITEM2, ITEM3 and odd_one_out, and perhaps rater.
class TripletFile {
 public:
  TripletFile(const std::filesystem::path& file, const std::string& item_column);

  [[nodiscard]] const ItemList& items() const { return items_; }
  /// Those among `items`. A `half`, 0 or 1, has every other rater, or else every other trial.
  [[nodiscard]] std::vector<rsa::Triplet> trials(const Items& items,
                                                 std::optional<Index> half = {}) const;

 private:
  ItemList items_;
  std::vector<rsa::Triplet> trials_;
  Indices raters_;
};

/// A table with a row per item, and numbers in some columns.
struct RatingFile {
  RatingFile(const std::filesystem::path& file, const config::Settings& settings);

  /// Columns x the items in these rows. Refuses a missing value.
  [[nodiscard]] Matrix values(const Indices& rows) const;

  io::TextTable table;
  ItemList items;
  std::vector<std::string> columns;
};

/// Only such a file can name its own rows.
bool is_text_table(const std::filesystem::path& file);

}  // namespace gyrus::analysis::similarity
