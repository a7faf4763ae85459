#include "gyrus/config/regions.hpp"

#include "readers.hpp"

namespace gyrus::config {

void read_regions(const Value& root, Settings& settings) {
  const Value table = root["regions"];
  if (!table) return;
  const std::filesystem::path folder = settings.file.parent_path();
  const auto names = read_path(table["names"], folder);
  if (const auto atlas = read_path(table["atlas"].required(), folder))
    settings.regions = std::make_shared<const Regions>(Regions{*atlas, names});
}

}  // namespace gyrus::config
