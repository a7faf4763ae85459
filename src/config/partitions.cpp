#include "gyrus/config/partitions.hpp"

namespace gyrus::config {

std::string joined_name(const Partition& partition, unsigned members) {
  std::string name;
  for (std::size_t set = 0; set < partition.sets.size(); ++set) {
    if ((members >> set & 1U) != 0) name += (name.empty() ? "" : "+") + partition.sets[set].name;
  }
  return name;
}

std::string joint_map(const Partition& partition, unsigned members) {
  return "partition/" + partition.name + "/unique/" + joined_name(partition, members);
}

std::vector<Reduction> reductions_of(const Settings& settings) {
  std::vector<Reduction> reductions;
  reductions.reserve(settings.uniques.size());
  for (const Unique& unique : settings.uniques)
    reductions.push_back({"unique/" + unique.name, unique});
  for (const Partition& partition : settings.partitions->partitions) {
    for (unsigned members = 1; members < 1U << partition.sets.size(); ++members) {
      Unique lacking{partition.name + "." + joined_name(partition, members)};
      for (std::size_t set = 0; set < partition.sets.size(); ++set) {
        if ((members >> set & 1U) == 0) continue;
        const std::vector<Term>& terms = partition.sets[set].without;
        lacking.without.insert(lacking.without.end(), terms.begin(), terms.end());
      }
      reductions.push_back({joint_map(partition, members), lacking});
    }
  }
  return reductions;
}

}  // namespace gyrus::config
