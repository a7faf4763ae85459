#include "gyrus/fit/solver.hpp"

#include <petscksp.h>

#include <map>
#include <utility>

#include "gyrus/core/error.hpp"
#include "gyrus/fit/ridge_system.hpp"
#include "petsc_session.hpp"

namespace gyrus::fit {
namespace {

using OwnedMat = Owned<Mat, MatDestroy>;

const RidgeSystem& system_of(PC pc) {
  const RidgeSystem** system = nullptr;
  (void)PCShellGetContext(pc, static_cast<void*>(&system));
  return **system;
}

PetscErrorCode precondition_block(PC pc, Mat in, Mat out) {
  const RidgeSystem& system = system_of(pc);
  PetscInt columns = 0;
  const double* from = nullptr;
  double* to = nullptr;
  PetscFunctionBeginUser;
  PetscCall(MatGetSize(in, nullptr, &columns));
  PetscCall(MatDenseGetArrayRead(in, &from));
  PetscCall(MatDenseGetArrayWrite(out, &to));
  system.apply_inverse(Eigen::Map<const Matrix>(from, system.size(), columns),
                       Eigen::Map<Matrix>(to, system.size(), columns));
  PetscCall(MatDenseRestoreArrayRead(in, &from));
  PetscCall(MatDenseRestoreArrayWrite(out, &to));
  PetscFunctionReturn(0);
}

PetscErrorCode precondition_vector(PC pc, Vec in, Vec out) {
  const RidgeSystem& system = system_of(pc);
  const double* from = nullptr;
  double* to = nullptr;
  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(in, &from));
  PetscCall(VecGetArrayWrite(out, &to));
  system.apply_inverse(Eigen::Map<const Matrix>(from, system.size(), 1),
                       Eigen::Map<Matrix>(to, system.size(), 1));
  PetscCall(VecRestoreArrayRead(in, &from));
  PetscCall(VecRestoreArrayWrite(out, &to));
  PetscFunctionReturn(0);
}

}  // namespace

/// By default the preconditioner is exact and is applied once to a whole block of voxels.
class Solver::Petsc {
 public:
  explicit Petsc(const std::string& options) : session_(options) {
    check(KSPCreate(PETSC_COMM_SELF, ksp_.replace()));
    check(KSPSetType(ksp_, KSPPREONLY));
    check(KSPSetTolerances(ksp_, 1e-12, 0, PETSC_DEFAULT, 100000));
    check(KSPSetErrorIfNotConverged(ksp_, PETSC_TRUE));
    check(KSPGetPC(ksp_, &pc_));
    check(PCSetType(pc_, PCSHELL));
    check(KSPSetFromOptions(ksp_));
    if (is(pc_, PCSHELL)) {
      check(PCShellSetContext(pc_, static_cast<void*>(&system_)));
      check(PCShellSetApply(pc_, precondition_vector));
      check(PCShellSetMatApply(pc_, precondition_block));
    }
    needs_entries_ = !is(pc_, PCSHELL) || !is(static_cast<KSP>(ksp_), KSPPREONLY);
  }

  void solve(const RidgeSystem& system, double* right_hand_sides, double* solutions, Index voxels) {
    system_ = &system;
    const auto size = static_cast<PetscInt>(system.size());
    if (size != size_ || needs_entries_) set_operator(size);

    Blocks& blocks = blocks_[voxels];
    for (const auto& [block, values] :
         {std::pair(&blocks.given, right_hand_sides), std::pair(&blocks.solved, solutions)}) {
      if (*block == nullptr) {
        check(MatCreateSeqDense(PETSC_COMM_SELF, size, static_cast<PetscInt>(voxels), values,
                                block->replace()));
      }
      check(MatDensePlaceArray(*block, values));
    }
    PetscInt before = 0;
    PetscInt after = 0;
    PetscInt last = 0;
    check(KSPGetTotalIterations(ksp_, &before));
    check(KSPMatSolve(ksp_, blocks.given, blocks.solved));
    check(KSPGetTotalIterations(ksp_, &after));
    check(KSPGetIterationNumber(ksp_, &last));
    check(MatDenseResetArray(blocks.given));
    check(MatDenseResetArray(blocks.solved));

    // A method that takes the block at once adds nothing to PETSc's running total.
    work.iterations += std::max(after - before, last);
    work.right_hand_sides += voxels;
    ++work.blocks;
  }

