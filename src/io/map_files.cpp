#include "gyrus/io/map_files.hpp"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "file.hpp"
#include "gifti.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/io/results_file.hpp"

namespace gyrus::io {
namespace {

using Json = nlohmann::ordered_json;
using std::filesystem::path;

/// File systems allow 255 bytes, and endings take some.
constexpr std::size_t max_stem_bytes = 220;

/// BIDS labels have letters, digits and '+' alone, so words are joined in camel case. Letters
/// beyond ASCII are kept, or names in other scripts would all be empty.
std::string label_of(std::string_view name) {
  std::string label;
  bool begins_word = false;
  for (const unsigned char letter : name) {
    const bool kept = std::isalnum(letter) != 0 || letter == '+' || letter >= 0x80;
    if (kept) label += static_cast<char>(begins_word ? std::toupper(letter) : letter);
    begins_word = !kept && !label.empty();
  }
  return label;
}

std::string stem_of(const MapName& name, const std::string& side) {
  const std::string_view id = name.subject;
  return fmt::format(
      "{}{}_contrast-{}_stat-{}_statmap",
      id == "group" ? "group" : "sub-" + label_of(id.substr(id.starts_with("sub-") ? 4 : 0)),
      side.empty() ? "" : "_hemi-" + side, label_of(name.map), label_of(name.measure));
}

const char* extension_for(const Space& space) {
  if (space.is_grid()) return ".nii.gz";
  if (space.format == Format::gifti) return ".func.gii";
  return space.structures.empty() ? ".pscalar.nii" : ".dscalar.nii";
}

std::string meaning_of(const std::string& measure) {
  static const std::map<std::string, std::string> meanings{
      {"r2", "Share of held-out variance explained"},
      {"r", "Pearson's correlation"},
      {"accuracy", "Share of held-out patterns classified correctly"},
      {"statistic", "The test's statistic"},
      {"p", "Uncorrected p-value"},
      {"p_fwer", "Family-wise p-value, from each draw's maximum over the map"},
      {"q", "Benjamini-Hochberg adjusted p-value"}};
  if (meanings.contains(measure)) return meanings.at(measure);
  if (measure.ends_with("-significant"))
    return measure.substr(0, measure.rfind('-')) + " where it passes the family-wise test, else 0";
  return "The dataset of this name in results.h5";
}

void write_json(const path& file, const Json& contents) {
  OutputFile out(file);
  out.write(contents.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
  out.close();
}

}  // namespace

void write_map_files(const path& folder, const MapName& name, const Space& space,
                     std::span<const float> values, float outside) {
  if (space.format == Format::list) return;
  std::vector<std::string> sides{""};
  if (space.format == Format::gifti) {
    sides.clear();
    for (const Structure& surface : space.structures) sides.push_back(hemisphere_label(surface));
  }
  write_map(folder / (stem_of(name, sides.size() > 1 ? "{hemi}" : sides[0]) + extension_for(space)),
            space, values, outside);
  for (const std::string& side : sides) {
    write_json(folder / (stem_of(name, side) + ".json"),
               {{"Description", meaning_of(name.measure)},
                {"Subject", name.subject},
                {"Map", name.map},
                {"Measure", name.measure},
                {"ValueOutsideMask", std::isnan(outside) ? Json("NaN") : Json(outside)}});
  }
}

void describe_maps(const path& folder) {
  if (is_empty(folder)) return;
  write_json(folder / "dataset_description.json",
             {{"Name", "Statistical maps"},
              {"BIDSVersion", "1.10.0"},
              {"DatasetType", "derivative"},
              {"GeneratedBy", Json::array({{{"Name", "gyrus"}, {"Version", GYRUS_VERSION}}})}});
}

void check_map_names(const std::vector<MapEntry>& maps, const path& config) {
  std::map<std::string, std::string> by_stem;
  for (const MapEntry& map : maps) {
    if (!map.space || map.space->format == Format::list) continue;
    const std::string stem = stem_of({map.subject, map.map, map.measure}, "");
    const std::string name = fmt::format("{}/{}/{}", map.subject, map.map, map.measure);
    if (stem.size() > max_stem_bytes)
      refuse_file(config, "the map {} makes too long a file name; shorten its names", name);
    // Some file systems ignore case.
    const std::string& earlier = by_stem.emplace(lower_case(stem), name).first->second;
    if (earlier == name) continue;
    refuse_file(config,
                "the maps {} and {} would share a file; let names differ in a letter or digit",
                earlier, name);
  }
}

}  // namespace gyrus::io
