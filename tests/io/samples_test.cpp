// Test files of nibabel, NIfTI.jl, CiftiLib and MAT.jl. The sums are nibabel's and SciPy's.
#include <numeric>

#include "gyrus/io/sites.hpp"
#include "io/support.hpp"

namespace gyrus::test {
namespace {

using std::filesystem::path;
using testing::ElementsAre;
using testing::HasSubstr;

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(samples)) GTEST_SKIP() << "no real data";
  }

  void expect_image(const std::string& name, Index rows, Index columns, double sum,
                    const char* map_name) {
    SCOPED_TRACE(name);
    const auto array = io::open_array({samples / name});
    ASSERT_EQ(std::pair(array->rows(), array->columns()), std::pair(rows, columns));
    // Of a GIFTI series, only the first array's sum is stated.
    const Index summed = name.ends_with(".gii") ? 1 : rows;
    EXPECT_NEAR(sum_of(read_block(*array, {0, summed}, {0, columns})), sum, 1e-3);

    const io::Space grid = io::read_grid(samples / name);
    std::vector<float> values(columns);
    std::iota(values.begin(), values.end(), 0.0F);
    io::write_map(folder.path() / map_name, grid, values, 0);
    EXPECT_TRUE(io::same_space(io::read_grid(folder.path() / map_name), grid));
    EXPECT_TRUE(std::ranges::equal(read_all({folder.path() / map_name}), values));

    if (name.ends_with(".hdr") || name.ends_with(".img")) return;
    const std::string whole = contents_of(samples / name);
    const path cut = folder.write(path(name).filename(), whole.substr(0, whole.size() - 20));
    EXPECT_THAT(refusal({cut}), HasSubstr("cut off"));
  }

  path samples = real_data() / "format-samples";
  ScratchFolder folder;
};

TEST_F(Samples, Nifti) {
  const char* map = "map.nii.gz";
  expect_image("nifti/anatomical.nii", 1, 33L * 41 * 25, 284166082, map);
  expect_image("nifti/functional.nii", 20, 17L * 21 * 3, 77913290.3629, map);
  for (const char* name : {"nifti/example4d.nii.gz", "nifti/pair4d.hdr", "nifti/pair4d.img"})
    expect_image(name, 2, 128L * 96 * 24, 101985356, map);
  expect_image("nifti/example_nifti2.nii.gz", 2, 32L * 20 * 12, 6926802, map);
  expect_image("nifti/standard.nii.gz", 1, 4L * 5 * 7, 7650, map);
  EXPECT_EQ(io::open_array({samples / "nifti/example4d.nii.gz"})->time_step(), 2000);
}

TEST_F(Samples, Gifti) {
  expect_image("gifti/gzipbase64.gii", 1, 143479, -4798.4015, "map.gii");
  expect_image("gifti/rh.aparc.annot.gii", 1, 151533, 1135595694639, "map.gii");
  expect_image("gifti/task.func.gii", 10, 642, 334971.4546, "map.gii");
}

TEST_F(Samples, GiftiMeshes) {
  for (const auto& [name, count, sum] :
       {std::tuple{"gifti/ascii.gii", 3, -184.4645}, {"gifti/base64bin.gii", 10, 3590.7701}}) {
    const io::Mesh mesh = io::read_mesh(samples / name);
    EXPECT_EQ(std::ssize(mesh.points), count);
    double total = 0;
    for (const auto& point : mesh.points) total += sum_of(point);
    EXPECT_NEAR(total, sum, 1e-3);
    EXPECT_THAT(refusal({samples / name}), HasSubstr("data.mesh"));
  }
}

TEST_F(Samples, Cifti) {
  const std::string myelin = "cifti/Conte69.MyelinAndCorrThickness.32k_fs_LR.";
  const std::string labels = "cifti/Conte69.parcellations_VGD11b.32k_fs_LR.dlabel.nii";
  expect_image(myelin + "dtseries.nii", 2, 60951, 248371.0148, "map.dscalar.nii");
  expect_image(myelin + "dscalar.nii", 2, 60951, 248371.0148, "map.dscalar.nii");
  expect_image(myelin + "ptseries.nii", 2, 54, 218.2517, "map.pscalar.nii");
  expect_image(labels, 3, 64984, 4229335, "map.dscalar.nii");
  expect_image("cifti/ones.dscalar.nii", 1, 91282, 91282, "map.dscalar.nii");
}

class MatlabSamples : public Samples, public testing::WithParamInterface<const char*> {
 protected:
  path file(const char* name) {
    return samples / fmt::format("matlab/{}_{}.mat", GetParam(), name);
  }
};

TEST_P(MatlabSamples, ReadsEveryNumericVariable) {
  EXPECT_THAT(read_all({file("array"), "a2x2"}), ElementsAre(1, 3, 4, 2));
  EXPECT_THAT(read_all({file("array"), "a1x2"}), ElementsAre(1, 2));
  EXPECT_THAT(read_all({file("array").string() + ":a2x1"}), ElementsAre(1, 2));
  EXPECT_THAT(read_all({.file = file("array"), .dataset = "a2x2x2", .flatten = true}),
              ElementsAre(1, 1, 3, 2, 4, 3, 2, 4));
  for (const char* type : {"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
                           "single", "double", "logical"})
    EXPECT_THAT(read_all({file("simple"), type}), ElementsAre(1)) << type;
  EXPECT_THAT(read_all({file("logical"), "logical_mat"}), ElementsAre(1, 0, 0, 0, 1, 0, 1, 0, 0));
  EXPECT_THAT(read_all({file("cell"), "cell{2}"}), ElementsAre(2.01));
  EXPECT_THAT(read_all({file("struct"), "s.c"}), ElementsAre(1, 2, 3));
  EXPECT_THAT(read_all({file("struct"), "s2(2).a"}), ElementsAre(2));
}

TEST_P(MatlabSamples, ReadsBlocksOfAMatrix) {
  for (const auto& [name, sum] : {std::pair{"var1", 8144.9865728}, {"var2", 8232.0162572}}) {
    const std::vector<double> all = read_all({file("partial"), name});
    ASSERT_EQ(all.size(), 128U * 128);
    EXPECT_NEAR(sum_of(all), sum, 1e-6);
    EXPECT_THAT(read_block(*io::open_array({file("partial"), name}), {1, 3}, {5, 7}),
                ElementsAre(all[133], all[134], all[261], all[262]));
  }
}

TEST_P(MatlabSamples, RefusesWithTheOptionsOrTheCause) {
  EXPECT_THAT(refusal({file("partial")}), HasSubstr("var1 (128 x 128), var2 (128 x 128)"));
  EXPECT_THAT(refusal({file("string")}), HasSubstr("no array of real numbers"));
  EXPECT_THAT(refusal({file("array"), "empty"}), HasSubstr("no values"));
  const path cut = folder.write("cut.mat", contents_of(file("partial")).substr(0, 200'000));
  EXPECT_THAT(refusal({cut, "var2"}), HasSubstr("cut off"));
}

INSTANTIATE_TEST_SUITE_P(, MatlabSamples, testing::Values("v6", "v7", "v7.3"));

}  // namespace
}  // namespace gyrus::test
