#include <hdf5.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "gyrus/io/npy.hpp"
#include "gyrus/io/results_file.hpp"
#include "io/support.hpp"

namespace gyrus::test {
namespace {

using namespace std::string_literals;
using std::filesystem::path;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class T>
std::string bytes_of(const std::vector<T>& values, bool swapped = false) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (auto at = bytes.begin(); swapped && at != bytes.end(); at += sizeof(T))
    std::reverse(at, at + sizeof(T));
  return bytes;
}

template <class T>
std::vector<T> counting(Index count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

class Npy : public testing::Test {
 protected:
  path save(const std::string& type, const std::string& shape, const std::string& data,
            bool fortran = false, char version = 1) {
    const std::string text = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         type, fortran ? "True" : "False", shape);
    return folder.write("a.NPY", "\x93NUMPY"s + version + '\0' + static_cast<char>(text.size()) +
                                     std::string(version == 1 ? 1 : 3, '\0') + text + data);
  }

  template <class T>
  void expect_type(char kind) {
    const std::vector<T> values{0, 1, 100, static_cast<T>(kind == 'u' ? 200 : -7)};
    for (const char order : {'<', '>'}) {
      const std::string type = fmt::format("'{}{}{}'", order, kind, sizeof(T));
      EXPECT_THAT(read_all({save(type, "(2, 2)", bytes_of(values, order == '>'))}),
                  ElementsAre(0, 1, 100, kind == 'u' ? 200 : -7))
          << type;
    }
  }

  ScratchFolder folder;
};

TEST_F(Npy, ReadsEveryRealTypeInEitherByteOrder) {
  expect_type<std::int8_t>('i');
  expect_type<std::int16_t>('i');
  expect_type<std::int32_t>('i');
  expect_type<std::int64_t>('i');
  expect_type<std::uint8_t>('u');
  expect_type<std::uint16_t>('u');
  expect_type<std::uint32_t>('u');
  expect_type<std::uint64_t>('u');
  expect_type<float>('f');
  expect_type<double>('f');
  expect_type<long double>('f');
  EXPECT_THAT(read_all({save("'|b1'", "(2,)", "\1\0"s, false, 3)}), ElementsAre(1, 0));
}

TEST_F(Npy, ReadsEveryHalfPrecisionValue) {
  const auto values =
      read_all({save("'<f2'", "(65536,)", bytes_of(counting<std::uint16_t>(65536)), false, 2)});
  for (int bits = 0; bits < 65536; ++bits) {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double expected =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) expected = fraction == 0 ? INFINITY : NAN;
    ASSERT_THAT(values[bits], testing::NanSensitiveDoubleEq(bits >= 32768 ? -expected : expected));
  }
}

TEST_F(Npy, ReadsBlocksInEitherOrder) {
  for (const bool fortran : {false, true}) {
    const auto array =
        io::open_array({save("'<f4'", "(5, 40)", bytes_of(counting<float>(200)), fortran)});
    for (const Range rows : {Range{0, 5}, Range{1, 4}}) {
      for (const Range columns : {Range{0, 40}, Range{3, 38}, Range{7, 7}}) {
        std::vector<double> expected;
        for (const Index i : indices_in(rows)) {
          for (const Index j : indices_in(columns))
            expected.push_back(fortran ? j * 5 + i : i * 40 + j);
        }
        EXPECT_EQ(read_block(*array, rows, columns), expected);
      }
    }
  }
}

TEST_F(Npy, FlattensAndMasksFurtherAxesInEitherOrder) {
  const auto grid =
      std::make_shared<io::Space>(io::Space{.shape = {2, 3, 2}, .voxels = {1, 2, 11}});
  const std::string data = bytes_of(counting<float>(24));
  const path last_fastest = save("'<f4'", "(2, 3, 2, 2)", data);
  EXPECT_THAT(read_block(*io::open_array({.file = last_fastest, .flatten = true}), {1, 2}, {1, 5}),
              ElementsAre(13, 14, 15, 16));
  EXPECT_THAT(read_all({.file = last_fastest, .space = grid}), ElementsAre(12, 4, 22, 13, 5, 23));
  const path first_fastest = save("'<f4'", "(2, 3, 2, 2)", data, true);
  EXPECT_THAT(read_block(*io::open_array({.file = first_fastest, .flatten = true}), {1, 2}, {1, 5}),
              ElementsAre(13, 7, 19, 3));
  EXPECT_THAT(read_all({.file = first_fastest, .space = grid}), ElementsAre(1, 2, 11, 13, 14, 23));
  EXPECT_THAT(refusal({.file = save("'<f4'", "(2, 2, 3, 2)", data), .space = grid}),
              HasSubstr("time must be the last axis"));
}

