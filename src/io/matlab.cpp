#include <matio.h>

#include <bit>

#include "file.hpp"
#include "formats.hpp"
#include "matlab_sizes.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

constexpr Index max_depth = 16;
constexpr Index level_5_header_bytes = 128;

/// The first thing that matio has complained of.
std::string& complaint() {
  thread_local std::string text;
  return text;
}

void listen_to_matio() {
  complaint().clear();
  // NOLINTNEXTLINE(readability-non-const-parameter): matio's signature
  Mat_LogInitFunc("gyrus", [](int level, char* message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL && complaint().empty()) complaint() = message;
  });
}

std::optional<Decoder> decoder_of(const matvar_t& variable) {
  const matio_classes type = variable.class_type;
  if (variable.isComplex != 0 || type < MAT_C_DOUBLE || type > MAT_C_UINT64) return std::nullopt;
  // After the two floats, signed and unsigned classes take turns.
  const NumberKind kind = type <= MAT_C_SINGLE           ? NumberKind::floating
                          : (type - MAT_C_INT8) % 2 == 0 ? NumberKind::signed_integer
                                                         : NumberKind::unsigned_integer;
  return find_decoder(kind, static_cast<Index>(Mat_SizeOfClass(type)), false);
}

Indices shape_of(const matvar_t& variable) {
  Indices shape;
  for (int axis = 0; axis < variable.rank && variable.dims != nullptr; ++axis)
    shape.push_back(static_cast<Index>(std::min<std::size_t>(variable.dims[axis], INT32_MAX)));
  return shape;
}

/// The arrays of real numbers in some variables, named as MATLAB would index them.
struct Contents {
  void add(matvar_t* variable, const std::string& name, Index depth) {
    if (variable == nullptr || depth > max_depth) return;
    const Indices shape = shape_of(*variable);
    if (decoder_of(*variable)) {
      entries.push_back({name, shape});
      arrays.push_back(variable);
    }
    if (variable->data == nullptr) return;
    const Index count = element_count(shape);
    for (Index i = 0; variable->class_type == MAT_C_CELL && i < count; ++i) {
      add(Mat_VarGetCell(variable, static_cast<int>(i)), fmt::format("{}{{{}}}", name, i + 1),
          depth + 1);
    }
    if (variable->class_type != MAT_C_STRUCT) return;
    const Index fields = Mat_VarGetNumberOfFields(variable);
    char* const* names = Mat_VarGetStructFieldnames(variable);
    if (names == nullptr || std::count(names, names + fields, nullptr) > 0) return;
    for (Index i = 0; i < claimed_size({count, fields}); ++i) {
      const std::string element = count == 1 ? name : fmt::format("{}({})", name, i / fields + 1);
      add(Mat_VarGetStructFieldByIndex(variable, i % fields, i / fields),
          element + "." + names[i % fields], depth + 1);
    }
  }

  std::vector<ArrayEntry> entries;
  std::vector<matvar_t*> arrays;
};

class MatlabArray : public LinearArray {
 public:
  explicit MatlabArray(const ArraySource& source) : path_(source.file) {
    listen_to_matio();
    file_.reset(Mat_Open(path_.c_str(), MAT_ACC_RDONLY));
    check(file_ != nullptr);
    choose(source);
    first_fastest = true;
    sequential = array_->compression != MAT_COMPRESSION_NONE;
    const Index count = element_count(shape);
    if (count > INT32_MAX) refuse_file(path_, "has {} values; save it with -v7.3", count);
    if (sequential) cache_bytes = count * decoder_.bytes;
  }

 private:
  void choose(const ArraySource& source) {
    const std::string wanted = source.dataset.substr(0, source.dataset.find_first_of(".({"));
    Contents contents;
    while (matvar_t* variable = Mat_VarReadNextInfo(file_.get())) {
      variables_.emplace_back(variable, Mat_VarFree);
      // Objects keep their data in a variable without a name.
      if (variable->name == nullptr || *variable->name == '\0') continue;
      contents.add(variable, variable->name, 0);
      if (variable->name == wanted) break;
    }
    check(!contents.entries.empty() || complaint().empty());
    array_ = contents.arrays[choose_array(source, contents.entries)];
    shape = shape_of(*array_);
    decoder_ = decoder_of(*array_).value_or(decoder_);
  }

  /// Not Mat_VarReadData, which gives other values than those asked for in fields and beyond two
  /// dimensions.
  void read_elements(Index first, std::span<double> out) override {
    if (sequential) {
      if (array_->data == nullptr)
        check(Mat_VarReadDataAll(file_.get(), array_) == 0 && array_->data != nullptr);
      return decoder_.convert(static_cast<const std::byte*>(array_->data) + first * decoder_.bytes,
                              out);
    }
    stored_.resize(out.size() * decoder_.bytes);
    check(Mat_VarReadDataLinear(file_.get(), array_, stored_.data(), static_cast<int>(first), 1,
                                static_cast<int>(out.size())) == 0);
    decoder_.convert(stored_.data(), out);
  }

  void check(bool succeeded) const {
    if (!succeeded)
      refuse_file(path_, "is cut off or damaged: {}",
                  complaint().substr(0, complaint().find('\n')));
  }

  path path_;
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_{nullptr, Mat_Close};
  std::vector<Variable> variables_;
  matvar_t* array_ = nullptr;  ///< one of those, or a part of one
  Decoder decoder_;
  std::vector<std::byte> stored_;
};

}  // namespace

std::unique_ptr<StoredArray> open_matlab(const ArraySource& source) {
  const std::string version = InputFile(source.file).read_text(level_5_header_bytes - 4, 4);
  using namespace std::string_view_literals;
  if (version == "\0\2IM"sv || version == "\2\0MI"sv) return open_matlab_hdf5(source);
  if (version != "\0\1IM"sv && version != "\1\0MI"sv)
    refuse_file(source.file, "is cut off, or is not a MATLAB file of level 5 or 7.3");
  check_matlab_sizes(source.file,
                     version.ends_with("IM") != (std::endian::native == std::endian::little));
  return std::make_unique<MatlabArray>(source);
}

}  // namespace gyrus::io
