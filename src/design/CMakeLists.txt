pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

gyrus_module(design PUBLIC gyrus::core PRIVATE PkgConfig::HIGHWAY TEST gyrus::compute)
target_include_directories(gyrus_design PRIVATE .)
