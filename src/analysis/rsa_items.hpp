#pragma once

#include "gyrus/config/rsa.hpp"
#include "gyrus/io/text_table.hpp"

// The items of a similarity study, by whose names all its files are joined.
namespace gyrus::analysis::similarity {

inline constexpr Index fewest_items = 4;

/// The items of one file, in its order.
struct ItemList {
  std::filesystem::path file;
  Index count = 0;
  std::vector<std::string> names;  ///< none if the file does not name them
};

/// Refuses a row without a name.
ItemList items_of(const io::TextTable& table, const std::string& column);

class Items {
 public:
  /// `measured` has each item once. `orders_models` says that files without names follow it, unless
  /// rsa.items is given. The column rsa.split is looked for there and in `table`.
  Items(const config::Settings& settings, const ItemList& measured, bool orders_models,
        const io::TextTable* table = nullptr);

  [[nodiscard]] Index count() const { return std::ssize(names_); }
  /// Sorted, so that the order of no file matters.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::optional<Index> find(const std::string& name) const;

  enum class Others { refused, ignored };
  /// Each item's row in a file. `owner` is whose file it is, for messages.
  [[nodiscard]] Indices rows_in(const ItemList& list, const std::string& owner,
                                Others others = Others::refused) const;

  /// Both ascend, and both are empty where nothing is held out.
  Indices training, test;

  [[nodiscard]] bool is_split() const { return !test.empty(); }
  [[nodiscard]] Indices training_then_test() const;

 private:
  void split_by_column(const io::TextTable& table, const config::Settings& settings);
  void split_at_random(const config::Settings& settings);

  std::vector<std::string> names_;
  bool named_;
  std::optional<ItemList> usual_order_;
};

}  // namespace gyrus::analysis::similarity
