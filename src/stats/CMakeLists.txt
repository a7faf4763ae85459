find_package(Boost REQUIRED CONFIG)
gyrus_module(stats PUBLIC gyrus::compute gyrus::design PRIVATE Boost::headers)
