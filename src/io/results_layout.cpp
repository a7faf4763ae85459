#include "results_layout.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "file.hpp"

namespace gyrus::io {
namespace {

Handle text_type(std::size_t length) {
  Handle type(checked(H5Tcopy(H5T_C_S1)));
  checked(H5Tset_size(*type, std::max<std::size_t>(length, 1)));
  checked(H5Tset_strpad(*type, H5T_STR_NULLPAD));
  checked(H5Tset_cset(*type, H5T_CSET_UTF8));
  return type;
}

/// Space is allocated now, so that writing values later changes no metadata.
Handle create_dataset(const Handle& file, const std::string& path, hid_t type,
                      const Indices& shape) {
  const Handle link(checked(H5Pcreate(H5P_LINK_CREATE)));
  checked(H5Pset_create_intermediate_group(*link, 1));
  checked(H5Pset_char_encoding(*link, H5T_CSET_UTF8));
  const Handle creation(checked(H5Pcreate(H5P_DATASET_CREATE)));
  checked(H5Pset_alloc_time(*creation, H5D_ALLOC_TIME_EARLY));
  checked(H5Pset_fill_time(*creation, H5D_FILL_TIME_NEVER));
  checked(H5Pset_obj_track_times(*creation, false));
  const Handle space = make_dataspace(shape);
  return Handle(
      checked(H5Dcreate2(*file, path.c_str(), type, *space, *link, *creation, H5P_DEFAULT)));
}

void write_text(const Handle& file, const TextDataset& text) {
  ensure(!text.scalar || text.values.size() == 1, "a scalar text has one value");
  std::size_t length = 1;
  for (const std::string& value : text.values) length = std::max(length, value.size());
  std::string padded;
  for (const std::string& value : text.values)
    padded.append(value).append(length - value.size(), '\0');
  const Handle type = text_type(length);
  const Handle dataset = create_dataset(file, text.path, *type,
                                        text.scalar ? Indices{} : Indices{std::ssize(text.values)});
  if (padded.empty()) return;
  checked(H5Dwrite(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()));
}

void write_attribute(const Handle& file, const std::string& name, hid_t type, const void* value) {
  const Handle space = make_dataspace({});
  const Handle attribute(
      checked(H5Acreate2(*file, name.c_str(), type, *space, H5P_DEFAULT, H5P_DEFAULT)));
  checked(H5Awrite(*attribute, type, value));
}

/// Shows a full disk now, and not after hours of work. Not every file system can do it.
void reserve_space(const std::filesystem::path& file) {
  const std::unique_ptr<std::FILE, CloseFile> stream(std::fopen(file.c_str(), "r+be"));
  if (!stream) fail("{}", std::strerror(errno));
  const auto bytes = static_cast<off_t>(file_size(file));
  if (fallocate(fileno(stream.get()), 0, 0, bytes) != 0 && (errno == ENOSPC || errno == EDQUOT)) {
    fail("{} ({} bytes are needed)", std::strerror(errno), bytes);
  }
}

}  // namespace

hid_t native_type(Element element) {
  const std::array types{H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32, H5T_NATIVE_INT64};
  return types.at(static_cast<std::size_t>(element));
}

void create_results_file(const std::filesystem::path& file, const Layout& layout) {
  const Handle access = serial_access();
  const Handle creation(checked(H5Pcreate(H5P_FILE_CREATE)));
  checked(H5Pset_obj_track_times(*creation, false));
  Handle created(checked(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, *creation, *access)));
  for (const auto& [name, value] : layout.attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      write_attribute(created, name, *text_type(text->size()), text->c_str());
    } else {
      write_attribute(created, name, H5T_NATIVE_INT64, &std::get<std::int64_t>(value));
    }
  }
  for (const TextDataset& text : layout.texts) write_text(created, text);
  for (const Dataset& dataset : layout.datasets) {
    create_dataset(created, dataset.path, native_type(dataset.element), dataset.shape);
  }
  checked(H5Fclose(created.release()));
  reserve_space(file);
}

std::optional<std::string> read_results_text(const std::filesystem::path& file,
                                             const std::string& dataset) {
  const Handle opened = open_read_only(file);
  if (!opened) return std::nullopt;
  const Handle text(H5Dopen2(*opened, dataset.c_str(), H5P_DEFAULT));
  if (!text) return std::nullopt;
  const Handle type(H5Dget_type(*text));
  if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0 ||
      !shape_of(text).empty() || H5Tget_size(*type) > file_size(file)) {
    return std::nullopt;
  }
  std::string value(H5Tget_size(*type), '\0');
  if (H5Dread(*text, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value.data()) < 0) return std::nullopt;
  value.erase(value.find_last_not_of('\0') + 1);
  return value;
}

std::string hdf5_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  checked(H5get_libversion(&major, &minor, &release));
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace gyrus::io
