pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

gyrus_module(compute PUBLIC gyrus::core PRIVATE PkgConfig::HIGHWAY ${CMAKE_DL_LIBS})
target_include_directories(gyrus_compute PRIVATE .)

if(GYRUS_WITH_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  add_library(gyrus_cuda MODULE ${sources})
  set_target_properties(gyrus_cuda PROPERTIES CUDA_STANDARD 20)
  target_include_directories(gyrus_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(gyrus_cuda PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda --expt-relaxed-constexpr>)
  target_link_libraries(gyrus_cuda PRIVATE fmt::fmt CUDA::cudart_static CUDA::cublas CUDA::cusolver)
  gyrus_warnings(gyrus_cuda)
  add_dependencies(gyrus_compute gyrus_cuda)
endif()
