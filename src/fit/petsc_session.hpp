#pragma once

#include <petscsys.h>

#include <string>
#include <type_traits>

namespace gyrus::fit {

static_assert(std::is_same_v<PetscScalar, double>, "gyrus needs PETSc's real, double build");

/// PETSc for this rank alone, with the given options and none from rc files or the environment.
class PetscSession {
 public:
  explicit PetscSession(std::string options);
  PetscSession(const PetscSession&) = delete;
  PetscSession& operator=(const PetscSession&) = delete;
  ~PetscSession();

  /// Throws on an error: as the user's fault if they chose options, which can break any solve.
  void check(PetscErrorCode code) const;
  void refuse_unused_options() const;

 private:
  std::string options_;
  std::string last_error_;
};

/// Owns a PETSc object.
template <typename Handle, PetscErrorCode (*Destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { (void)Destroy(&handle_); }

  operator Handle() const { return handle_; }
  /// For a function that creates the object.
  Handle* replace() {
    (void)Destroy(&handle_);
    return &handle_;
  }

 private:
  Handle handle_ = nullptr;
};

}  // namespace gyrus::fit
