find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
gyrus_module(analysis
  PUBLIC gyrus::engine gyrus::compute
  PRIVATE gyrus::config gyrus::decode gyrus::fit gyrus::semantics gyrus::stats Boost::headers
    nlohmann_json::nlohmann_json)
target_compile_definitions(gyrus_analysis PRIVATE GYRUS_VERSION="${PROJECT_VERSION}")
target_link_libraries(gyrus_analysis PRIVATE gyrus::agents gyrus::film gyrus::rsa)
