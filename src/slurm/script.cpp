#include "script.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"

namespace gyrus::slurm {
namespace {

constexpr std::string_view job_template =
#include "job.sbatch.inc"
    ;

/// Replaces each @name@. What is filled in is not searched again.
std::string fill(std::string_view text, const std::map<std::string_view, std::string>& values) {
  Words parts;
  boost::split(parts, text, boost::is_any_of("@"));
  for (std::size_t i = 1; i < parts.size(); i += 2) parts[i] = values.at(parts[i]);
  return boost::join(parts, "");
}

/// Such as "0-3,7".
std::string spell_indices(const Batch& batch) {
  Words parts;
  for (const Range shards : stretches_of(batch.tasks)) {
    const Range indices = shards.shifted(-batch.offset);
    parts.push_back(indices.size() == 1 ? fmt::format("{}", indices.begin)
                                        : fmt::format("{}-{}", indices.begin, indices.end - 1));
  }
  return boost::join(parts, ",");
}

Index mebibytes(double bytes) {
  return std::lround(std::ceil(bytes / 0x1p20));
}

}  // namespace

std::string quoted(const Words& words) {
  Words safe;
  for (const std::string& word : words) {
    if (std::ranges::any_of(word, [](unsigned char letter) { return std::iscntrl(letter); })) {
      refuse("{:?}: a batch script cannot hold a newline or another control character", word);
    }
    const bool plain =
        !word.empty() && boost::all(word, boost::is_alnum() || boost::is_any_of("-_./=:,+"));
    safe.push_back(plain ? word : "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'");
  }
  return boost::join(safe, " ");
}

std::string Batch::name() const {
  return is_array() ? "shards " + spell_indices({tasks}) : task_name(tasks[0]);
}

Scripts::Scripts(const engine::Job& job, const Request& request)
    : job_(job), request_(request), profile_(request.profile), folder_(request.out) {
  Words words{job.origin.config, "--out", folder_.path().parent_path(), "--device",
              job.origin.device};
  for (const std::string& text : job.origin.overrides) words.insert(words.end(), {"--set", text});
  arguments_ = quoted(words);
  if (boost::contains(folder_.path().string(), "\\")) {
    refuse("{}: Slurm cannot name logs below a path with a backslash", request.out.string());
  }
}

Words Scripts::options(const Batch& batch, const std::string& dependency) const {
  Words options{
      "--job-name=" + folder_.job_name(),
      fmt::format("--output={}/{}.log", boost::replace_all_copy(folder_.path().string(), "%", "%%"),
                  batch.is_array() ? "%A_%a" : "%j")};
  if (!dependency.empty()) options.push_back("--dependency=" + dependency);
  return options;
}

std::string Scripts::script(const Batch& batch, Index shards) const {
  return fill(job_template,
              {{"directives", "#SBATCH " + boost::join(directives(batch), "\n#SBATCH ")},
               {"setup", boost::join(setup(), "\n")},
               {"command", command(batch, shards)}});
}

Words Scripts::directives(const Batch& batch) const {
  // Nodes differ from this host, and file systems have slow days.
  const Index minutes = std::min(profile_.minutes, 15 + std::lround(3 * batch.seconds / 60));
  const Index ranks_per_node = profile_.ranks / profile_.nodes;
  const bool launched = !profile_.launcher.empty();
  Words lines{fmt::format("--time={}", minutes),
              fmt::format("--signal=B:USR1@{}", std::min<Index>(180, 15 * minutes)),
              fmt::format("--nodes={}", profile_.nodes),
              fmt::format("--ntasks-per-node={}", launched ? ranks_per_node : 1),
              fmt::format("--cpus-per-task={}", launched ? 1 : ranks_per_node)};
  if (batch.is_array()) {
    lines.push_back("--array=" + spell_indices(batch) +
                    (profile_.concurrent ? fmt::format("%{}", *profile_.concurrent) : ""));
  }
  if (profile_.ask_for_memory) {
    constexpr Index launcher_mebibytes = 100;
    const double with_gpu =
        std::min(1.0, static_cast<double>(profile_.gpus) / static_cast<double>(profile_.ranks));
    const double bytes = request_.memory.value_or(
        1.25 * (engine::bytes_per_rank(job_) + with_gpu * engine::gpu_driver_bytes(job_)));
    lines.push_back(fmt::format("--mem-per-cpu={}M", mebibytes(bytes) + launcher_mebibytes));
  }
  if (job_.origin.device != "cpu") {
    lines.push_back(fmt::format("--gres=gpu:{}", profile_.gpus / profile_.nodes));
  }
  // Last, so that they override.
  lines.insert(lines.end(), profile_.directives.begin(), profile_.directives.end());
  return lines;
}

Words Scripts::setup() const {
  Words lines;
  if (!profile_.modules.empty()) {
    lines = {"type module &>/dev/null || source /etc/profile || true",
             "module load " + quoted(profile_.modules)};
  }
  lines.insert(lines.end(), profile_.setup.begin(), profile_.setup.end());
  return lines;
}

std::string Scripts::command(const Batch& batch, Index shards) const {
  Words program = profile_.launcher;
  program.insert(program.end(), profile_.container.begin(), profile_.container.end());
  program.push_back(profile_.program.value_or(
      profile_.container.empty() ? std::filesystem::read_symlink("/proc/self/exe") : "gyrus"));

  Words parts{quoted(program)};
  if (batch.tasks[0] == merge_task) {
    parts.push_back(quoted({"merge", folder_.path().parent_path()}));
  } else if (batch.tasks[0] == prepare_task) {
    parts.push_back(fmt::format("run {} --prepare", arguments_));
  } else {
    parts.push_back(fmt::format(R"(run {} --shard "$(({} + SLURM_ARRAY_TASK_ID))/{}")", arguments_,
                                batch.offset, shards));
  }
  if (profile_.launcher.empty()) parts.push_back(fmt::format("--ranks {}", profile_.ranks));
  if (request_.memory) parts.push_back(fmt::format("--memory {}M", mebibytes(*request_.memory)));
  return boost::join(parts, " ");
}

}  // namespace gyrus::slurm
