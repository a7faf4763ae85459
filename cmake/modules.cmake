function(gyrus_warnings target)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${GYRUS_WERROR})
endfunction()

# Reading Eigen and the standard library anew would be a third of the build.
function(gyrus_precompile target)
  if(target STREQUAL gyrus_core)
    target_precompile_headers(${target} PRIVATE <Eigen/Core> <fmt/format.h> <fmt/ranges.h>
      <algorithm> <filesystem> <functional> <map> <memory> <optional> <set> <span> <vector>)
  else()
    target_precompile_headers(${target} REUSE_FROM gyrus_core)
  endif()
  # A file with flags of its own just reads the headers.
  target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
endfunction()

# A module is the library of the sources in src/NAME, and one test program from tests/NAME.
function(gyrus_module name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE;TEST" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(gyrus_${name} STATIC ${sources})
  add_library(gyrus::${name} ALIAS gyrus_${name})
  target_include_directories(gyrus_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(gyrus_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  gyrus_warnings(gyrus_${name})
  gyrus_precompile(gyrus_${name})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  if(GYRUS_TESTS AND tests)
    add_executable(test_${name} ${tests})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test_${name} PRIVATE GYRUS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Light optimisation halves the compile time; the hot code is in the libraries.
    target_compile_options(test_${name} PRIVATE -O1)
    target_link_libraries(test_${name} PRIVATE
      gyrus::${name} ${ARG_TEST} GTest::gmock GTest::gtest_main rapidcheck)
    gyrus_warnings(test_${name})
    gyrus_precompile(test_${name})
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT OPENBLAS_NUM_THREADS=1)
  endif()
endfunction()
