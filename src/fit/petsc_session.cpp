#include "petsc_session.hpp"

#include <fmt/ranges.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "gyrus/core/error.hpp"

namespace gyrus::fit {
namespace {

PetscErrorCode keep_message(MPI_Comm /*comm*/, int /*line*/, const char* /*function*/,
                            const char* /*file*/, PetscErrorCode code, PetscErrorType type,
                            const char* message, void* kept) {
  if (type == PETSC_ERROR_INITIAL && message != nullptr) *static_cast<std::string*>(kept) = message;
  return code;
}

}  // namespace

PetscSession::PetscSession(std::string options) : options_(std::move(options)) {
  ensure(PetscInitializeCalled == PETSC_FALSE, "one PETSc session runs at a time");
  unsetenv("PETSC_OPTIONS");
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  // PETSc keeps these pointers.
  static std::array<const char*, 4> words{"gyrus", "-skip_petscrc", "-no_signal_handler", nullptr};
  static int count = words.size() - 1;
  static char** arguments = const_cast<char**>(words.data());
  check(PetscOptionsInsertString(nullptr, options_.c_str()));
  check(PetscInitialize(&count, &arguments, nullptr, nullptr));
  check(PetscPushErrorHandler(keep_message, &last_error_));
}

PetscSession::~PetscSession() {
  (void)PetscPopErrorHandler();
  (void)PetscFinalize();
}

void PetscSession::check(PetscErrorCode code) const {
  if (code == 0) return;
  if (options_.empty()) fail("PETSc failed: {}", last_error_);
  refuse("solver.petsc_options \"{}\": {}", options_, last_error_);
}

void PetscSession::refuse_unused_options() const {
  if (!options_.empty() && options_.find('-') == std::string::npos) {
    refuse("solver.petsc_options \"{}\": PETSc's options start with a dash", options_);
  }
  PetscInt count = 0;
  char** names = nullptr;
  char** values = nullptr;
  check(PetscOptionsLeftGet(nullptr, &count, &names, &values));
  const std::vector<std::string> unused(names, names + count);
  check(PetscOptionsLeftRestore(nullptr, &count, &names, &values));
  if (!unused.empty()) {
    refuse("solver.petsc_options: this solver has no option -{}", fmt::join(unused, ", -"));
  }
}

}  // namespace gyrus::fit
