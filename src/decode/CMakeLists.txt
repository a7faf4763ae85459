pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

gyrus_module(decode PUBLIC gyrus::design PRIVATE gyrus::compute PkgConfig::HIGHWAY)
target_include_directories(gyrus_decode PRIVATE .)
