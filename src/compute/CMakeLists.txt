pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

gyrus_module(compute PUBLIC gyrus::core PRIVATE PkgConfig::HIGHWAY)
target_include_directories(gyrus_compute PRIVATE .)
