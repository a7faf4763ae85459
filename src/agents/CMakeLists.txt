pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

gyrus_module(agents PUBLIC gyrus::compute PRIVATE PkgConfig::HIGHWAY)
target_include_directories(gyrus_agents PRIVATE .)
