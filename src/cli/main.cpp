#include <fmt/ostream.h>

#include <algorithm>

#include "command.hpp"
#include "gyrus/analysis/analysis.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::cli {
namespace {

void print_overview(const std::vector<Command>& commands, std::FILE* to) {
  fmt::print(to,
             "gyrus maps what each feature space alone explains in fMRI, with valid p-values.\n\n"
             "Usage: gyrus COMMAND [options]\n\n");
  for (const Command& command : commands)
    fmt::print(to, "  {:<11}{}\n", command.name, command.summary);
  fmt::print(
      to,
      "\nExamples:\n"
      "  gyrus simulate --out sim\n"
      "  gyrus plan sim/config.toml\n"
      "  gyrus run sim/config.toml --out sim/results\n\n"
      "`gyrus COMMAND --help` lists a command's options, and `gyrus --version` the libraries.\n");
}

ExitCode dispatch(const Command& command, const std::vector<std::string>& words) {
  po::options_description shown("Options", 100);
  command.add_options(shown);
  shown.add_options()("help,h", "show this help");
  po::options_description all;
  all.add(shown);
  po::positional_options_description positional;
  if (!command.operand.empty()) {
    all.add_options()("operand", po::value<std::string>());
    positional.add("operand", 1);
  }
  Arguments arguments{words};
  po::store(po::command_line_parser({words.begin() + 1, words.end()})
                .options(all)
                .positional(positional)
                .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
                .run(),
            arguments.values);
  if (arguments.values.count("help") > 0) {
    fmt::print("{}.\n\nUsage: gyrus {} {}[options]\n\n{}\nExamples:\n{}", command.summary,
               command.name, command.operand.empty() ? "" : command.operand + " ",
               fmt::streamed(shown), command.examples);
    return success;
  }
  if (!command.operand.empty() && arguments.values.count("operand") == 0) {
    refuse("{0} needs a {1}; see `gyrus {0} --help`", command.name, command.operand);
  }
  po::notify(arguments.values);
  return command.run(arguments);
}

ExitCode dispatch(const std::vector<std::string>& words) {
  const std::vector<Command> commands{init_command(),      run_command(),      plan_command(),
                                      submit_command(),    merge_command(),    status_command(),
                                      calibrate_command(), simulate_command(), cooccur_command(),
                                      features_command()};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(commands, words.empty() ? stderr : stdout);
    return words.empty() ? bad_input : success;
  }
  if (words[0] == "--version") {
    for (const std::string& line : analysis::versions(*compute::make_cpu_device()))
      fmt::print("{}\n", line);
    return success;
  }
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == words[0]) return dispatch(command, words);
    names.push_back(command.name);
  }
  refuse("there is no command \"{}\"; the nearest is \"{}\"", words[0],
         nearest_name(words[0], names));
}

}  // namespace
}  // namespace gyrus::cli

int main(int argc, char** argv) {
  using namespace gyrus::cli;
  ExitCode code = success;
  const ExitCode error = report_errors([&] { code = dispatch({argv + 1, argv + argc}); });
  return error == success ? code : error;
}
