#include "gyrus/engine/machine.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <set>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr const char* self_launched = "GYRUS_SELF_LAUNCHED";

volatile std::sig_atomic_t stop_flag = 0;

/// This process's cgroup folders for a controller, with their ancestors, in version 1 or 2.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(memberships, number, ':') &&
                                               std::getline(memberships, controllers, ':') &&
                                               std::getline(memberships, group);) {
    if (!controllers.empty() &&
        ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& part : fs::path(group).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// The file's first number. A missing file, "max" and -1 all mean no limit.
double limit_in(const fs::path& file) {
  double value = 0;
  return std::ifstream(file) >> value && value > 0 ? value : unlimited;
}

/// Slurm's 0 means "all that the node has".
double limit_from(const char* variable) {
  const char* value = std::getenv(variable);
  const double limit = value != nullptr ? std::strtod(value, nullptr) : 0;
  return limit > 0 ? limit : unlimited;
}

bool under_launcher() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

int allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return 1;
  std::set<int> cores;  // each by its first hardware thread
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    int first = cpu;
    std::ifstream(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        first;
    cores.insert(first);
  }
  auto count = std::min(static_cast<double>(cores.size()), limit_from("SLURM_CPUS_ON_NODE"));
  for (const fs::path& folder : cgroup_folders("cpu")) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(folder / "cpu.max") >> quota >> period)
      count = std::min(count, quota / period);
    if (std::ifstream(folder / "cpu.cfs_period_us") >> period) {
      count = std::min(count, limit_in(folder / "cpu.cfs_quota_us") / period);
    }
  }
  return static_cast<int>(std::ceil(count));
}

double allowed_memory() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const fs::path& folder : cgroup_folders("memory")) {
    bytes = std::min(
        {bytes, limit_in(folder / "memory.max"), limit_in(folder / "memory.limit_in_bytes")});
  }
  return std::min({bytes, 0x1p20 * limit_from("SLURM_MEM_PER_NODE"),
                   0x1p20 * limit_from("SLURM_MEM_PER_CPU") * limit_from("SLURM_CPUS_ON_NODE")});
}

void become_ranks(int ranks, const std::vector<std::string>& arguments) {
  if (under_launcher()) {
    // Whoever kills the gyrus that they started expects its ranks to end too.
    if (std::getenv(self_launched) != nullptr) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return;
  }
  if (const double tasks = limit_from("SLURM_STEP_NUM_TASKS"); 1 < tasks && tasks < unlimited) {
    refuse("srun started {} tasks that cannot find each other; use `srun --mpi=pmix` or mpirun",
           tasks);
  }
  // All ranks are on this host: skip the search for networks, devices and a resource manager.
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self,vader", 0);
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("HWLOC_COMPONENTS", "-pci,-opencl,-gl,-linuxio", 0);
  if (ranks == 1) return;
  setenv("OMPI_MCA_oob_tcp_if_include", "lo", 0);
  setenv("PMIX_MCA_gds", "hash", 0);
  // Ranks that exit with an error have saved all that they can; mpirun need not wait for them.
  setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 0);
  setenv("OMPI_MCA_ras", "^slurm", 0);
  setenv("OMPI_MCA_plm", "isolated", 0);
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  // Huge pages for the heap spare the ranks most of their page faults.
  setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
  setenv(self_launched, "1", 1);

  std::vector<std::string> words{GYRUS_MPIEXEC,
                                 "--quiet",
                                 "--allow-run-as-root",
                                 "--oversubscribe",
                                 "--bind-to",
                                 "none",
                                 "--stdin",
                                 "none",
                                 "-n",
                                 std::to_string(ranks),
                                 fs::read_symlink("/proc/self/exe")};
  // mpirun would read a lone ":" as the start of another program.
  if (std::ranges::count(arguments, ":") > 0) refuse("write the path \":\" as \"./:\"");
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execv(pointers[0], pointers.data());
  fail("cannot start {}: {}", words[0], std::strerror(errno));
}

void watch_for_stop_signal() {
  std::signal(SIGUSR1, [](int) { stop_flag = 1; });
  // A file-size limit is then a failed write, reported as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
}

bool stop_requested() {
  return stop_flag != 0;
}

}  // namespace gyrus::engine
