# Enables the CUDA language where a toolkit of version 12 or later is present.
include(CheckLanguage)
find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  # Machine code for the A100 and the H100; later GPUs compile the latter's PTX.
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  set(GYRUS_WITH_CUDA ON)
  # CMake learns this flag in 3.25.2; Debian 12 has 3.25.1.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
