find_package(tomlplusplus REQUIRED)

gyrus_module(config PUBLIC gyrus::core PRIVATE tomlplusplus::tomlplusplus)
