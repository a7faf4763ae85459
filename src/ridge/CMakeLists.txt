find_package(Threads REQUIRED)
gyrus_module(ridge PUBLIC gyrus::compute gyrus::design PRIVATE Threads::Threads)
