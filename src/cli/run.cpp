#include "gyrus/engine/run.hpp"

#include <fstream>
#include <iostream>
#include <sstream>

#include "command.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/machine.hpp"

namespace gyrus::cli {
namespace {

engine::Shard parse_shard(const std::string& text) {
  std::istringstream words(text);
  engine::Shard shard;
  char slash = 0;
  words >> shard.index >> slash >> shard.count;
  if (words.fail() || !words.eof() || slash != '/' ||
      !Range{0, shard.count}.contains(shard.index) || shard.count > largest_count) {
    refuse("--shard {}: expected I/N, with I from 0 to N - 1 and N up to {}", text, largest_count);
  }
  return shard;
}

void add_machine_options(po::options_description& options) {
  add_memory_option(options);
  options.add_options()("ranks", po::value<Index>()->value_name("N"),
                        "to start on this host, without mpirun or srun (default: one per core)");
}

int ranks_from(const Arguments& arguments) {
  return static_cast<int>(count_from(arguments, "ranks").value_or(engine::allowed_cores()));
}

void add_run_options(po::options_description& options) {
  add_out_option(options);
  add_config_options(options);
  add_machine_options(options);
  options.add_options()("shard", po::value<std::string>()->value_name("I/N"),
                        "do one share of the work (I from 0); `gyrus merge` then finishes");
  options.add_options()("prepare", "only read and clean the responses, so that shards need not");
}

ExitCode run(const Arguments& arguments) {
  engine::RunOptions options{.out = arguments.values["out"].as<std::string>(),
                             .memory = memory_from(arguments)};
  if (arguments.values.count("prepare") > 0) options.scope = engine::Scope::prepare;
  if (const auto shard = arguments.get<std::string>("shard")) {
    if (options.scope == engine::Scope::prepare) refuse("give --prepare or --shard, not both");
    options.scope = engine::Scope::shard;
    options.shard = parse_shard(*shard);
  }
  return on_ranks(ranks_from(arguments), arguments, [&](const engine::World& world) {
    engine::run(world, make_job(world, origin_from(arguments), Purpose::run), options);
  });
}

void add_plan_options(po::options_description& options) {
  add_config_options(options);
  add_memory_option(options);
  options.add_options()(
      "ranks", po::value<Index>()->value_name("N"),
      "expect the time for this many ranks (default: those that `run` would use)");
}

ExitCode plan(const Arguments& arguments) {
  const std::optional<double> memory = memory_from(arguments);
  const std::optional<Index> ranks = count_from(arguments, "ranks");
  return on_ranks(engine::allowed_cores(), arguments, [&](const engine::World& world) {
    engine::plan(world, make_job(world, origin_from(arguments)), ranks.value_or(world.size()),
                 memory);
  });
}

ExitCode merge(const Arguments& arguments) {
  const engine::RunOptions options{
      .out = arguments.operand(), .scope = engine::Scope::merge, .memory = memory_from(arguments)};
  // A finished folder needs neither its config nor its inputs.
  if (engine::is_finished(options.out)) return success;
  const engine::Origin origin = engine::origin_of(options.out);
  return on_ranks(ranks_from(arguments), arguments, [&](const engine::World& world) {
    engine::run(world, make_job(world, origin, Purpose::run), options);
  });
}

void add_calibrate_options(po::options_description& options) {
  options.add_options()("out",
                        po::value<std::string>()->value_name("DIR")->default_value("calibration"),
                        "the folder for the rates");
  options.add_options()("sets", po::value<Index>()->value_name("N")->default_value(200),
                        "how many sets of meaningless features to test");
  add_config_options(options);
  add_machine_options(options);
}

ExitCode calibrate(const Arguments& arguments) {
  const engine::RunOptions options{.out = arguments.values["out"].as<std::string>(),
                                   .memory = memory_from(arguments)};
  engine::Origin origin = origin_from(arguments);
  origin.overrides.push_back(fmt::format("calibrate.sets={}", *count_from(arguments, "sets")));
  return on_ranks(ranks_from(arguments), arguments, [&](const engine::World& world) {
    engine::run(world, make_job(world, origin, Purpose::run), options);
    if (world.is_root())
      std::cout << std::ifstream(options.out / "calibration.tsv").rdbuf() << std::flush;
  });
}

}  // namespace

Command calibrate_command() {
  return {"calibrate",
          "CONFIG",
          "Measure the test's false positives on your own responses",
          "  gyrus calibrate study.toml\n"
          "  gyrus calibrate study.toml --sets 1000 --set null.draws=199 --out rates\n",
          add_calibrate_options,
          calibrate};
}

Command run_command() {
  return {"run",
          "CONFIG",
          "Run the analysis, or continue it where it stopped",
          "  gyrus run study.toml --out results                 # on every core\n"
          "  mpirun -n 64 gyrus run study.toml --out results\n"
          "  gyrus run study.toml --out quick --set null.draws=200\n"
          "  gyrus run study.toml --out results --shard 3/16\n",
          add_run_options,
          run};
}

Command plan_command() {
  return {"plan",
          "CONFIG",
          "Check the config and its inputs; print sizes, memory and time",
          "  gyrus plan study.toml\n"
          "  gyrus plan study.toml --ranks 256 --set null.draws=10000\n",
          add_plan_options,
          plan};
}

Command merge_command() {
  return {"merge",
          "DIR",
          "Check the shards' work, finish the rest and write the results",
          "  gyrus merge results\n",
          add_machine_options,
          merge};
}

}  // namespace gyrus::cli