TEST_F(Npy, RefusesWithTheCause) {
  const std::string data(64, '\0');
  EXPECT_THAT(refusal({save("'<c8'", "(2, 2)", data)}), HasSubstr("complex"));
  EXPECT_THAT(refusal({save("'|O'", "(2, 2)", data)}), HasSubstr("objects"));
  EXPECT_THAT(refusal({save("[('a', '<f4')]", "(2,)", data)}), HasSubstr("structured"));
  EXPECT_THAT(refusal({save("'<f4'", "(2, 2, 2)", data)}), HasSubstr("3 dimensions"));
  EXPECT_THAT(refusal({save("'<f4'", "(0, 2)", data)}), HasSubstr("no values"));
  EXPECT_THAT(refusal({save("'<f4'", "(-2, 2)", data)}), HasSubstr("damaged"));
  EXPECT_THAT(refusal({save("'<f4'", "(17, 1)", data)}), HasSubstr("cut off"));
  EXPECT_THAT(refusal({save("'<f8'", "(4294967296, 4294967296)", data)}), HasSubstr("cut off"));
  EXPECT_THAT(refusal({folder.write("b.npy", "1,2,3\n")}), HasSubstr("not an NPY"));
  EXPECT_THAT(refusal({folder.path() / "absent.npy"}), HasSubstr("No such file"));
  EXPECT_THAT(refusal({folder.write("b.xlsx", "x")}), HasSubstr("extension"));
}

TEST_F(Npy, WritesWhatNumpyWrites) {
  const path file = folder.path() / "out.npy";
  io::write_npy(file, 2, 3, counting<float>(6));
  std::string header =
      "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"s;
  header.resize(127, ' ');
  EXPECT_EQ(contents_of(file), header + '\n' + bytes_of(counting<float>(6)));
}

