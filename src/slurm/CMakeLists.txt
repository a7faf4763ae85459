find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
gyrus_module(slurm
  PUBLIC gyrus::engine
  PRIVATE gyrus::config Boost::headers nlohmann_json::nlohmann_json)

# The program carries the template, so that it needs no file beside it.
set(template ${PROJECT_SOURCE_DIR}/slurm/job.sbatch)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template})
file(READ ${template} text)
file(CONFIGURE OUTPUT job.sbatch.inc CONTENT "R\"template(@text@)template\"\n" @ONLY)
target_include_directories(gyrus_slurm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
