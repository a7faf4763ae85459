// MATLAB's format 7.3 is HDF5 with the axes reversed. It is read as that because matio takes no
// class from the files that Python writes.
#include "file.hpp"
#include "formats.hpp"
#include "hdf5_handle.hpp"

namespace gyrus::io {
namespace {

constexpr Index max_depth = 16;
constexpr Index max_objects = 1'000'000;

std::string class_of(const Handle& object) {
  const Handle attribute(H5Aopen(*object, "MATLAB_class", H5P_DEFAULT));
  const Handle type(H5Aget_type(*attribute));
  if (!type || H5Tis_variable_str(*type) != 0 || H5Aget_storage_size(*attribute) > 100) return {};
  std::array<char, 101> text{};
  H5Aread(*attribute, *type, text.data());
  return text.data();
}

/// The arrays of real numbers in a file, named as MATLAB would index them.
class Contents {
 public:
  explicit Contents(const ArraySource& source)
      : path_(source.file), file_(open_for_input(source.file)) {
    const std::string wanted = source.dataset.substr(0, source.dataset.find_first_of(".({"));
    const bool known = H5Lexists(*file_, wanted.c_str(), H5P_DEFAULT) > 0;
    for (const std::string& name : known ? std::vector{wanted} : members_of(file_)) {
      if (!name.starts_with('#')) add(Handle(H5Oopen(*file_, name.c_str(), H5P_DEFAULT)), name, 0);
    }
  }

  [[nodiscard]] const std::vector<ArrayEntry>& entries() const { return entries_; }

  [[nodiscard]] std::string dataset_of(Index entry) const {
    std::array<char, 4096> name{};
    H5Rget_name(*file_, H5R_OBJECT, &references_[entry], name.data(), name.size());
    return name.data();
  }

 private:
  static std::vector<std::string> members_of(const Handle& group) {
    std::vector<std::string> names;
    H5Literate(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_hard_link, &names);
    return names;
  }

  void count(Index more) {
    objects_ += more;
    if (objects_ > max_objects)
      refuse_file(path_, "holds more than {} variables, fields and cells, the limit", max_objects);
  }

  void add(const Handle& object, const std::string& name, Index depth) {
    if (!object || depth > max_depth) return;
    count(1);
    const std::string kind = class_of(object);
    if (H5Iget_type(*object) == H5I_GROUP) {
      for (const std::string& field :
           kind == "struct" ? members_of(object) : std::vector<std::string>())
        add(Handle(H5Oopen(*object, field.c_str(), H5P_DEFAULT)), fmt::format("{}.{}", name, field),
            depth + 1);
      return;
    }
    const H5T_class_t stored = H5Tget_class(*Handle(H5Dget_type(*object)));
    if (stored == H5T_REFERENCE) return add_elements(object, name, kind == "cell", depth);
    const bool is_real = kind == "double" || kind == "single" || kind == "logical" ||
                         kind.starts_with("int") || kind.starts_with("uint");
    if (!is_real || (stored != H5T_INTEGER && stored != H5T_FLOAT)) return;
    const Indices shape = shape_of(object);
    // An empty array holds its own shape.
    const bool is_empty = H5Aexists(*object, "MATLAB_empty") > 0;
    entries_.push_back({name, is_empty ? Indices{0, 0} : Indices(shape.rbegin(), shape.rend())});
    H5Rcreate(&references_.emplace_back(), *object, ".", H5R_OBJECT, -1);
  }

  /// Of a cell array, or of one field of an array of structs.
  void add_elements(const Handle& list, const std::string& name, bool is_cell, Index depth) {
    const Index size = element_count(shape_of(list));
    count(size < 0 ? max_objects : size);
    std::vector<hobj_ref_t> elements(size);
    if (H5Dread(*list, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements.data()) < 0) return;
    const std::size_t field = std::min(name.rfind('.'), name.size());
    for (Index i = 0; i < size; ++i) {
      add(Handle(H5Rdereference2(*file_, H5P_DEFAULT, H5R_OBJECT, &elements[i])),
          is_cell ? fmt::format("{}{{{}}}", name, i + 1)
                  : fmt::format("{}({}){}", name.substr(0, field), i + 1, name.substr(field)),
          depth + 1);
    }
  }

  std::filesystem::path path_;
  Handle file_;
  std::vector<ArrayEntry> entries_;
  std::vector<hobj_ref_t> references_;
  Index objects_ = 0;
};

class ReversedArray : public StoredArray {
 public:
  explicit ReversedArray(std::unique_ptr<StoredArray> stored) : stored_(std::move(stored)) {
    shape.assign(stored_->shape.rbegin(), stored_->shape.rend());
    first_fastest = true;
    // MATLAB's chunks hold a few columns, which is how a matrix is read anyway.
    sequential = stored_->sequential && shape.size() > 2;
    cache_bytes = stored_->cache_bytes;
  }

  void read(Range slices, Range part, std::span<double> out) override {
    stored_->read(slices, part, out);
  }

 private:
  std::unique_ptr<StoredArray> stored_;
};

}  // namespace

std::unique_ptr<StoredArray> open_matlab_hdf5(const ArraySource& source) {
  const Contents contents(source);
  const Index chosen = choose_array(source, contents.entries());
  if (element_count(contents.entries()[chosen].shape) == 0)
    refuse_file(source.file, "holds no values in {}", contents.entries()[chosen].name);
  return std::make_unique<ReversedArray>(open_hdf5({source.file, contents.dataset_of(chosen)}));
}

}  // namespace gyrus::io
