find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)

gyrus_module(config PUBLIC gyrus::core PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
