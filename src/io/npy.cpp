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
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// The Python dictionary that follows the magic string, and where the data begin.
class Header {
 public:
  explicit Header(const InputFile& file) : path_(file.path()) {
    const std::string start = file.read_text(0, 12);
    if (!start.starts_with(magic)) refuse_file(path_, "is not an NPY file: use numpy.save");
    file.require_size(12);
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
    text_ = file.read_text(text_offset, length);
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
      if (shape.back() < 0) damaged("shape");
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

class NpyFile : public ArrayFile {
 public:
  explicit NpyFile(const std::filesystem::path& path) : file_(path) {
    const Header header(file_);
    decoder_ = header.decoder();
    const Indices shape = header.shape();
    if (shape.empty() || shape.size() > 2) {
      refuse_file(path, "has {} dimensions; it must be a matrix with one row per sample",
                  shape.size());
    }
    rows_ = shape[0];
    columns_ = shape.size() == 2 ? shape[1] : 1;
    fortran_order_ = header.fortran_order();
    offset_ = header.data_offset();
    file_.require_size(offset_ + claimed_size({rows_, columns_, decoder_.bytes}));
  }

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return columns_; }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    if (fortran_order_) {
      read_transposed(rows, columns, out);
    } else {
      read_lines(rows, columns, columns_, out);
    }
  }

 private:
  /// The same `part` of each of the stored `lines`, which are `length` elements long.
  void read_lines(Range lines, Range part, Index length, std::span<double> out) {
    if (part.size() == length) return read_elements(lines.begin * length, out);
    for (Index i = 0; i < lines.size(); ++i) {
      read_elements((lines.begin + i) * length + part.begin,
                    out.subspan(i * part.size(), part.size()));
    }
  }

  /// A few columns at a time, so that each write fills whole cache lines.
  void read_transposed(Range rows, Range columns, std::span<double> out) {
    std::vector<double> panel;
    for (const Range group : split_by_length(columns, 16)) {
      panel.resize(group.size() * rows.size());
      read_lines(group, rows, rows_, panel);
      for (Index i = 0; i < rows.size(); ++i) {
        double* row = &out[i * columns.size() + group.begin - columns.begin];
        for (Index j = 0; j < group.size(); ++j) row[j] = panel[j * rows.size() + i];
      }
    }
  }

  void read_elements(Index first, std::span<double> out) {
    constexpr Index piece_length = 1 << 14;  // stays in cache between reading and converting
    for (Index done = 0; done < std::ssize(out); done += piece_length) {
      const Index count = std::min(piece_length, std::ssize(out) - done);
      stored_.resize(count * decoder_.bytes);
      file_.read(offset_ + (first + done) * decoder_.bytes, stored_);
      decoder_.convert(stored_.data(), out.subspan(done, count));
    }
  }

  InputFile file_;
  Decoder decoder_;
  Index rows_ = 0;
  Index columns_ = 0;
  Index offset_ = 0;
  bool fortran_order_ = false;
  std::vector<std::byte> stored_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_npy(const ArraySource& source) {
  return std::make_unique<NpyFile>(source.file);
}

void write_npy(const std::filesystem::path& file, Index rows, Index columns,
               std::span<const float> values) {
  ensure(std::ssize(values) == rows * columns, "a matrix has rows x columns values");
  // Version 1.0, padded so that the data begin at byte 128.
  constexpr int text_length = 118;
  const std::string text =
      fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}, {}), }}", native_order,
                  rows, columns);
  OutputFile out(file);
  out.write(fmt::format("{}{:c}{:c}{:c}{:c}{:<{}}\n", magic, 1, 0, text_length, 0, text,
                        text_length - 1));
  out.write(std::as_bytes(values));
  out.close();
}

}  // namespace gyrus::io
