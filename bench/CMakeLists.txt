find_package(Boost REQUIRED CONFIG COMPONENTS program_options)

add_executable(gyrus-kernels kernels.cpp)
target_link_libraries(gyrus-kernels PRIVATE gyrus::ridge gyrus::stats Boost::program_options)
gyrus_warnings(gyrus-kernels)
