#include "gifti_image.hpp"

#include <expat.h>
#include <zlib.h>

#include <bit>
#include <charconv>
#include <map>
#include <utility>

#include "bytes.hpp"
#include "cell.hpp"
#include "file.hpp"
#include "gyrus/io/lines.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using Array = GiftiImage::Array;
using Encoding = GiftiImage::Encoding;
using Attributes = std::map<std::string_view, std::string_view>;

constexpr Index max_depth = 32;
constexpr Index max_array_bytes = Index{1} << 31;

/// 0 unless it is a count.
Index count_in(std::string_view text) {
  Index count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return std::max<Index>(count, 0);
}

/// Older nibabel wrote the names of gifticlib's constants in place of the standard's words.
Encoding encoding_of(std::string_view name, const path& file) {
  if (name.ends_with("ASCII")) return Encoding::ascii;
  if (name == "Base64Binary" || name.ends_with("B64BIN")) return Encoding::base64;
  if (name == "GZipBase64Binary" || name.ends_with("B64GZ")) return Encoding::compressed;
  refuse_file(file, "has the encoding '{}'; save it with its values inside", excerpt(name));
}

Decoder decoder_of(Attributes& given, Encoding encoding, const path& file) {
  const bool big = given["Endian"] == "BigEndian" || given["Endian"].ends_with("_BIG");
  const bool little = given["Endian"] == "LittleEndian" || given["Endian"].ends_with("_LITTLE");
  const bool is_text = encoding == Encoding::ascii;
  if (!is_text && !big && !little) refuse_file(file, "holds an array with no known Endian");
  const bool swapped = !is_text && big != (std::endian::native == std::endian::big);
  const std::string_view type = is_text ? "NIFTI_TYPE_FLOAT64" : given["DataType"];
  for (const auto& [prefix, kind] :
       {std::pair<std::string_view, NumberKind>{"NIFTI_TYPE_FLOAT", NumberKind::floating},
        {"NIFTI_TYPE_INT", NumberKind::signed_integer},
        {"NIFTI_TYPE_UINT", NumberKind::unsigned_integer}}) {
    if (!type.starts_with(prefix)) continue;
    if (const auto found = find_decoder(kind, count_in(type.substr(prefix.size())) / 8, swapped))
      return *found;
  }
  refuse_file(file, "holds the type '{}', not real numbers", excerpt(type));
}

Array describe(Attributes given, const path& file) {
  using Kind = GiftiImage::Kind;
  const Index rank = count_in(given["Dimensionality"]);
  const std::string_view intent = given["Intent"];
  const Encoding encoding = encoding_of(given["Encoding"], file);
  Array array{.kind = intent.ends_with("_POINTSET")     ? Kind::points
                      : intent.ends_with("_TRIANGLE")   ? Kind::triangles
                      : intent.ends_with("_NODE_INDEX") ? Kind::vertex_numbers
                                                        : Kind::values,
              .rows = count_in(given["Dim0"]),
              .columns = rank == 2 ? count_in(given["Dim1"]) : 1,
              .by_column = given["ArrayIndexingOrder"] == "ColumnMajorOrder",
              .encoding = encoding,
              .decoder = decoder_of(given, encoding, file)};
  if (rank < 1 || rank > 2 || array.bytes() == 0)
    refuse_file(file, "holds an array that is neither a vector nor a matrix");
  return array;
}

Index fewest_letters(const Array& array) {
  if (array.encoding == Encoding::ascii) return array.bytes() / 4 - 1;
  return array.bytes() / (array.encoding == Encoding::compressed ? max_deflate_ratio : 1);
}

/// These three give fewer bytes, or none, for damaged text.
std::string from_base64(std::string_view text) {
  static constexpr auto digits = [] {
    constexpr std::string_view letters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::uint8_t, 256> table{};
    table.fill(64);
    for (std::uint8_t i = 0; i < 64; ++i) table[static_cast<unsigned char>(letters[i])] = i;
    return table;
  }();
  std::string bytes;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const unsigned char letter : text) {
    if (digits[letter] == 64) continue;
    bits = bits << 6U | digits[letter];
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::string inflated(std::string packed, Index size) {
  std::string bytes(size, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_out = static_cast<uInt>(size)};
  // With the header of zlib or of gzip.
  ensure(inflateInit2(&stream, MAX_WBITS + 32) == Z_OK, "zlib starts");
  bytes.resize(inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0);
  inflateEnd(&stream);
  return bytes;
}

std::string from_ascii(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  std::string bytes;
  for (const std::string_view word : split_at_blanks(text)) {
    const std::optional<double> value = cell_value(word);
    if (!value) return {};
    bytes.append(reinterpret_cast<const char*>(&*value), sizeof(double));
  }
  return bytes;
}

}  // namespace

