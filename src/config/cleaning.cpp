#include "gyrus/config/cleaning.hpp"

#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_order = 10;
constexpr Index max_confounds = 10'000;
constexpr Index max_neighbours = 100;
constexpr double max_width = 50;

}  // namespace

void read_cleaning(const Value& root, const std::filesystem::path& folder, Data& data) {
  const Value table = root["preprocess"];
  const Value files = root["data"]["confounds"];
  Cleaning cleaning{.confounds = read_distinct(table["confounds"], max_confounds,
                                               [](const Value& item) { return item.label(); }),
                    .detrend = table["detrend"].integer(0, max_order).value_or(0),
                    .high_pass = read_positive(table["high_pass"]),
                    .drop = table["drop"].integer(0, max_samples).value_or(0),
                    .censor = read_positive(table["censor"]),
                    .censor_before = table["censor_before"].integer(0, max_neighbours).value_or(0),
                    .censor_after = table["censor_after"].integer(0, max_neighbours).value_or(0),
                    .smooth = read_positive(table["smooth"])};
  if (cleaning.smooth > max_width) table["smooth"].must_be("a width of at most 50 mm");
  if (files) cleaning.tables = read_paths(files, folder);
  if (files && !cleaning.needs_tables()) cleaning.confounds = {"*"};

  require(data.tr || root["data"]["tr"], "data.tr",
          {table["detrend"], table["high_pass"], table["drop"], table["censor"]});
  require(files || data.bids, "data.confounds or data.bids", {table["confounds"], table["censor"]});
  require(bool{table["censor"]}, "preprocess.censor",
          {table["censor_before"], table["censor_after"]});
  if (cleaning.acts_in_time() || cleaning.smooth)
    data.cleaning = std::make_shared<const Cleaning>(std::move(cleaning));
}

}  // namespace gyrus::config
