find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
gyrus_module(engine
  PUBLIC gyrus::io MPI::MPI_CXX
  PRIVATE gyrus::compute Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(gyrus_engine PRIVATE GYRUS_MPIEXEC="${MPIEXEC_EXECUTABLE}")
