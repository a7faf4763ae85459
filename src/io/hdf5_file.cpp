#include <fmt/format.h>

#include "elements.hpp"
#include "file.hpp"
#include "formats.hpp"
#include "hdf5_handle.hpp"

namespace gyrus::io {
namespace {

constexpr std::size_t max_listed = 20;
constexpr Index max_cache_bytes = Index{1} << 30;

/// Enumerations count because h5py stores booleans as one.
bool holds_numbers(const Handle& dataset) {
  const H5T_class_t kind = H5Tget_class(*Handle(H5Dget_type(*dataset)));
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

bool is_vector_or_matrix(const Indices& shape) {
  return shape.size() == 1 || shape.size() == 2;
}

std::vector<std::string> list_matrices(const Handle& file) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* found) -> herr_t {
    if (link->type == H5L_TYPE_HARD)
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  H5Lvisit(*file, H5_INDEX_NAME, H5_ITER_INC, collect, &names);
  std::erase_if(names, [&](const std::string& name) {
    const Handle dataset(H5Dopen2(*file, name.c_str(), H5P_DEFAULT));
    return !dataset || !holds_numbers(dataset) || !is_vector_or_matrix(shape_of(dataset));
  });
  return names;
}

std::string describe(const std::vector<std::string>& names) {
  if (names.empty()) return "it holds no 1-D or 2-D dataset of real numbers";
  const auto shown = std::span(names).first(std::min(names.size(), max_listed));
  return fmt::format("it holds {}{}", fmt::join(shown, ", "),
                     shown.size() < names.size() ? " and more" : "");
}

/// HDF5 converts a float type that the machine lacks bit by bit, which is very slow.
std::optional<Decoder> half_decoder(const Handle& type) {
  if (H5Tget_class(*type) != H5T_FLOAT || H5Tget_size(*type) != 2 || H5Tget_ebias(*type) != 15) {
    return std::nullopt;
  }
  return find_decoder(NumberKind::floating, 2,
                      H5Tget_order(*type) != H5Tget_order(H5T_NATIVE_FLOAT));
}

class Hdf5File : public ArrayFile {
 public:
  explicit Hdf5File(const ArraySource& source) : path_(source.file), name_(source.dataset) {
    const InputFile on_disk(path_);
    file_ = open_read_only(path_);
    if (!file_) {
      const std::string cause = hdf5_cause();
      refuse_file(path_, "is {}: {}", cause.starts_with("truncated") ? "cut off" : "not valid HDF5",
                  cause);
    }
    open_dataset();
    type_ = Handle(H5Dget_type(*dataset_));
    half_ = half_decoder(type_);
    inspect_storage(on_disk);
  }

  [[nodiscard]] Index rows() const override { return shape_[0]; }
  [[nodiscard]] Index columns() const override { return shape_.size() == 2 ? shape_[1] : 1; }
  [[nodiscard]] Index cache_bytes() const override { return cache_bytes_; }
  [[nodiscard]] bool sequential() const override { return compressed_; }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    std::vector<Range> region{rows, columns};
    region.resize(shape_.size());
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
  void open_dataset() {
    if (name_.empty()) {
      const std::vector<std::string> names = list_matrices(file_);
      if (names.empty()) refuse_file(path_, "{}", describe(names));
      if (names.size() > 1) refuse_file(path_, "set `dataset` to choose: {}", describe(names));
      name_ = names.front();
    }
    dataset_ = Handle(H5Dopen2(*file_, name_.c_str(), H5P_DEFAULT));
    if (!dataset_) {
      refuse_file(path_, "has no dataset '{}'; {}", name_, describe(list_matrices(file_)));
    }
    if (!holds_numbers(dataset_)) {
      refuse_file(path_, "the dataset '{}' does not hold real numbers", name_);
    }
    shape_ = shape_of(dataset_);
    if (!is_vector_or_matrix(shape_) || rows() < 0 || columns() < 0) {
      refuse_file(path_, "the dataset '{}' has {} dimensions ({}); it must be a matrix", name_,
                  shape_.size(), fmt::join(shape_, " x "));
    }
  }

  void inspect_storage(const InputFile& on_disk) {
    const Handle creation(H5Dget_create_plist(*dataset_));
    const H5D_layout_t layout = H5Pget_layout(*creation);
    const auto element_bytes = static_cast<Index>(H5Tget_size(*type_));
    const Index bytes = claimed_size({rows(), columns(), element_bytes});
    const bool stored_here = layout != H5D_VIRTUAL && H5Pget_external_count(*creation) == 0;
    if (stored_here && bytes > 0 && H5Dget_storage_size(*dataset_) == 0) {
      refuse_file(path_, "the dataset '{}' was created but never written", name_);
    }
    if (stored_here && layout == H5D_CONTIGUOUS) on_disk.require_size(bytes);
    compressed_ = H5Pget_nfilters(*creation) > 0;
    if (!compressed_) return;

    // With one row of chunks in the cache, ascending reads decompress each chunk once.
    std::array<hsize_t, 2> chunk{1, 1};
    H5Pget_chunk(*creation, shape_.size(), chunk.data());
    const auto chunk_rows = static_cast<Index>(chunk[0]);
    const auto chunk_columns = static_cast<Index>(chunk[1]);
    const Index across = std::min(columns() / chunk_columns + 2, Index{1} << 20);
    cache_bytes_ =
        std::min(claimed_size({across, chunk_rows, chunk_columns, element_bytes}), max_cache_bytes);
    const Handle access(checked(H5Pcreate(H5P_DATASET_ACCESS)));
    checked(H5Pset_chunk_cache(*access, 4 * across + 1, cache_bytes_, 1.0));
    dataset_ = Handle();  // An open dataset would keep its old cache.
    dataset_ = Handle(checked(H5Dopen2(*file_, name_.c_str(), *access)));
  }

  std::filesystem::path path_;
  std::string name_;
  Handle file_;
  Handle dataset_;
  Handle type_;
  std::optional<Decoder> half_;
  Indices shape_;
  bool compressed_ = false;
  Index cache_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ArrayFile> open_hdf5(const ArraySource& source) {
  return std::make_unique<Hdf5File>(source);
}

}  // namespace gyrus::io
