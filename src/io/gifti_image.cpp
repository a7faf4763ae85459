#include "gifti_image.hpp"

// Before gifticlib's header, which has no C linkage of its own.
#include <expat.h>
#include <nifti1_io.h>
#include <zlib.h>
extern "C" {
#include <gifti/gifti_io.h>
}

#include <cstring>
#include <utility>

#include "bytes.hpp"
#include "cell.hpp"
#include "elements.hpp"
#include "file.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using Image = std::unique_ptr<gifti_image, decltype(&gifti_free_image)>;

constexpr const char* structure_key = "AnatomicalStructurePrimary";

/// gifticlib reports faults, even those that leave values unread, only by printing them.
class Complaints {
 public:
  Complaints() : real_(std::exchange(stderr, fmemopen(text_.data(), text_.size() - 1, "w"))) {}
  Complaints(const Complaints&) = delete;
  Complaints& operator=(const Complaints&) = delete;
  ~Complaints() { std::fclose(std::exchange(stderr, real_)); }

  /// The first that is about the values; with `any`, the first of all. Else empty.
  std::string first(bool any) {
    std::fflush(stderr);
    for (std::string_view rest = text_.data(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
      const bool serious = has("uncompress") || has("b64") || has("DB64") || has("A2D") ||
                           has("decode_ascii") || has("DAs, expected");
      if (line.starts_with("** ") && (serious || (any && !has("coordsys"))))
        return excerpt(line.substr(3), 200);
    }
    return {};
  }

 private:
  std::vector<char> text_ = std::vector<char>(1 << 22);
  std::FILE* real_;
};

/// Older nibabel wrote the names of gifticlib's constants in place of the standard's words.
void expect_spelling(bool as_constants) {
  using Words = std::array<const char*, 5>;
  const Words words =
      as_constants
          ? Words{"GIFTI_ENCODING_ASCII", "GIFTI_ENCODING_B64BIN", "GIFTI_ENCODING_B64GZ",
                  "GIFTI_ENDIAN_BIG", "GIFTI_ENDIAN_LITTLE"}
          : Words{"ASCII", "Base64Binary", "GZipBase64Binary", "BigEndian", "LittleEndian"};
  for (int i = 0; i < 5; ++i)
    (i < 3 ? gifti_encoding_list[i + 1] : gifti_endian_list[i - 2]) = const_cast<char*>(words[i]);
}

Image parse(const path& file, bool with_values, bool as_constants) {
  Complaints complaints;
  gifti_set_verb(1);
  expect_spelling(as_constants);
  Image image(gifti_read_image(file.c_str(), static_cast<int>(with_values)), gifti_free_image);
  expect_spelling(false);
  const std::string cause = complaints.first(!image);
  if (!image || !cause.empty()) refuse_file(file, "is cut off, or is not valid GIFTI: {}", cause);
  if (image->numDA < 1) refuse_file(file, "holds no arrays");
  return image;
}

Decoder decoder_of(const giiDataArray& array, const path& file) {
  if (const auto decoder = nifti_decoder(array.datatype, false)) return *decoder;
  refuse_file(file, "holds an array that is not of real numbers");
}

GiftiImage::Array describe(const giiDataArray& array, const path& file) {
  using Kind = GiftiImage::Kind;
  if (array.encoding == GIFTI_ENCODING_EXTBIN)
    refuse_file(file, "keeps its values in another file; save it with them inside");
  if (array.encoding == GIFTI_ENCODING_UNDEF ||
      (array.encoding != GIFTI_ENCODING_ASCII && array.endian == GIFTI_ENDIAN_UNDEF))
    refuse_file(file, "holds an array with no known Encoding or Endian");
  const Index columns = array.num_dim == 2 ? array.dims[1] : 1;
  if (array.num_dim < 1 || array.num_dim > 2 || array.dims[0] < 1 || columns < 1)
    refuse_file(file, "holds an array that is neither a vector nor a matrix");
  const Kind kind = array.intent == NIFTI_INTENT_POINTSET     ? Kind::points
                    : array.intent == NIFTI_INTENT_TRIANGLE   ? Kind::triangles
                    : array.intent == NIFTI_INTENT_NODE_INDEX ? Kind::vertex_numbers
                                                              : Kind::values;
  return {kind, array.dims[0], columns};
}

Index fewest_letters(const giiDataArray& array, Index values, Index bytes) {
  if (array.encoding == GIFTI_ENCODING_ASCII) return 2 * values - 1;
  return array.encoding == GIFTI_ENCODING_B64GZ ? bytes / max_deflate_ratio : bytes / 3 * 4;
}

}  // namespace

