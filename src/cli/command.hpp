#pragma once

#include <boost/program_options.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/engine/job.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::cli {

namespace po = boost::program_options;

enum ExitCode { success = 0, failure = 1, bad_input = 2, interrupted = 75, stalled = 76 };

/// Of ranks, shards or tasks.
inline constexpr Index largest_count = 1'000'000;

/// The words after "gyrus", and what they say.
struct Arguments {
  std::vector<std::string> words;
  po::variables_map values;

  template <typename T>
  [[nodiscard]] std::optional<T> get(const char* name) const {
    return values.count(name) > 0 ? std::optional(values[name].as<T>()) : std::nullopt;
  }
  /// The command's CONFIG or DIR.
  [[nodiscard]] std::string operand() const { return values["operand"].as<std::string>(); }
};

struct Command {
  std::string name;
  std::string operand;  ///< its name in the help; empty if there is none
  std::string summary;
  std::string examples;
  std::function<void(po::options_description&)> add_options;
  std::function<ExitCode(const Arguments&)> run;
};

Command init_command();
Command run_command();
Command plan_command();
Command merge_command();
Command calibrate_command();
Command submit_command();
Command status_command();
Command simulate_command();
Command cooccur_command();
Command features_command();

/// Runs `work` and turns its error into an exit code and, with `speak`, a message.
ExitCode report_errors(const std::function<void()>& work, bool speak = true);

/// Runs the collective `work` on the launcher's ranks, or else on this many ranks of this host.
ExitCode on_ranks(int ranks, const Arguments& arguments,
                  const std::function<void(const engine::World&)>& work);

void add_out_option(po::options_description& options);
void add_config_options(po::options_description& options);
void add_memory_option(po::options_description& options);
engine::Origin origin_from(const Arguments& arguments);
std::optional<double> memory_from(const Arguments& arguments);
std::optional<Index> count_from(const Arguments& arguments, const char* option);

/// Looking at a job needs no GPU, so that it works on a login node.
enum class Purpose { look, run };

/// Collective.
engine::Job make_job(const engine::World& world, const engine::Origin& origin,
                     Purpose purpose = Purpose::look);

}  // namespace gyrus::cli
