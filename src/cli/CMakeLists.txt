find_package(Boost REQUIRED CONFIG COMPONENTS program_options)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gyrus ${sources})
target_link_libraries(gyrus PRIVATE gyrus::analysis gyrus::slurm Boost::program_options)
gyrus_warnings(gyrus)

add_executable(gyrus-projection EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/projection.cpp)
target_link_libraries(gyrus-projection PRIVATE gyrus::analysis)
gyrus_warnings(gyrus-projection)