struct GiftiImage::Parsed {
  Image image;
};

GiftiImage::GiftiImage(path file) : file_(std::move(file)) {
  const InputFile on_disk(file_);
  Image image = parse(file_, false, false);
  old_spelling_ = image->darray[0]->encoding == GIFTI_ENCODING_UNDEF;
  if (old_spelling_) image = parse(file_, false, true);
  Index letters = 0;
  for (const giiDataArray* array : std::span(image->darray, image->numDA)) {
    const Array& sizes = arrays_.emplace_back(describe(*array, file_));
    const Index values = claimed_size({sizes.rows, sizes.columns});
    const Index bytes = claimed_size({values, decoder_of(*array, file_).bytes});
    on_disk.require_size(letters += fewest_letters(*array, values, bytes));
    bytes_ += bytes;
  }
  for (const nvpairs* notes : {&image->darray[0]->meta, &image->meta}) {
    if (const char* name = gifti_get_meta_value(notes, structure_key)) structure_ = excerpt(name);
  }
  if (structure_ == "Invalid") structure_.clear();
}

void GiftiImage::read_column(Index array, Index column, Range rows, std::span<double> out) {
  if (!decoded_) decoded_ = std::make_shared<Parsed>(Parsed{parse(file_, true, old_spelling_)});
  const Array& sizes = arrays_[array];
  const giiDataArray* stored =
      array < decoded_->image->numDA ? decoded_->image->darray[array] : nullptr;
  if (stored == nullptr || stored->data == nullptr || stored->nvals != sizes.rows * sizes.columns)
    refuse_file(file_, "has no values in array {}", array + 1);
  const Decoder decoder = decoder_of(*stored, file_);
  const auto* values = static_cast<const std::byte*>(stored->data);
  if (sizes.columns == 1 || stored->ind_ord == GIFTI_IND_ORD_COL_MAJOR)
    return decoder.convert(values + (column * sizes.rows + rows.begin) * decoder.bytes, out);
  for (Index i = 0; i < rows.size(); ++i) {
    decoder.convert(values + ((rows.begin + i) * sizes.columns + column) * decoder.bytes,
                    out.subspan(i, 1));
  }
}

void write_gifti_maps(const path& file, const std::string& structure,
                      const std::vector<std::span<const float>>& maps) {
  const std::array<int, GIFTI_DARRAY_DIM_LEN> sizes{static_cast<int>(maps.front().size())};
  const Image image(gifti_create_image(static_cast<int>(maps.size()), NIFTI_INTENT_NONE,
                                       NIFTI_TYPE_FLOAT32, 1, sizes.data(), 1),
                    gifti_free_image);
  ensure(image != nullptr, "a GIFTI image can be made");
  if (!structure.empty()) gifti_add_to_meta(&image->meta, structure_key, structure.c_str(), 1);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    image->darray[i]->encoding = GIFTI_ENCODING_B64BIN;
    std::memcpy(image->darray[i]->data, maps[i].data(), maps[i].size_bytes());
  }
  // gifticlib checks none of its writes.
  const Complaints quiet;
  errno = 0;
  const bool opened = gifti_write_image(image.get(), file.c_str(), 1) == 0;
  if (!opened || errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EFBIG)
    fail("{}: cannot be written: {}", file.string(), std::strerror(errno));
}

}  // namespace gyrus::io
