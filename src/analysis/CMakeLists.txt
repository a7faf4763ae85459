find_package(Boost REQUIRED CONFIG)
gyrus_module(analysis
  PUBLIC gyrus::engine gyrus::compute
  PRIVATE gyrus::config gyrus::decode gyrus::fit gyrus::semantics gyrus::stats Boost::headers)
target_compile_definitions(gyrus_analysis PRIVATE GYRUS_VERSION="${PROJECT_VERSION}")