  [[nodiscard]] std::string description() const {
    KSPType ksp_type = nullptr;
    PCType pc_type = nullptr;
    check(KSPGetType(ksp_, &ksp_type));
    check(PCGetType(pc_, &pc_type));
    return fmt::format("ksp {}, pc {}", ksp_type, pc_type);
  }

  [[nodiscard]] bool is_default() const { return !needs_entries_; }
  [[nodiscard]] const PetscSession& session() const { return session_; }

  SolverWork work;

 private:
  /// Making a PETSc matrix costs more than solving a small block, so they are kept by width.
  struct Blocks {
    OwnedMat given, solved;
  };

  void check(PetscErrorCode code) const { session_.check(code); }

  template <typename Object>
  bool is(Object object, const char* type) const {
    PetscBool same = PETSC_FALSE;
    check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(object), type, &same));
    return same == PETSC_TRUE;
  }

  void set_operator(PetscInt size) {
    check(KSPReset(ksp_));
    if (size != std::exchange(size_, size)) blocks_.clear();
    if (needs_entries_) {
      assemble();
    } else {
      check(MatCreateShell(PETSC_COMM_SELF, size, size, size, size, nullptr, operator_.replace()));
    }
    check(KSPSetOperators(ksp_, operator_, operator_));
  }

  /// The arrow shape factors without fill.
  void assemble() {
    const auto rank = static_cast<PetscInt>(system_->rank());
    row_starts_.assign(1, 0);
    columns_.clear();
    entries_.clear();
    for (PetscInt row = 0; row < size_; ++row) {
      if (row < rank) columns_.push_back(row);
      for (PetscInt column = row < rank ? rank : 0; column < size_; ++column) {
        columns_.push_back(column);
      }
      while (entries_.size() < columns_.size()) {
        entries_.push_back((*system_)(row, columns_[entries_.size()]));
      }
      row_starts_.push_back(static_cast<PetscInt>(columns_.size()));
    }
    check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, size_, size_, row_starts_.data(),
                                    columns_.data(), entries_.data(), operator_.replace()));
    check(MatSetOption(operator_, MAT_SPD, PETSC_TRUE));
  }

  PetscSession session_;
  std::vector<PetscInt> row_starts_, columns_;
  std::vector<double> entries_;
  OwnedMat operator_;
  Owned<KSP, KSPDestroy> ksp_;
  PC pc_ = nullptr;
  std::map<Index, Blocks> blocks_;
  const RidgeSystem* system_ = nullptr;
  PetscInt size_ = 0;
  bool needs_entries_ = false;
};

Solver::Solver(const std::string& petsc_options) : petsc_(std::make_unique<Petsc>(petsc_options)) {
  if (petsc_options.empty()) return;
  // PETSc reads some options only when it first solves.
  const ridge::Spectrum spectrum{.eigenvalues = Vector::LinSpaced(3, 1, 3),
                                 .coupling = Matrix::Constant(3, 1, 0.5),
                                 .border_gram = Matrix::Constant(1, 1, 2),
                                 .beyond_core = Matrix::Constant(1, 1, 1.25)};
  Matrix given = Matrix::Ones(4, 1);
  Matrix solved(4, 1);
  solve(RidgeSystem(spectrum, 1, Vector::Ones(1)), given, solved);
  petsc_->session().refuse_unused_options();
  take_work();
}

Solver::~Solver() = default;

void Solver::solve(const RidgeSystem& system, Eigen::Ref<Matrix> right_hand_sides,
                   Eigen::Ref<Matrix> solutions) {
  if (system.size() == 0) return;
  auto border = right_hand_sides.bottomRows(system.active().size());
  border = system.active().asDiagonal() * border;
  petsc_->solve(system, right_hand_sides.data(), solutions.data(), solutions.cols());
  // PETSc reports success after a failed preconditioner, one pass of an inexact one, or a loose
  // tolerance.
  constexpr double most_residual = 1e-5;
  if (petsc_->is_default()) {
    ensure(std::isfinite(solutions.sum()), "a direct solve is finite");
  } else if (!(system.relative_residual(right_hand_sides, solutions) <= most_residual)) {
    refuse(
        "solver.petsc_options: {} does not solve the ridge systems to a residual of {}; "
        "try -ksp_type cg, or a smaller -ksp_rtol",
        description(), most_residual);
  }
}

std::string Solver::description() const {
  return petsc_->description();
}

SolverWork Solver::take_work() {
  return std::exchange(petsc_->work, {});
}

std::string petsc_version() {
  return fmt::format("{}.{}.{}", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR);
}

}  // namespace gyrus::fit
