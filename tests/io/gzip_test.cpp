// Files large enough for a second thread to inflate stretches of them.
#include <zlib.h>

#include <random>

#include "gyrus/io/npy.hpp"
#include "io/support.hpp"

namespace gyrus::test {
namespace {

constexpr Index rows = 60;
constexpr Index columns = 100'000;

class LargeGzip : public testing::Test {
 protected:
  /// Noise, but for a stretch that repeats itself, so that a made-up history never fades.
  LargeGzip() {
    std::minstd_rand random(1);  // NOLINT(*-generator-seed): tests must repeat
    for (Index i = 0; i < rows * columns; ++i) {
      const bool repeats = i / columns >= 30 && i / columns < 45 && i % 8 == 0;
      values.push_back(repeats ? values[i - 4000] : static_cast<float>(random()));
    }
    io::write_npy(folder.path() / "a.npy", rows, columns, values);
  }

  std::filesystem::path pack(Index members) {
    const std::string bytes = contents_of(folder.path() / "a.npy");
    std::filesystem::path file = folder.path() / "a.npy.gz";
    for (const Range part : split_evenly({0, std::ssize(bytes)}, members)) {
      gzFile out = gzopen(file.c_str(), "ab1");
      gzwrite(out, &bytes[part.begin], part.size());
      gzclose(out);
    }
    return file;
  }

  void expect_rows(io::ArrayFile& array, Range some) {
    EXPECT_TRUE(
        std::ranges::equal(read_block(array, some, {0, columns}),
                           std::span(values).subspan(some.begin * columns, some.size() * columns)));
  }

  ScratchFolder folder;
  std::vector<float> values;
};

TEST_F(LargeGzip, ReadsInAnyOrderAndNoticesDamage) {
  const auto file = pack(1);
  const auto array = io::open_array({file});
  for (const Range some : {Range{17, 19}, Range{3, 40}, Range{41, rows}}) expect_rows(*array, some);
  // In the part that the second thread does.
  std::string damaged = contents_of(file);
  damaged[6 << 20] ^= 1;
  EXPECT_THAT(refusal({folder.write("b.npy.gz", damaged)}),
              testing::ContainsRegex("damaged|cut off"));
}

TEST_F(LargeGzip, ReadsMembersThatEndInsideAStretch) {
  expect_rows(*io::open_array({pack(3)}), {0, rows});
}

}  // namespace
}  // namespace gyrus::test
