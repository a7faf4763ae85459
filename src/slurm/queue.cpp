#include "queue.hpp"

#include <fmt/ranges.h>

#include <array>
#include <regex>
#include <sstream>

#include "gyrus/core/error.hpp"
#include "program.hpp"

namespace gyrus::slurm {

bool QueueEntry::has_ended() const {
  // COMPLETING is not among them, since a job that is requeued passes through it.
  constexpr std::array final_states{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(final_states, state) > 0;
}

Queue read_queue(const std::string& job_name) {
  std::istringstream lines(run_program({"squeue", "--noheader", "--all", "--array", "--states=all",
                                        "--name=" + job_name, "--format=%i %T %r"}));
  const std::regex row(R"((\d+(?:_\d+)?) (\w+) (.*))");
  Queue queue;
  std::smatch fields;
  for (std::string line; std::getline(lines, line);) {
    if (std::regex_match(line, fields, row)) queue[fields[1]] = {fields[2], fields[3]};
  }
  return queue;
}

Index read_array_limit() {
  const std::string settings = run_program({"scontrol", "show", "config"});
  const auto setting = [&](const std::string& name, Index otherwise) {
    std::smatch found;
    return std::regex_search(settings, found, std::regex(name + R"( *= *(\d+))"))
               ? std::stol(found[1])
               : otherwise;
  };
  const Index size = setting("MaxArraySize", usual_array_limit);
  const Index limit = std::min(size, setting("max_array_tasks", size));
  if (limit == 0) fail("this cluster allows no job arrays: its MaxArraySize is 0");
  return limit;
}

HeldJobs::~HeldJobs() {
  try {
    cancel_jobs(ids_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gyrus: some jobs stay held until the next submit: %s\n", error.what());
  }
}

std::string HeldJobs::submit(const Words& options, const std::string& script) {
  Words words{"sbatch", "--parsable", "--hold"};
  words.insert(words.end(), options.begin(), options.end());
  const std::string answer = run_program(words, script);
  // The last line is ID or ID;CLUSTER. A site's wrapper may print others first.
  std::smatch id;
  if (!std::regex_search(answer, id, std::regex(R"((?:^|\n)(\d+)(;.*)?$)"))) {
    fail("sbatch printed no job id, but: {}", answer);
  }
  return ids_.emplace_back(id[1]);
}

void HeldJobs::release() {
  release_jobs(ids_);
  ids_.clear();
}

void cancel_jobs(const Words& ids) {
  Words words{"scancel", "--quiet"};
  words.insert(words.end(), ids.begin(), ids.end());
  if (!ids.empty()) run_program(words);
}

void release_jobs(const Words& ids) {
  if (!ids.empty()) run_program({"scontrol", "release", fmt::to_string(fmt::join(ids, ","))});
}

}  // namespace gyrus::slurm
