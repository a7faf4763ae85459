find_package(Boost REQUIRED CONFIG)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
gyrus_module(stats PUBLIC gyrus::compute gyrus::design PRIVATE Boost::headers PkgConfig::HIGHWAY)
target_include_directories(gyrus_stats PRIVATE .)
