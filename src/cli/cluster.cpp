#include "command.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/run.hpp"
#include "gyrus/slurm/status.hpp"
#include "gyrus/slurm/submit.hpp"

namespace gyrus::cli {
namespace {

void add_submit_options(po::options_description& options) {
  add_out_option(options);
  options.add_options()("tasks", po::value<Index>()->value_name("N"),
                        "array tasks (default: as before, or enough for 20 minutes each)");
  options.add_options()("profile", po::value<std::string>()->value_name("FILE"),
                        "the site's account, partition, modules and so on, in TOML");
  options.add_options()("dry-run", "print the scripts, and submit nothing");
  add_config_options(options);
  add_memory_option(options);
}

ExitCode submit(const Arguments& arguments) {
  const auto profile = arguments.get<std::string>("profile");
  const slurm::Request request{
      .out = arguments.values["out"].as<std::string>(),
      .profile = profile ? slurm::read_profile(*profile) : slurm::Profile(),
      .tasks = count_from(arguments, "tasks"),
      .memory = memory_from(arguments),
      .dry_run = arguments.values.count("dry-run") > 0};
  return on_ranks(1, arguments, [&](const engine::World& world) {
    slurm::submit(world, make_job(world, origin_from(arguments)), request);
  });
}

ExitCode status(const Arguments& arguments) {
  const std::filesystem::path out = arguments.operand();
  // The tasks come first, since they may say why the study cannot be read.
  const slurm::Status tasks = slurm::status_of(out);
  if (!tasks.table.empty()) fmt::print("{}\n", tasks.table);
  const std::string finished = fmt::format("Finished: {}\n", (out / "results.h5").string());
  if (engine::is_finished(out)) {
    fmt::print("{}", finished);
    return success;
  }
  const engine::Origin origin = engine::origin_of(out);
  return on_ranks(1, arguments, [&](const engine::World& world) {
    const engine::Job job = make_job(world, origin);
    const engine::Survey surveyed = engine::survey(world, job, out, engine::Trust::receipts);
    if (!world.is_root()) return;
    if (surveyed.finished) return fmt::print("{}", finished);
    const char* activity = surveyed.in_use == false ? ", and not running now" : "";
    if (surveyed.in_use == true || tasks.running_ranks > 0) activity = ", and running";
    fmt::print("{}Unfinished{}.\n",
               describe_progress(job, surveyed, std::max(surveyed.ranks, tasks.running_ranks)),
               activity);
  });
}

}  // namespace

Command submit_command() {
  return {"submit",
          "CONFIG",
          "Run the analysis as Slurm job arrays; again, only what is missing",
          "  gyrus submit study.toml --out results\n"
          "  gyrus submit study.toml --out results --profile site.toml --tasks 64 --dry-run\n",
          add_submit_options,
          submit};
}

Command status_command() {
  return {"status",
          "DIR",
          "Show the units done, the time left and each Slurm task's state",
          "  gyrus status results\n",
          [](po::options_description&) {},
          status};
}

}  // namespace gyrus::cli
