find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
gyrus_module(engine
  PUBLIC gyrus::io MPI::MPI_CXX
  PRIVATE gyrus::compute Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(gyrus_engine PRIVATE GYRUS_MPIEXEC="${MPIEXEC_EXECUTABLE}")

if(TARGET test_engine)
  target_include_directories(test_engine PRIVATE .)
  add_test(NAME engine_on_3_ranks
    COMMAND ${MPIEXEC_EXECUTABLE} --allow-run-as-root --oversubscribe --bind-to none -n 3
            $<TARGET_FILE:test_engine> --gtest_filter=Dealer.*:Journals.*:Extensions.* --gtest_brief=1)
  set_tests_properties(engine engine_on_3_ranks PROPERTIES TIMEOUT 300)
endif()
