#include "command.hpp"

#include "gyrus/analysis/analysis.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/machine.hpp"
#include "gyrus/engine/quantities.hpp"

namespace gyrus::cli {

ExitCode report_errors(const std::function<void()>& work, bool speak) {
  const auto ended = [&](const std::exception& error, ExitCode code) {
    if (speak) fmt::print(stderr, "gyrus: {}\n", error.what());
    return code;
  };
  try {
    work();
    return success;
  } catch (const InputError& error) {
    return ended(error, bad_input);
  } catch (const po::error& error) {
    return ended(error, bad_input);
  } catch (const engine::Stalled& error) {
    return ended(error, stalled);
  } catch (const engine::Interrupted& error) {
    return ended(error, interrupted);
  } catch (const std::runtime_error& error) {
    return ended(error, failure);
  }
}

ExitCode on_ranks(int ranks, const Arguments& arguments,
                  const std::function<void(const engine::World&)>& work) {
  engine::watch_for_stop_signal();
  engine::become_ranks(ranks, arguments.words);
  const engine::World world;
  try {
    return report_errors([&] { work(world); }, world.is_root());
  } catch (const std::exception& error) {
    // The other ranks know nothing of this one, and would wait for ever.
    fmt::print(stderr, "gyrus: {}\n", error.what());
    world.abort(failure);
  }
}

void add_out_option(po::options_description& options) {
  options.add_options()("out", po::value<std::string>()->value_name("DIR")->required(),
                        "the folder for the results");
}

void add_config_options(po::options_description& options) {
  options.add_options()("set", po::value<std::vector<std::string>>()->value_name("KEY=VALUE"),
                        "override one key of the config; may be repeated");
  options.add_options()(
      "device", po::value<std::string>()->value_name("NAME")->default_value("cpu"), "cpu or cuda");
}

void add_memory_option(po::options_description& options) {
  options.add_options()("memory", po::value<std::string>()->value_name("SIZE"),
                        "the most that a rank may hold, such as 500M or 2G (default: its share of "
                        "the host, cgroup or Slurm allocation)");
}

engine::Origin origin_from(const Arguments& arguments) {
  return {arguments.operand(),
          arguments.get<std::vector<std::string>>("set").value_or(std::vector<std::string>()),
          arguments.values["device"].as<std::string>()};
}

std::optional<double> memory_from(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.get<std::string>("memory");
  return text ? std::optional(engine::parse_bytes(*text)) : std::nullopt;
}

std::optional<Index> count_from(const Arguments& arguments, const char* option) {
  const std::optional<Index> count = arguments.get<Index>(option);
  if (count && (*count < 1 || *count > largest_count)) {
    refuse("--{} must be from 1 to {}, not {}", option, largest_count, *count);
  }
  return count;
}

engine::Job make_job(const engine::World& world, const engine::Origin& origin, Purpose purpose) {
  // Ranks that shared a GPU would only take turns on it. So a host's first ranks get one each, with
  // their share of its cores, and the others join in for the stages that run on the CPU.
  int devices = 0;
  world.together([&] {
    if (purpose == Purpose::run && world.rank_on_host() == 0)
      devices = compute::count_devices(origin.device);
  });
  devices = std::min(world.largest_on_host(devices), world.ranks_on_host());
  const bool has_device = world.rank_on_host() < devices;
  engine::Job job;
  world.together([&] {
    job = analysis::make_job(
        origin, has_device ? compute::make_device(origin.device, world.rank_on_host(),
                                                  ceil_div(engine::allowed_cores(), devices))
                           : compute::make_stand_in(origin.device));
  });
  job.has_device = has_device;
  return job;
}

}  // namespace gyrus::cli
