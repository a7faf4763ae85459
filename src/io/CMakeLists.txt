pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5-openmpi)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
find_path(NIFTI_INCLUDE nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

gyrus_module(io
  PUBLIC gyrus::core MPI::MPI_CXX
  PRIVATE PkgConfig::HDF5 PkgConfig::ISAL ${NIFTI_LIBRARY} ${CSV_LIBRARY}
  TEST PkgConfig::HDF5)
target_include_directories(gyrus_io SYSTEM PRIVATE ${NIFTI_INCLUDE} ${FAST_FLOAT_INCLUDE})
