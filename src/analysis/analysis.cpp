#include "gyrus/analysis/analysis.hpp"

#include <boost/version.hpp>

#include "bids_subjects.hpp"
#include "composition.hpp"
#include "contrast.hpp"
#include "decoding.hpp"
#include "encoding.hpp"
#include "fields.hpp"
#include "group.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/engine/world.hpp"
#include "gyrus/fit/solver.hpp"
#include "gyrus/io/map_files.hpp"
#include "input_faults.hpp"
#include "isc.hpp"
#include "region_maps.hpp"
#include "rsa.hpp"
#include "socialgnn.hpp"

namespace gyrus::analysis {

engine::Job make_job(const engine::Origin& origin, const std::shared_ptr<compute::Device>& device) {
  using Maker = engine::Job (*)(const config::Settings&, const std::shared_ptr<compute::Device>&);
  const std::map<std::string, Maker> analyses{{"composition", composition::make_job},
                                              {"contrast", contrast::make_job},
                                              {"decoding", decoding::make_job},
                                              {"encoding", encoding::make_job},
                                              {"fields", fields::make_job},
                                              {"group", group::make_job},
                                              {"isc", isc::make_job},
                                              {"rsa", similarity::make_job},
                                              {"socialgnn", socialgnn::make_job}};

  use_one_blas_thread();
  const config::Settings settings = config::load_settings(origin.config, origin.overrides);
  engine::Job job;
  try {
    job = analyses.at(settings.analysis)(settings, device);
  } catch (const InputError& first) {
    refuse_with_all_faults(settings, first);
  }
  if (settings.data.bids) {
    const std::vector<std::string> found = describe_bids(*settings.data.bids);
    job.notes.insert(job.notes.begin(), found.begin(), found.end());
  }
  add_region_summaries(job, settings);
  job.origin = {settings.file, origin.overrides, origin.device};

  io::Layout& layout = job.publication.layout;
  io::check_map_names(layout.maps, settings.file);
  layout.attributes["analysis"] = settings.analysis;
  layout.attributes["gyrus_version"] = GYRUS_VERSION;
  layout.attributes["seed"] = static_cast<std::int64_t>(settings.seed);
  layout.attributes["device"] = device->description();
  layout.texts.push_back({"/provenance/config", {settings.text}, true});
  if (!settings.data.subjects.empty())
    layout.texts.push_back({"/provenance/subjects", settings.data.subjects});
  layout.texts.push_back({"/provenance/versions", versions(*device)});
  return job;
}

std::vector<std::string> versions(const compute::Device& device) {
  return {
      std::string("gyrus ") + GYRUS_VERSION,
      "device " + device.description(),
      "BLAS " + blas_description(),
      "MPI " + engine::mpi_version(),
      "PETSc " + fit::petsc_version(),
      "HDF5 " + io::hdf5_version(),
      fmt::format("Eigen {}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION),
      fmt::format("Boost {}.{}", BOOST_VERSION / 100000, BOOST_VERSION / 100 % 1000)};
}

}  // namespace gyrus::analysis
