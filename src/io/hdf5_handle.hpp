#pragma once

#include <hdf5.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// Owns an HDF5 identifier of any kind. It is false if the call that made it failed.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (*this) H5Idec_ref(id_);
  }

  explicit operator bool() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Stops HDF5 from printing errors itself.
void silence_hdf5();

/// The innermost cause of the latest failure. Any other HDF5 call clears it.
std::string hdf5_cause();

/// Passes on the result of an HDF5 call, or throws its cause as a fault of the machine.
template <class Result>
Result checked(Result result);

/// Properties for opening a file on one process.
Handle serial_access();

Handle open_read_only(const std::filesystem::path& file);

/// The same for a user's file, which it refuses with the cause.
Handle open_for_input(const std::filesystem::path& file);

/// For H5Lvisit and H5Literate: adds a name to a std::vector<std::string>.
herr_t collect_hard_link(hid_t group, const char* name, const H5L_info_t* link, void* names);

Handle make_dataspace(const Indices& shape);

Indices shape_of(const Handle& dataset);

/// A region of a dataset, and a buffer that holds it in C order.
struct Selection {
  Selection(const Handle& dataset, const std::vector<Range>& region);

  Handle in_memory;
  Handle in_file;
};

}  // namespace gyrus::io