/// One pass over the XML, which lists the arrays anew.
class GiftiImage::Parser {
 public:
  Parser(GiftiImage& image, bool decodes) : image_(image), decodes_(decodes) {
    const InputFile file(image.file_);
    image.arrays_.clear();
    XML_SetUserData(xml_.get(), this);
    XML_SetElementHandler(xml_.get(), relay<&Parser::open>, relay<&Parser::close>);
    XML_SetCharacterDataHandler(xml_.get(), relay<&Parser::add_text>);
    for (const Range piece : split_by_length({0, file.size()}, 1 << 20)) {
      const std::string text = file.read_text(piece.begin, piece.size());
      const auto status = XML_Parse(xml_.get(), text.data(), static_cast<int>(text.size()),
                                    static_cast<int>(piece.end == file.size()));
      if (fault_) std::rethrow_exception(fault_);
      if (status == XML_STATUS_OK) continue;
      refuse_file(image.file_, "is cut off, or is not valid GIFTI: {} at line {}",
                  XML_ErrorString(XML_GetErrorCode(xml_.get())),
                  XML_GetCurrentLineNumber(xml_.get()));
    }
    if (image.arrays_.empty()) refuse_file(image.file_, "holds no GIFTI arrays");
  }

 private:
  /// No exception may pass through expat.
  template <auto Step, class... Arguments>
  static void relay(void* self, Arguments... arguments) {
    auto& parser = *static_cast<Parser*>(self);
    try {
      if (!parser.fault_) (parser.*Step)(arguments...);
    } catch (...) {
      parser.fault_ = std::current_exception();
    }
  }

  void open(const char* element, const char** pairs) {
    if (++depth_ > max_depth)
      refuse_file(image_.file_, "nests its XML deeper than the limit of {}", max_depth);
    in_data_ = element == std::string_view("Data");
    text_.clear();
    letters_ = 0;
    if (depth_ != 2 || element != std::string_view("DataArray")) return;
    Attributes given;
    for (; *pairs != nullptr; pairs += 2) given[pairs[0]] = pairs[1];
    pending_ = describe(std::move(given), image_.file_);
  }

  void add_text(const char* text, int length) {
    letters_ += length;
    if (!in_data_ || decodes_) text_.append(text, length);
  }

  void close(const char* name) {
    const std::string_view element = name;
    if (element == "Name") key_ = excerpt(trimmed(text_));
    if (element == "Value" && key_ == "AnatomicalStructurePrimary" && text_ != "Invalid")
      image_.structure_ = excerpt(trimmed(text_));
    if (element == "Data" && pending_) add_array(*std::exchange(pending_, std::nullopt));
    if (--depth_ == 1 && pending_) refuse_file(image_.file_, "holds an array with no Data");
  }

  void add_array(Array array) {
    const std::size_t number = image_.arrays_.size() + 1;
    if (letters_ < fewest_letters(array)) {
      refuse_file(image_.file_, "is cut off: array {} has too little data for {} x {} values",
                  number, array.rows, array.columns);
    }
    if (array.bytes() > max_array_bytes)
      refuse_file(image_.file_, "array {} passes the limit of {} bytes", number, max_array_bytes);
    if (decodes_) {
      array.values = array.encoding == Encoding::ascii ? from_ascii(text_) : from_base64(text_);
      if (array.encoding == Encoding::compressed)
        array.values = inflated(std::move(array.values), array.bytes());
      if (std::ssize(array.values) != array.bytes()) {
        refuse_file(image_.file_, "is damaged: array {} does not hold its {} x {} values", number,
                    array.rows, array.columns);
      }
      array.values.shrink_to_fit();
    }
    image_.arrays_.push_back(std::move(array));
  }

  GiftiImage& image_;
  bool decodes_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> xml_{XML_ParserCreate(nullptr),
                                                                    XML_ParserFree};
  std::exception_ptr fault_;
  Index depth_ = 0;
  std::optional<Array> pending_;  ///< until its data have been seen
  bool in_data_ = false;
  std::string text_;
  Index letters_ = 0;
  std::string key_;  ///< of the latest entry of metadata
};

Index Array::bytes() const {
  return claimed_size({rows, columns, decoder.bytes});
}

GiftiImage::GiftiImage(path file) : file_(std::move(file)) {
  const Parser listing(*this, false);
}

Index GiftiImage::bytes() const {
  Index total = 0;
  for (const Array& array : arrays_) total += array.bytes();
  return total;
}

void GiftiImage::read_column(Index array, Index column, Range rows, std::span<double> out) {
  if (!decoded_) {
    GiftiImage whole = *this;
    const Parser decoding(whole, true);
    if (whole.bytes() != bytes() || whole.arrays_.size() != arrays_.size())
      refuse_file(file_, "changed while it was being read");
    std::ranges::move(whole.arrays_, arrays_.begin());
    decoded_ = true;
  }
  const Array& stored = arrays_[array];
  const auto* values = reinterpret_cast<const std::byte*>(stored.values.data());
  const Decoder& decoder = stored.decoder;
  if (stored.columns == 1 || stored.by_column)
    return decoder.convert(values + (column * stored.rows + rows.begin) * decoder.bytes, out);
  for (Index i = 0; i < rows.size(); ++i) {
    decoder.convert(values + ((rows.begin + i) * stored.columns + column) * decoder.bytes,
                    out.subspan(i, 1));
  }
}

}  // namespace gyrus::io
