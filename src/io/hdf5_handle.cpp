#include "hdf5_handle.hpp"

#include "file.hpp"

namespace gyrus::io {

namespace {

// HDF5 must never shut itself down: it would wait for all ranks to close an abandoned file, and
// it crashes on a file whose closing has failed. It hooks into MPI_Finalize unless it is started
// before MPI_Init, so start it before main.
[[maybe_unused]] const bool started = H5dont_atexit() >= 0 && H5open() >= 0;

}  // namespace

void silence_hdf5() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

std::string hdf5_cause() {
  std::string cause = "unknown cause";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  // A failed system call comes with a dump of its arguments.
  constexpr std::string_view label = "error message = '";
  if (const std::size_t found = cause.find(label); found != std::string::npos) {
    cause.erase(0, found + label.size());
    cause = cause.substr(0, cause.find('\''));
  }
  return cause;
}

template <class Result>
Result checked(Result result) {
  if (result < 0) fail("{}", hdf5_cause());
  return result;
}
template hid_t checked(hid_t);
template herr_t checked(herr_t);

Handle serial_access() {
  silence_hdf5();
  Handle access(checked(H5Pcreate(H5P_FILE_ACCESS)));
#if H5_VERSION_GE(1, 10, 7)
  // Many cluster file systems have no locks.
  checked(H5Pset_file_locking(*access, false, true));
#endif
  return access;
}

Handle open_read_only(const std::filesystem::path& file) {
  static const hid_t access = serial_access().release();  // Closing it would clear the cause.
  return Handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY, access));
}

Handle open_for_input(const std::filesystem::path& file) {
  const InputFile on_disk(file);
  if (Handle opened = open_read_only(file)) return opened;
  const std::string cause = hdf5_cause();
  refuse_file(file, "is {}: {}", cause.starts_with("truncated") ? "cut off" : "not valid HDF5",
              cause);
}

herr_t collect_hard_link(hid_t /*group*/, const char* name, const H5L_info_t* link, void* names) {
  if (link->type == H5L_TYPE_HARD)
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

Handle make_dataspace(const Indices& shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Handle(checked(shape.empty() ? H5Screate(H5S_SCALAR)
                                      : H5Screate_simple(sizes.size(), sizes.data(), nullptr)));
}

Indices shape_of(const Handle& dataset) {
  const Handle space(checked(H5Dget_space(*dataset)));
  std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(*space)));
  checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
  return {sizes.begin(), sizes.end()};
}

Selection::Selection(const Handle& dataset, const std::vector<Range>& region)
    : in_file(checked(H5Dget_space(*dataset))) {
  std::vector<hsize_t> starts;
  std::vector<hsize_t> counts;
  for (const Range range : region) {
    starts.push_back(range.begin);
    counts.push_back(range.size());
  }
  in_memory = make_dataspace({counts.begin(), counts.end()});
  if (region.empty()) return;
  checked(H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, starts.data(), nullptr, counts.data(),
                              nullptr));
}

}  // namespace gyrus::io
