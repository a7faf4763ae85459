#include "program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstring>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/file.hpp"

namespace gyrus::slurm {
namespace {

/// Jobs inherit the environment of sbatch. They must not see the allocation that `submit` may run
/// in, and a user's defaults for squeue would hide jobs.
Words inherited_environment() {
  const bool in_job = std::getenv("SLURM_JOB_ID") != nullptr;
  Words kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool finds_cluster =
        text.starts_with("SLURM_CONF") || text.starts_with("SLURM_CLUSTERS=");
    const bool of_allocation = in_job && text.starts_with("SLURM_") && !finds_cluster;
    if (!of_allocation && !text.starts_with("SQUEUE_")) kept.emplace_back(text);
  }
  return kept;
}

/// Taken before main, since starting MPI adds settings that suit this process alone.
const Words first_environment = inherited_environment();

/// Unlike a pipe, it never fills, so neither side waits for the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("gyrus", MFD_CLOEXEC)) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }
  [[nodiscard]] std::string text() const {
    return boost::trim_copy(engine::read_text(path()).value_or(""));
  }

 private:
  int descriptor_;
};

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

std::string run_program(Words words, const std::string& input) {
  const MemoryFile in;
  const MemoryFile out;
  const MemoryFile errors;
  engine::File(in.path(), O_WRONLY).write(0, std::as_bytes(std::span(input)));

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, in.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, errors.descriptor(), STDERR_FILENO);
  Words environment = first_environment;
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0].c_str(), &streams, nullptr,
                                 pointers_to(words).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) fail("cannot run {}: {}. Is Slurm on this host?", words[0], std::strerror(error));

  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    fail("{} failed: {}", words[0], errors.text());
  return out.text();
}

}  // namespace gyrus::slurm
