#include "gyrus/analysis/simulate.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include "command.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::cli {
namespace {

Indices parse_widths(const std::string& text) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(","));
  Indices widths;
  for (const std::string& part : parts) {
    if (!boost::conversion::try_lexical_convert(boost::trim_copy(part), widths.emplace_back())) {
      refuse("--bands {}: expected widths such as 40,4,1", text);
    }
  }
  return widths;
}

void adapt_to_phrases(const Arguments& arguments, analysis::Simulation& wanted) {
  for (const char* option : {"runs", "volumes", "bands", "correlation", "tr"}) {
    if (!arguments.values[option].defaulted())
      refuse("simulate: --{} is only for --design film", option);
  }
  if (!wanted.features.empty()) refuse("simulate: --features is only for --design film");
  if (arguments.values["signal"].defaulted()) wanted.signal = 0.5;
}

}  // namespace

Command simulate_command() {
  const auto wanted = std::make_shared<analysis::Simulation>();
  const auto add_options = [wanted](po::options_description& options) {
    const auto add = [&](const char* name, auto& value, const char* kind, const char* help) {
      options.add_options()(
          name, po::value(&value)->default_value(value, fmt::to_string(value))->value_name(kind),
          help);
    };
    options.add_options()("out", po::value<std::string>()->value_name("DIR")->required(),
                          "a new or empty folder");
    add("design", wanted->design, "NAME", "film; or phrases: adjective-noun, noun-noun or planted");
    add("subjects", wanted->subjects, "N", "people who see the same stimuli");
    add("runs", wanted->runs, "N", "per subject");
    add("volumes", wanted->volumes, "N", "per run");
    add("voxels", wanted->voxels, "N", "in the mask");
    options.add_options()("bands",
                          po::value<std::string>()->value_name("N,N,...")->default_value(
                              fmt::to_string(fmt::join(wanted->bands, ","))),
                          "widths of the feature spaces");
    options.add_options()("features", po::value(&wanted->features)->value_name("FILE[:/DATASET]"),
                          "a band of your own, with a row per volume of all runs; repeat for more");
    add("correlation", wanted->correlation, "R", "of the later bands with the first");
    add("signal", wanted->signal, "SHARE", "of a driven voxel's variance; 0.5 for phrases");
    add("tr", wanted->tr, "SECONDS", "between volumes");
    add("seed", wanted->seed, "N", "of all random numbers");
    add("format", wanted->format, "NAME", "of the responses: nii.gz or npy");
  };
  const auto run = [wanted](const Arguments& arguments) {
    const std::filesystem::path folder = arguments.values["out"].as<std::string>();
    wanted->bands = parse_widths(arguments.values["bands"].as<std::string>());
    if (wanted->design != "film") adapt_to_phrases(arguments, *wanted);
    analysis::simulate(*wanted, folder);
    fmt::print(stderr, "Wrote {}\n", (folder / "config.toml").string());
    return success;
  };
  return {"simulate",
          "",
          "Make subjects with a known truth, and a config for them",
          "  gyrus simulate --out sim && gyrus run sim/config.toml --out sim/results\n"
          "  gyrus simulate --out big --subjects 17 --voxels 50000 --bands 147,8,4,1\n"
          "  gyrus simulate --out phrases --design adjective-noun\n",
          add_options,
          run};
}

}  // namespace gyrus::cli
