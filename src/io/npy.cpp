#include "gyrus/io/npy.hpp"

#include <bit>
#include <charconv>

#include "elements.hpp"
#include "file.hpp"
#include "formats.hpp"

namespace gyrus::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr Index max_header_bytes = 1 << 20;
constexpr std::size_t max_rank = 64;
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The Python dictionary that follows the magic string, and where the data begin.
class Header {
 public:
  Header(Bytes& file, std::filesystem::path path) : path_(std::move(path)) {
    const auto text_at = [&](Index offset, Index length) {
      file.require_size(offset + length);
      std::string text(length, '\0');
      file.read(offset, std::as_writable_bytes(std::span(text)));
      return text;
    };
    if (text_at(0, magic.size()) != magic) refuse_file(path_, "is not an NPY file: use numpy.save");
    const std::string start = text_at(0, 12);
    const int version = static_cast<unsigned char>(start[6]);
    if (version < 1 || version > 3) refuse_file(path_, "has the unknown NPY version {}", version);
    const Index text_offset = version == 1 ? 10 : 12;
    Index length = 0;
    for (Index i = text_offset - 1; i >= 8; --i) {
      length = length * 256 + static_cast<unsigned char>(start[i]);
    }
    data_offset_ = text_offset + length;
    file.require_size(data_offset_);
    if (length > max_header_bytes) {
      refuse_file(path_, "has a header of {} bytes; the limit is {}", length, max_header_bytes);
    }
    text_ = text_at(text_offset, length);
    std::replace(text_.begin(), text_.end(), '"', '\'');
    std::erase(text_, ' ');
  }

  [[nodiscard]] Index data_offset() const { return data_offset_; }

  [[nodiscard]] bool fortran_order() const {
    const std::string_view value = after("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) damaged("fortran_order");
    return value.starts_with("True");
  }

  [[nodiscard]] Indices shape() const {
    std::string_view rest = after("shape");
    if (!skip(rest, '(')) damaged("shape");
    Indices shape;
    while (!skip(rest, ')')) {
      shape.push_back(take_count(rest));
      if (shape.back() < 0 || shape.size() > max_rank) damaged("shape");
      skip(rest, 'L');  // Python 2 marked long integers.
      skip(rest, ',');
    }
    return shape;
  }

  [[nodiscard]] Decoder decoder() const {
    std::string_view type = after("descr");
    if (type.starts_with('[')) refuse_file(path_, "holds a structured array; save a plain matrix");
    if (!skip(type, '\'') || type.size() < 3) damaged("descr");
    const char order = type[0];
    const char kind = type[1];
    type.remove_prefix(2);
    const Index bytes = take_count(type);
    const bool swapped = (order == '<' || order == '>') && order != native_order;

    std::optional<Decoder> found;
    if (kind == 'f') found = find_decoder(NumberKind::floating, bytes, swapped);
    if (kind == 'i') found = find_decoder(NumberKind::signed_integer, bytes, swapped);
    if (kind == 'u' || kind == 'b')
      found = find_decoder(NumberKind::unsigned_integer, bytes, swapped);
    if (found) return *found;
    if (kind == 'c') refuse_file(path_, "holds complex numbers; save real ones");
    if (kind == 'O') refuse_file(path_, "holds Python objects; save it with .astype(float)");
    if (kind == 'U' || kind == 'S') refuse_file(path_, "holds text; save it with .astype(float)");
    refuse_file(path_, "holds the type {}{}, which is not a known real number type", kind, bytes);
  }

 private:
  static bool skip(std::string_view& text, char expected) {
    const bool found = text.starts_with(expected);
    if (found) text.remove_prefix(1);
    return found;
  }

  /// Negative if `text` does not begin with a count.
  static Index take_count(std::string_view& text) {
    Index count = -1;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), count);
    text.remove_prefix(result.ptr - text.data());
    return count;
  }

  [[nodiscard]] std::string_view after(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const std::size_t position = text_.find(label);
    if (position == std::string::npos) damaged(key);
    return std::string_view(text_).substr(position + label.size());
  }

  [[noreturn]] void damaged(std::string_view key) const {
    refuse_file(path_, "has a damaged header: no valid '{}'", key);
  }

  std::filesystem::path path_;
  std::string text_;
  Index data_offset_ = 0;
};

}  // namespace

std::unique_ptr<StoredArray> open_npy(std::unique_ptr<Bytes> bytes,
                                      const std::filesystem::path& file) {
  const Header header(*bytes, file);
  const Decoder decoder = header.decoder();
  return std::make_unique<RawArray>(std::move(bytes), header.data_offset(), decoder, header.shape(),
                                    header.fortran_order());
}

std::string npy_header(Index rows, Index columns) {
  // Version 1.0, padded so that the data begin at byte 128.
  constexpr int text_length = 118;
  const std::string text =
      fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}, {}), }}", native_order,
                  rows, columns);
  return fmt::format("{}{:c}{:c}{:c}{:c}{:<{}}\n", magic, 1, 0, text_length, 0, text,
                     text_length - 1);
}

void write_npy(const std::filesystem::path& file, Index rows, Index columns,
               std::span<const float> values) {
  ensure(std::ssize(values) == rows * columns, "a matrix has rows x columns values");
  OutputFile out(file);
  out.write(npy_header(rows, columns));
  out.write(std::as_bytes(values));
  out.close();
}

}  // namespace gyrus::io
