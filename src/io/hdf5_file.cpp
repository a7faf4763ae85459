#include "elements.hpp"
#include "file.hpp"
#include "formats.hpp"
#include "hdf5_handle.hpp"

namespace gyrus::io {
namespace {

constexpr Index max_cache_bytes = Index{1} << 30;

/// Enumerations count because h5py stores booleans as one.
bool holds_numbers(const Handle& dataset) {
  const H5T_class_t kind = H5Tget_class(*Handle(H5Dget_type(*dataset)));
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

std::vector<ArrayEntry> list_arrays(const Handle& file) {
  std::vector<std::string> names;
  H5Lvisit(*file, H5_INDEX_NAME, H5_ITER_INC, collect_hard_link, &names);
  std::vector<ArrayEntry> entries;
  for (const std::string& name : names) {
    const Handle dataset(H5Dopen2(*file, name.c_str(), H5P_DEFAULT));
    if (dataset && holds_numbers(dataset)) entries.push_back({name, shape_of(dataset)});
  }
  return entries;
}

/// HDF5 converts a float type that the machine lacks bit by bit, which is very slow.
std::optional<Decoder> half_decoder(const Handle& type) {
  if (H5Tget_class(*type) != H5T_FLOAT || H5Tget_size(*type) != 2 || H5Tget_ebias(*type) != 15) {
    return std::nullopt;
  }
  return find_decoder(NumberKind::floating, 2,
                      H5Tget_order(*type) != H5Tget_order(H5T_NATIVE_FLOAT));
}

class Hdf5Array : public StoredArray {
 public:
  explicit Hdf5Array(const ArraySource& source)
      : path_(source.file), name_(source.dataset), file_(open_for_input(path_)) {
    open_dataset(source);
    type_ = Handle(H5Dget_type(*dataset_));
    half_ = half_decoder(type_);
    inspect_storage(InputFile(path_));
  }

  void read(Range slices, Range part, std::span<double> out) override {
    std::vector<Range> region{slices};
    for (const Index size : std::span(shape).subspan(1))
      region.push_back(shape.size() == 2 ? part : Range{0, size});
    const Selection selection(dataset_, region);
    const auto read_as = [&](hid_t type, void* buffer) {
      if (H5Dread(*dataset_, type, *selection.in_memory, *selection.in_file, H5P_DEFAULT, buffer) <
          0) {
        refuse_file(path_, "the dataset '{}' cannot be read: {}", name_, hdf5_cause());
      }
    };
    if (!half_) return read_as(H5T_NATIVE_DOUBLE, out.data());
    std::vector<std::byte> stored(out.size() * half_->bytes);
    read_as(*type_, stored.data());
    half_->convert(stored.data(), out);
  }

 private:
  void open_dataset(const ArraySource& source) {
    dataset_ = Handle(H5Dopen2(*file_, name_.c_str(), H5P_DEFAULT));
    if (!dataset_ || !holds_numbers(dataset_)) {
      const std::vector<ArrayEntry> entries = list_arrays(file_);
      name_ = entries[choose_array(source, entries)].name;
      dataset_ = Handle(checked(H5Dopen2(*file_, name_.c_str(), H5P_DEFAULT)));
    }
    shape = shape_of(dataset_);
    if (std::ranges::any_of(shape, [](Index size) { return size < 0; }))
      refuse_file(path_, "the dataset '{}' has a damaged shape", name_);
  }

  void inspect_storage(const InputFile& on_disk) {
    const Handle creation(H5Dget_create_plist(*dataset_));
    const H5D_layout_t layout = H5Pget_layout(*creation);
    const auto element_bytes = static_cast<Index>(H5Tget_size(*type_));
    const Index bytes = claimed_size({element_count(shape), element_bytes});
    const bool stored_here = layout != H5D_VIRTUAL && H5Pget_external_count(*creation) == 0;
    if (stored_here && bytes > 0 && H5Dget_storage_size(*dataset_) == 0) {
      refuse_file(path_, "the dataset '{}' was created but never written", name_);
    }
    if (stored_here && layout == H5D_CONTIGUOUS) on_disk.require_size(bytes);
    sequential = H5Pget_nfilters(*creation) > 0;
    if (!sequential) return;

    // With one layer of chunks in the cache, ascending reads decompress each chunk once.
    std::vector<hsize_t> sizes(shape.size(), 1);
    H5Pget_chunk(*creation, sizes.size(), sizes.data());
    const Indices chunk(sizes.begin(), sizes.end());
    Index across = 1;
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
      across = claimed_size({across, shape[axis] / chunk[axis] + 1});
    across = std::min(across, Index{1} << 20) + 1;
    cache_bytes =
        std::min(claimed_size({across, element_count(chunk), element_bytes}), max_cache_bytes);
    const Handle access(checked(H5Pcreate(H5P_DATASET_ACCESS)));
    checked(H5Pset_chunk_cache(*access, 4 * across + 1, cache_bytes, 1.0));
    dataset_ = Handle();  // An open dataset would keep its old cache.
    dataset_ = Handle(checked(H5Dopen2(*file_, name_.c_str(), *access)));
  }

  std::filesystem::path path_;
  std::string name_;
  Handle file_;
  Handle dataset_;
  Handle type_;
  std::optional<Decoder> half_;
};

}  // namespace

std::unique_ptr<StoredArray> open_hdf5(const ArraySource& source) {
  return std::make_unique<Hdf5Array>(source);
}

}  // namespace gyrus::io