class Hdf5 : public testing::Test {
 protected:
  /// Adds a dataset that holds 0, 1, 2, ...
  void add(const char* name, hid_t type, std::vector<hsize_t> shape, bool compressed = false) {
    const hid_t out = exists(file)
                          ? H5Fopen(file.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                          : H5Fcreate(file.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(shape.size(), shape.data(), nullptr);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (compressed) {
      H5Pset_chunk(creation, 2, std::vector<hsize_t>{2, 2}.data());
      H5Pset_deflate(creation, 1);
    }
    const hid_t dataset = H5Dcreate2(out, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
             counting<double>(H5Sget_simple_extent_npoints(space)).data());
    for (const hid_t id : {dataset, creation, space, out}) H5Idec_ref(id);
  }

  ScratchFolder folder;
  path file = folder.path() / "a.h5";
};

TEST_F(Hdf5, FindsTheOnlyMatrixOrListsTheOptions) {
  add("cube", H5T_IEEE_F32LE, {2, 2, 2});
  add("bold", H5T_STD_I16BE, {3, 4});
  EXPECT_THAT(read_block(*io::open_array({file}), {1, 3}, {1, 3}), ElementsAre(5, 6, 9, 10));
  add("onsets", H5T_IEEE_F64LE, {3});
  EXPECT_THAT(refusal({file}), HasSubstr("bold (3 x 4), cube (2 x 2 x 2), onsets (3)"));
  EXPECT_THAT(refusal({file, "blod"}), HasSubstr("bold (3 x 4), cube (2 x 2 x 2), onsets (3)"));
  EXPECT_THAT(refusal({file, "cube"}), HasSubstr("2 x 2 x 2"));
  EXPECT_THAT(read_all({file, "/onsets"}), ElementsAre(0, 1, 2));
}

TEST_F(Hdf5, ReadsCompressedHalfPrecision) {
  const hid_t half = H5Tcopy(H5T_IEEE_F32LE);
  H5Tset_fields(half, 15, 10, 5, 0, 10);
  H5Tset_size(half, 2);
  H5Tset_ebias(half, 15);
  add("bold", half, {5, 7}, true);
  H5Tclose(half);
  EXPECT_TRUE(io::open_array({file})->sequential());
  EXPECT_EQ(read_all({file}), counting<double>(35));
}

TEST_F(Hdf5, RefusesCutOffAndForeignFiles) {
  add("bold", H5T_IEEE_F32LE, {30, 40});
  resize_file(file, file_size(file) - 10);
  EXPECT_THAT(refusal({file}), HasSubstr("cut off"));
  EXPECT_THAT(refusal({folder.write("b.h5", "text")}), HasSubstr("not valid HDF5"));
}

class Image : public testing::Test {
 protected:
  path save(const char* name, const io::Space& where, const std::vector<float>& values,
            float outside = 0) {
    io::write_map(folder.path() / name, where, values, outside);
    return folder.path() / name;
  }

  ScratchFolder folder;
  io::Space space{.shape = {3, 2, 2},
                  .affine = {-2, 0, 0, 10, 0, 2, 0, -20, 0, 0, 3, 30},
                  .voxels = {1, 4, 5, 11}};
};

TEST_F(Image, ReadsTheVoxelsOfAMask) {
  const auto mask =
      std::make_shared<io::Space>(io::read_mask(save("mask.nii.gz", space, {1, -1, 0.5, 7}, NAN)));
  EXPECT_EQ(mask->voxels, space.voxels);
  EXPECT_EQ(mask->affine, space.affine);
  const auto array =
      io::open_array({.file = save("bold.nii.gz", *mask, counting<float>(12), -1), .space = mask});
  EXPECT_THAT(read_block(*array, {1, 3}, {1, 4}), ElementsAre(5, 6, 7, 9, 10, 11));
  EXPECT_THAT(read_block(*array, {0, 1}, {1, 3}), ElementsAre(1, 2));
}

TEST_F(Image, RefusesUnfitMasksAndOtherGrids) {
  EXPECT_THAT(
      [&] {
        io::read_mask(save("m.nii.gz", space, {0, 0, NAN, 0}));
      },
      ThrowsMessage<InputError>(HasSubstr("empty")));
  const path bold = save("bold.nii.gz", space, counting<float>(8));
  EXPECT_THAT([&] { io::read_mask(bold); }, ThrowsMessage<InputError>(HasSubstr("2 volumes")));
  const auto other = std::make_shared<io::Space>(space);
  other->affine[3] += 1e-5;
  EXPECT_TRUE(io::same_space(space, *other));
  other->affine[3] += 1;
  EXPECT_THAT(refusal({.file = bold, .space = other}), HasSubstr("affine"));
  other->shape = {2, 3, 2};
  EXPECT_THAT(refusal({.file = bold, .space = other}),
              AllOf(HasSubstr("3 x 2 x 2"), HasSubstr("2 x 3 x 2")));
}

TEST_F(Image, NoticesDamageToTheGzipStream) {
  const std::string whole = contents_of(save("a.nii.gz", space, counting<float>(400)));
  EXPECT_EQ(contents_of(save("b.nii.gz", space, counting<float>(400))), whole);
  for (std::size_t length = 2; length < whole.size();
       length += length + 20 < whole.size() ? 13 : 1) {
    ASSERT_THAT(refusal({folder.write("cut.nii.gz", whole.substr(0, length))}),
                HasSubstr("cut off"))
        << length;
  }
  std::string damaged = whole;
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(refusal({folder.write("c.nii.gz", damaged)}), HasSubstr("checksum"));
}

TEST_F(Image, ReadsSeveralGzipMembers) {
  const std::string empty_member = "\x1f\x8b\x08\0\0\0\0\0\0\3\3\0\0\0\0\0\0\0\0\0"s;
  const path plain = save("a.nii.gz", space, counting<float>(8));
  const path joined =
      folder.write("b.nii.gz", empty_member + contents_of(plain) + empty_member + "\0\0"s);
  EXPECT_EQ(read_all({joined}), read_all({plain}));
}

TEST_F(Image, WritesAxesTooLongForVersion1) {
  space.shape = {40000, 1, 1};
  EXPECT_TRUE(io::same_space(io::read_mask(save("a.nii.gz", space, {1, 2, 3, 4})), space));
}

TEST_F(Image, ReportsAFullDisk) {
  EXPECT_THAT([&] { io::write_map("/dev/full", space, counting<float>(4), 0); },
              ThrowsMessage<std::runtime_error>(HasSubstr("No space")));
}

class Results : public testing::Test {
 protected:
  static void SetUpTestSuite() { MPI_Init(nullptr, nullptr); }
  static void TearDownTestSuite() { MPI_Finalize(); }

  io::ResultsWriter write(const path& target) {
    io::ResultsWriter writer(MPI_COMM_SELF, target, layout);
    writer.write<float>("/subjects/01/r2", {{0, 2}, {1, 3}}, std::vector<float>{1, 2, 4, 5});
    writer.write<float>("/subjects/01/r2", {{0, 2}, {0, 1}}, std::vector<float>{0, 3});
    writer.write<std::int64_t>("/counts", {{0, 2}}, std::vector<std::int64_t>{-1, Index{1} << 40});
    writer.write<double>("/none", {{0, 0}}, {});
    writer.close();
    return writer;
  }

  ScratchFolder folder;
  path file = folder.path() / "results.h5";
  io::Layout layout{.datasets = {{"/subjects/01/r2", io::Element::float32, {2, 3}},
                                 {"/counts", io::Element::int64, {2}},
                                 {"/none", io::Element::float64, {0}}},
                    .texts = {{"/about/config", {"seed = 1 # é\n"}, true},
                              {"/about/blank", {""}, true},
                              {"/names", {"a", "bcd"}},
                              {"/no_names", {}}},
                    .attributes = {{"format", 1}, {"program", "gyrus"}}};
};

TEST_F(Results, HoldsWhatWasWrittenAndNothingElse) {
  write(file).verify();
  EXPECT_EQ(read_all({file, "/subjects/01/r2"}), counting<double>(6));
  EXPECT_THAT(read_all({file, "/counts"}), ElementsAre(-1, 0x1p40));
  EXPECT_EQ(io::read_results_text(file, "/about/config"), "seed = 1 # é\n");
  EXPECT_EQ(io::read_results_text(file, "/about/blank"), "");
  EXPECT_EQ(io::read_results_text(file, "/names"), std::nullopt);
  EXPECT_EQ(io::read_results_text(file, "/absent/text"), std::nullopt);
  EXPECT_EQ(io::read_results_text(folder.write("other.h5", "text"), "/about/config"), std::nullopt);
  write(folder.path() / "again.h5");
  EXPECT_EQ(contents_of(folder.path() / "again.h5"), contents_of(file));
}

TEST_F(Results, VerifyNoticesAChangedValue) {
  const io::ResultsWriter writer = write(file);
  std::string bytes = contents_of(file);
  bytes.at(bytes.find(bytes_of(counting<float>(6))) + 5) ^= 1;
  folder.write("results.h5", bytes);
  EXPECT_THAT([&] { writer.verify(); }, ThrowsMessage<std::runtime_error>(HasSubstr("01/r2")));
}

TEST_F(Results, WritesLargeRegionsInPieces) {
  const Index columns = 1'500'001;
  io::ResultsWriter writer(MPI_COMM_SELF, file, {{{"/large", io::Element::float64, {3, columns}}}});
  writer.write<double>("/large", {{0, 3}, {0, columns}}, counting<double>(3 * columns));
  writer.close();
  writer.verify();
  EXPECT_TRUE(read_all({file}) == counting<double>(3 * columns));
}

TEST_F(Results, RejectsMisuseAndAnUnwritablePath) {
  EXPECT_THAT([&] { write(folder.path() / "absent/results.h5"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("No such file")));
  io::ResultsWriter writer(MPI_COMM_SELF, file, layout);
  EXPECT_THROW(writer.write<float>("/counts", {{0, 2}}, counting<float>(2)), std::logic_error);
  EXPECT_THROW(writer.write<std::int64_t>("/counts", {{1, 3}}, counting<std::int64_t>(2)),
               std::logic_error);
  writer.close();
}

}  // namespace
}  // namespace gyrus::test
