#include "gyrus/analysis/init.hpp"

#include <fmt/os.h>

#include "command.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::cli {
namespace {

void add_init_options(po::options_description& options) {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  auto add = options.add_options();
  add("out", text("FILE")->default_value("study.toml"), "a new config, or - to print it");
  add("task", text("NAME"), "where the folder has several");
  add("space", text("NAME"), "likewise");
}

ExitCode init(const Arguments& arguments) {
  const std::filesystem::path out = arguments.values["out"].as<std::string>();
  const std::filesystem::path home = absolute(out).parent_path();
  if (exists(out)) refuse("{}: exists already; choose another with --out", out.string());
  if (!is_directory(home)) refuse("{}: is not a folder", home.string());
  config::BidsQuery query;
  for (const char* entity : {"task", "space"}) {
    if (const auto label = arguments.get<std::string>(entity)) query.select[entity] = {*label};
  }
  const analysis::Draft draft = analysis::draft_config(arguments.operand(), home, query);
  for (const std::string& note : draft.notes) fmt::print(stderr, "{}\n", note);
  if (out == "-") {
    fmt::print("{}", draft.text);
    return success;
  }
  auto file = fmt::output_file(out.string());
  file.print("{}", draft.text);
  file.close();
  fmt::print(stderr, "Wrote {0}. Next: gyrus plan {0}\n", out.string());
  return success;
}

}  // namespace

Command init_command() {
  return {"init",
          "FOLDER",
          "Write a commented config for an fMRIPrep or BIDS folder",
          "  gyrus init derivatives/fmriprep\n"
          "  gyrus init ds000228 --task pixar --space T1w --out pixar.toml\n",
          add_init_options,
          init};
}

}  // namespace gyrus::cli
