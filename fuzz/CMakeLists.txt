add_executable(gyrus-fuzz targets.cpp)
target_link_libraries(gyrus-fuzz PRIVATE gyrus::io gyrus::config)
target_link_options(gyrus-fuzz PRIVATE -fsanitize=fuzzer)
gyrus_warnings(gyrus-fuzz)
