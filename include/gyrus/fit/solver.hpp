#pragma once

#include <memory>
#include <string>

#include "gyrus/core/matrix.hpp"

namespace gyrus::fit {

class RidgeSystem;

struct SolverWork {
  Index blocks = 0;
  Index right_hand_sides = 0;
  Index iterations = 0;

  void operator+=(const SolverWork& more) {
    blocks += more.blocks;
    right_hand_sides += more.right_hand_sides;
    iterations += more.iterations;
  }
};

/// PETSc's KSP on this rank alone. MPI must be running, and one Solver exists at a time.
class Solver {
 public:
  /// Throws InputError if PETSc rejects or ignores one of `petsc_options`.
  explicit Solver(const std::string& petsc_options);
  ~Solver();

  /// One column per voxel; both are contiguous.
  void solve(const RidgeSystem& system, Eigen::Ref<Matrix> right_hand_sides,
             Eigen::Ref<Matrix> solutions);

  /// Such as "ksp cg, pc jacobi".
  [[nodiscard]] std::string description() const;
  /// The work done since the last call.
  SolverWork take_work();

 private:
  class Petsc;
  std::unique_ptr<Petsc> petsc_;
};

std::string petsc_version();

}  // namespace gyrus::fit
