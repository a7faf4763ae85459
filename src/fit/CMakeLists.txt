pkg_search_module(PETSC REQUIRED IMPORTED_TARGET PETSc>=3.18 petsc>=3.18)
gyrus_module(fit PUBLIC gyrus::ridge PRIVATE PkgConfig::PETSC MPI::MPI_CXX TEST MPI::MPI_CXX)
# PETSc's flags differ from those of the precompiled header.
set_target_properties(gyrus_fit PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
