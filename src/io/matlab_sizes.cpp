// matio allocates and reads whatever a level 5 file claims, so every claim is checked first.
#include "matlab_sizes.hpp"

#include <array>

#include "gzip.hpp"

namespace gyrus::io {
namespace {

constexpr Index header_bytes = 128;
constexpr Index max_depth = 64;
constexpr Index max_name_bytes = 1 << 20;
constexpr Index max_rank = 64;

enum : Index { int8_type = 1, int32_type = 5, uint32_type = 6, matrix_type = 14, packed_type = 15 };
enum : Index {
  cell_class = 1,
  struct_class = 2,
  object_class = 3,
  char_class = 4,
  sparse_class = 5
};
enum : Index { function_class = 16, opaque_class = 17 };

/// Reads forwards only, since the bytes may be compressed.
class Walk {
 public:
  Walk(MaybeGzipFile& file, bool swapped) : file_(file), swapped_(swapped) {}

  struct Element {
    Index type;
    Range data;
  };

  /// The one that `rest` begins with, which is then taken off it.
  Element take(Range& rest) {
    require(rest.size() >= 8);
    const Index first = word(rest.begin);
    // Up to four bytes share their tag's eight.
    const bool is_small = first > 0xffff;
    const Index begin = rest.begin + (is_small ? 4 : 8);
    const Index length = is_small ? first >> 16 : word(rest.begin + 4);
    require(length <= (is_small ? 4 : rest.end - begin));
    rest.begin += first == packed_type ? 8 + length : round_up(begin - rest.begin + length, 8);
    return {first & 0xffff, {begin, begin + length}};
  }

  void check_matrix(Element matrix, Index depth) {
    require(matrix.type == matrix_type);
    if (depth > max_depth)
      refuse_file(file_.path(), "nests deeper than the limit of {}", max_depth);
    Range rest = matrix.data;
    if (rest.empty()) return;
    const Element flags = take(rest);
    require(flags.type == uint32_type && flags.data.size() == 8);
    const Index kind = word(flags.data.begin) & 0xff;
    require(kind >= cell_class && kind <= opaque_class);
    if (kind == opaque_class || kind == object_class) return;
    Index count = take_count(rest);
    take_text(rest);
    if (kind == struct_class) count = claimed_size({count, take_fields(rest)});
    if (kind == cell_class || kind == struct_class || kind == function_class) {
      for (Index i = 0; i < count; ++i) check_matrix(take(rest), depth + 1);
    } else if (kind == sparse_class) {
      while (!rest.empty()) take(rest);
    } else if (count > 0) {
      const Element values = take(rest);
      constexpr std::array<Index, 19> widths{0, 1, 1, 2, 2, 4, 4, 4, 0, 8,
                                             0, 0, 8, 8, 0, 0, 1, 2, 4};
      const Index width = values.type < std::ssize(widths) ? widths[values.type] : 0;
      require(width > 0 && (kind == char_class || values.type < matrix_type));
      require(claimed_size({count, width}) <= values.data.size());
    }
  }

  void require(bool holds) const {
    if (!holds)
      refuse_file(file_.path(), "is cut off or damaged: a variable's sizes do not add up");
  }

 private:
  Index word(Index offset) {
    std::uint32_t value = 0;
    file_.read(offset, std::as_writable_bytes(std::span(&value, 1)));
    return swapped_ ? __builtin_bswap32(value) : value;
  }

  Index take_count(Range& rest) {
    const auto [type, sizes] = take(rest);
    require(type == int32_type && sizes.size() >= 8 && sizes.size() <= 4 * max_rank &&
            sizes.size() % 4 == 0);
    Index count = 1;
    for (Index at = sizes.begin; at < sizes.end; at += 4) count = claimed_size({count, word(at)});
    return count;
  }

  Index take_text(Range& rest) {
    const Element text = take(rest);
    require(text.type == int8_type && text.data.size() <= max_name_bytes);
    return text.data.size();
  }

  Index take_fields(Range& rest) {
    const Element width = take(rest);
    require(width.type == int32_type && width.data.size() == 4 && width.data.end == rest.begin);
    const Index each = word(width.data.begin);
    const Index all = take_text(rest);
    require(each > 0 && each <= max_name_bytes && all % each == 0);
    return all / each;
  }

  MaybeGzipFile& file_;
  bool swapped_;
};

}  // namespace

void check_matlab_sizes(const std::filesystem::path& file, bool swapped) {
  MaybeGzipFile plain(file);
  Walk walk(plain, swapped);
  for (Range rest{header_bytes, InputFile(file).size()}; !rest.empty();) {
    const Walk::Element variable = walk.take(rest);
    if (variable.type != packed_type) {
      walk.require(variable.data.size() % 8 == 0 || rest.empty());
      walk.check_matrix(variable, 0);
      continue;
    }
    MaybeGzipFile unpacked(file, variable.data.begin);
    Walk inside(unpacked, swapped);
    Range most{0, variable.data.size() * max_deflate_ratio};
    inside.check_matrix(inside.take(most), 0);
  }
}

}  // namespace gyrus::io
