#include "rsa_study.hpp"

#include "gyrus/core/error.hpp"

namespace gyrus::analysis::similarity {
namespace {

constexpr double most_rows = 2e7;

rsa::Measure measure_of(const std::string& name) {
  const std::map<std::string, rsa::Measure> measures{{"spearman", rsa::Measure::spearman},
                                                     {"pearson", rsa::Measure::pearson},
                                                     {"tau-a", rsa::Measure::tau_a}};
  return measures.at(name);
}

}  // namespace

Study::Study(config::Settings checked, std::shared_ptr<const Measured> data)
    : settings(std::move(checked)),
      options(*settings.rsa),
      measured(std::move(data)),
      items(measured->items()),
      models(settings, items),
      measure(measure_of(options.compare)) {
  const double rows = static_cast<double>(layers()) * static_cast<double>(regions() * reported());
  if (rows > most_rows) {
    refuse("{}: layers x regions x subjects make {:.2g} rows of results; the limit is {:.2g}",
           settings.file.string(), rows, most_rows);
  }
  // Both follow the items, as what is held of a layer or of a region grows with their square.
  const Index together = std::clamp<Index>((Index{1} << 18) / pairs(), 1, 8);
  for (Index model = 0; model < std::ssize(models.all); ++model) {
    const Range own = models.all[model].layers;
    Index number = 0;
    for (const Range some : split_evenly(own, ceil_div(own.size(), together)))
      batches.push_back({model, number++, some});
  }
  const Index per_block = std::max<Index>(1, (Index{1} << 22) / (pairs() * reported()));
  region_blocks = split_evenly({0, regions()}, ceil_div(regions(), per_block));
}

const Batch& Study::batch_at(const engine::Address& address) const {
  return *(std::ranges::lower_bound(batches, address.piece, {}, &Batch::model) + address.part);
}

std::vector<const rsa::Scored*> controls_for(const Controls& controls, Index layer) {
  std::vector<const rsa::Scored*> others;
  for (const auto& [number, matrix] : controls) {
    if (number != layer) others.push_back(&matrix);
  }
  return others;
}

std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "/") + second;
}

}  // namespace gyrus::analysis::similarity
