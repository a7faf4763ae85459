#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "command.hpp"
#include "gyrus/analysis/film_features.hpp"

namespace gyrus::cli {

Command features_command() {
  const auto add_options = [](po::options_description& options) {
    auto add = options.add_options();
    add("out", po::value<std::string>()->value_name("DIR")->required(), "a new or empty folder");
    add("tr", po::value<double>()->value_name("SECONDS"),
        "average over this long a row (default: a row per frame)");
    add("bands", po::value<std::string>()->value_name("NAME,..."),
        "of colour, motion and sound (default: all that the film has)");
    add("height",
        po::value<Index>()->value_name("N")->default_value(analysis::FilmFeatures().height),
        "in pixels, at which pictures are measured");
  };
  const auto run = [](const Arguments& arguments) {
    analysis::FilmFeatures wanted{.film = arguments.operand(),
                                  .tr = arguments.get<double>("tr"),
                                  .height = arguments.values["height"].as<Index>()};
    if (const auto bands = arguments.get<std::string>("bands"))
      boost::split(wanted.bands, *bands, boost::is_any_of(","));
    const auto folder = arguments.values["out"].as<std::string>();
    fmt::print(stderr, "Wrote {}, in {}\n", analysis::write_film_features(wanted, folder), folder);
    return success;
  };
  return {"features",
          "FILM",
          "Measure a film's colour, motion energy and sound, as bands",
          "  gyrus features film.mp4 --out bands --tr 1.5\n"
          "  gyrus features story.wav --out bands\n",
          add_options,
          run};
}

}  // namespace gyrus::cli
