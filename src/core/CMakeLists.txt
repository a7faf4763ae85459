find_package(fmt REQUIRED GLOBAL)
find_package(Eigen3 REQUIRED NO_MODULE)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET GLOBAL openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

gyrus_module(core
  PUBLIC fmt::fmt Eigen3::Eigen PkgConfig::OPENBLAS
  PRIVATE PkgConfig::LAPACKE PkgConfig::XXHASH)
target_include_directories(gyrus_core SYSTEM PRIVATE ${RANDOM123_INCLUDE})
target_compile_definitions(gyrus_core PUBLIC EIGEN_USE_BLAS)
