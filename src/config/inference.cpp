#include "gyrus/config/inference.hpp"

#include "readers.hpp"

namespace gyrus::config {
namespace {

void read_within(const Value& value, double least, double most, double& into) {
  into = value.number().value_or(into);
  if (into < least || into > most) value.must_be(fmt::format("from {:g} to {:g}", least, most));
}

}  // namespace

void read_inference(const Value& root, Settings& settings) {
  const Value null = root["null"];
  const auto is_on = [&](const char* key) { return null[key].boolean().value_or(false); };
  Inference wanted{.clusters = is_on("clusters"),
                   .tfce = is_on("tfce"),
                   .across_maps = is_on("across_maps"),
                   .tail = is_on("tail"),
                   .distribution = is_on("distribution")};
  read_within(null["cluster_p"], 1e-6, 0.25, wanted.cluster_p);
  read_within(null["tfce_extent"], 0.1, 2, wanted.tfce_extent);
  const Value connectivity = null["connectivity"];
  wanted.connectivity = connectivity.integer(0).value_or(wanted.connectivity);
  if (!std::set<Index>{6, 18, 26}.contains(wanted.connectivity))
    connectivity.must_be("6, 18 or 26");
  require(bool(null["clusters"]), "null.clusters", {null["cluster_p"]});
  require(bool(null["tfce"]), "null.tfce", {null["tfce_extent"]});
  require(null["clusters"] || null["tfce"], "null.clusters or null.tfce", {connectivity});
  const bool any = wanted.is_spatial() || wanted.across_maps || wanted.tail || wanted.distribution;
  if (any && settings.draws > 0) settings.inference = std::make_shared<const Inference>(wanted);
}

}  // namespace gyrus::config
