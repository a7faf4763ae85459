pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5-openmpi)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET expat libisal libzip zlib)
pkg_check_modules(CIFTI REQUIRED CiftiLib)
find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
find_path(NIFTI_INCLUDE nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_library(GIFTI_LIBRARY giftiio REQUIRED)
# Not through pkg-config, which would add the serial HDF5 that matio uses to our parallel one.
find_library(MATIO_LIBRARY matio REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

gyrus_module(io
  PUBLIC gyrus::core MPI::MPI_CXX
  # NIfTI-2 comes first, since the NIfTI-1 library behind gifticlib has the same names.
  PRIVATE PkgConfig::HDF5 PkgConfig::CODECS ${NIFTI_LIBRARY} ${GIFTI_LIBRARY} ${MATIO_LIBRARY}
          ${CIFTI_LINK_LIBRARIES} ${CSV_LIBRARY} Boost::headers nlohmann_json::nlohmann_json
  TEST PkgConfig::HDF5 PkgConfig::CODECS)
target_include_directories(gyrus_io SYSTEM PRIVATE ${NIFTI_INCLUDE} ${FAST_FLOAT_INCLUDE})
set_source_files_properties(map_files.cpp PROPERTIES
  COMPILE_DEFINITIONS GYRUS_VERSION="${PROJECT_VERSION}")
# For this file alone, and without its -fopenmp, which would change how Eigen multiplies.
list(TRANSFORM CIFTI_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE cifti_options)
list(APPEND cifti_options ${CIFTI_CFLAGS_OTHER})
list(REMOVE_ITEM cifti_options -fopenmp)
set_source_files_properties(cifti.cpp PROPERTIES COMPILE_OPTIONS "${cifti_options}")
