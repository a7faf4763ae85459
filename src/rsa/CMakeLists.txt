pkg_check_modules(HIGHWAY_SORT REQUIRED IMPORTED_TARGET libhwy-contrib libhwy)

gyrus_module(rsa PUBLIC gyrus::compute PRIVATE PkgConfig::HIGHWAY_SORT)
target_include_directories(gyrus_rsa PRIVATE .)
