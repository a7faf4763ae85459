#pragma once

#include <string>
#include <vector>

namespace gyrus::engine {

/// Physical cores, within the affinity mask, the cgroup's quota and Slurm's allocation.
int allowed_cores();

/// In bytes: the least of the host's memory, the cgroup's limit and Slurm's allocation.
double allowed_memory();

/// Call before MPI starts. Under mpirun or srun it does nothing. Otherwise, for several `ranks`,
/// it replaces this process with mpirun on the same `arguments`.
void become_ranks(int ranks, const std::vector<std::string>& arguments);

/// After SIGUSR1, a run stops once its current units are saved.
void watch_for_stop_signal();
bool stop_requested();

}  // namespace gyrus::engine
