#include "rsa_items.hpp"

#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/core/random.hpp"

namespace gyrus::analysis::similarity {
namespace {

/// Single precision holds the ranks of their pairs exactly.
constexpr Index most_items = 5000;
constexpr double usual_test_share = 0.25;

/// Shorter first, so that 9 comes before 10.
bool precedes(const std::string& first, const std::string& second) {
  return first.size() != second.size() ? first.size() < second.size() : first < second;
}

}  // namespace

ItemList items_of(const io::TextTable& table, const std::string& column) {
  ItemList list{table.file, table.rows(), table.labels(column)};
  if (const auto blank = std::ranges::find(list.names, ""); blank != list.names.end()) {
    refuse("{}: row {} has no value in the column '{}'", table.file.string(),
           blank - list.names.begin() + 1, column);
  }
  return list;
}

Items::Items(const config::Settings& settings, const ItemList& measured, bool orders_models,
             const io::TextTable* table)
    : names_(measured.names) {
  const config::Rsa& rsa = *settings.rsa;
  if (measured.count < fewest_items || measured.count > most_items) {
    refuse("{}: has {} items; it takes {} to {}", measured.file.string(), measured.count,
           fewest_items, most_items);
  }
  std::optional<io::TextTable> listed;
  if (rsa.items) {
    listed = io::read_text_table(rsa.items->for_subject(""));
    usual_order_ = items_of(*listed, settings.data.item);
    if (names_.empty()) names_ = usual_order_->names;
    if (table == nullptr || (rsa.split && listed->has(*rsa.split))) table = &*listed;
  } else if (orders_models) {
    usual_order_ = measured;
  }
  named_ = !names_.empty();
  for (Index item = 0; !named_ && item < measured.count; ++item)
    names_.push_back(std::to_string(item + 1));
  std::ranges::sort(names_, precedes);
  (void)rows_in(measured, "the data");

  if (!rsa.split) {
    split_at_random(settings);
  } else if (table != nullptr) {
    split_by_column(*table, settings);
  } else {
    refuse("{}: rsa.split needs a table of the items; give rsa.items", settings.file.string());
  }
}

std::optional<Index> Items::find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(names_, name, precedes);
  if (found == names_.end() || *found != name) return std::nullopt;
  return found - names_.begin();
}

Indices Items::rows_in(const ItemList& list, const std::string& owner, Others others) const {
  const std::string file = list.file;
  if (list.names.empty() || !named_) {
    if (named_ && !usual_order_) {
      refuse("{}: {} does not name its items; list them in their order in rsa.items", file, owner);
    }
    const Index expected = named_ ? usual_order_->count : count();
    if (list.count != expected) {
      refuse("{}: {} has {} items, but {} has {}", file, owner, list.count,
             named_ ? usual_order_->file.string() : "the study", expected);
    }
    return named_ ? rows_in(*usual_order_, owner, Others::ignored) : indices_in({0, count()});
  }
  Indices rows(count(), -1);
  for (Index row = 0; row < list.count; ++row) {
    const std::string& name = list.names[row];
    const std::optional<Index> item = find(name);
    if (!item && others == Others::ignored) continue;
    if (!item) {
      refuse("{}: {} has the item '{}', which is not among those measured; the nearest is '{}'",
             file, owner, name, nearest_name(name, names_));
    }
    if (rows[*item] >= 0) refuse("{}: {} has the item '{}' twice", file, owner, name);
    rows[*item] = row;
  }
  if (const auto lacking = std::ranges::find(rows, -1); lacking != rows.end()) {
    refuse("{}: {} lacks {} of the {} items, such as '{}'", file, owner,
           std::ranges::count(rows, -1), count(), names_[lacking - rows.begin()]);
  }
  return rows;
}

Indices Items::training_then_test() const {
  Indices items = training;
  items.insert(items.end(), test.begin(), test.end());
  return items;
}

void Items::split_by_column(const io::TextTable& table, const config::Settings& settings) {
  const std::string file = table.file;
  const std::string column = settings.rsa->split.value_or("");
  const std::vector<std::string> names = table.labels(settings.data.item);
  const std::vector<std::string>& cells = table.column(column);
  std::vector<std::string> roles(count());
  for (Index row = 0; row < table.rows(); ++row) {
    const std::optional<Index> item = find(names[row]);
    if (!item) continue;
    const std::string role = lower_case(cells[row]);
    if (role != "train" && role != "test")
      refuse("{}: row {}, column '{}': '{}' is neither train nor test", file, row + 1, column,
             cells[row]);
    if (!roles[*item].empty() && roles[*item] != role)
      refuse("{}: the item '{}' is both train and test", file, names[row]);
    roles[*item] = role;
  }
  for (Index item = 0; item < count(); ++item) {
    if (roles[item].empty()) refuse("{}: lacks the item '{}'", file, names_[item]);
    (roles[item] == "train" ? training : test).push_back(item);
  }
  if (std::min(std::ssize(training), std::ssize(test)) >= fewest_items) return;
  refuse("{}: the column '{}' has {} train and {} test items; each needs {}", file, column,
         training.size(), test.size(), fewest_items);
}

void Items::split_at_random(const config::Settings& settings) {
  const config::Rsa& rsa = *settings.rsa;
  const bool needed = rsa.encoding || rsa.test_share || !rsa.group_by.empty();
  if (rsa.searchlight || !(needed || rsa.models)) return;
  const Index held_out =
      std::lround(rsa.test_share.value_or(usual_test_share) * static_cast<double>(count()));
  if (std::min(held_out, count() - held_out) < fewest_items) {
    if (!needed) return;
    refuse("{}: rsa.test_share leaves {} train and {} test items; each needs {}",
           settings.file.string(), count() - held_out, held_out, fewest_items);
  }
  training = indices_in({0, count()});
  RandomStream(settings.seed, "test items").shuffle(training);
  test.assign(training.end() - held_out, training.end());
  training.resize(count() - held_out);
  std::ranges::sort(training);
  std::ranges::sort(test);
}

}  // namespace gyrus::analysis::similarity
