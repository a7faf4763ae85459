# One source of the engine, which spares building the rest of it with sanitizers.
add_executable(gyrus-fuzz targets.cpp ../src/engine/quantities.cpp)
target_link_libraries(gyrus-fuzz PRIVATE gyrus::io gyrus::config)
target_link_options(gyrus-fuzz PRIVATE -fsanitize=fuzzer)
gyrus_warnings(gyrus-fuzz)
