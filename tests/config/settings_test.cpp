#include "gyrus/config/settings.hpp"

#include <gmock/gmock.h>

#include "gyrus/core/error.hpp"
#include "support/scratch.hpp"

namespace gyrus::config {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using Overrides = std::vector<std::string>;

const std::string minimal = R"(analysis = "encoding"
[data]
responses = "bold.npy"
[[band]]
name = "social"
file = "social.csv"
[[band]]
name = "scene"
file = "scene.csv"
)";

class Config : public testing::Test {
 protected:
  Settings load(const std::string& text, const Overrides& overrides = {}) {
    return load_settings(folder.write("study.toml", text), overrides);
  }

  std::string faults(const std::string& text, const Overrides& overrides = {}) {
    try {
      load(text, overrides);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  test::ScratchFolder folder;
};

TEST_F(Config, HasDefaults) {
  const Settings settings = load(minimal);
  EXPECT_THAT(settings.data.subjects, ElementsAre("1"));
  EXPECT_EQ(settings.data.responses.at(0).for_subject("1"), folder.path() / "bold.npy");
  EXPECT_EQ(settings.data.item, "item");
  EXPECT_THAT(settings.bands.at(0).delays, ElementsAre(0));
  EXPECT_EQ(settings.cv.outer.count, 5);
  EXPECT_EQ(settings.cv.gap, std::nullopt);
  EXPECT_EQ(settings.draws, 1000);
  EXPECT_TRUE(settings.standardize);
  ASSERT_EQ(settings.uniques.size(), 2);
  EXPECT_EQ(settings.uniques[0].name, "scene");
  EXPECT_EQ(settings.uniques[0].without.at(0).band, 1);
  EXPECT_TRUE(load(minimal + "[unique]\n").uniques.empty());
}

TEST_F(Config, ReadsEveryKey) {
  const Settings settings = load(R"(analysis = "encoding"
seed = 7
preprocess.standardize = false
cv = {outer = "runs", inner = 3, gap = 0}
search = {alphas = [10, 0.1, 10.0], candidates = [[1], [0.5]], shared = true}
unique = {z = "a", b = ["a:x:y", "a:3"]}
null = {method = "flip", draws = 1e4}
solver.petsc_options = "-ksp_type cg"
output = {weights = true, predictions = true}
[data]
subjects = ["01", 2]
responses = ["{subject}/{subject}_1.h5", "/data/{subject}_2.h5"]
dataset = "bold"
mask = "mask.nii"
runs = [10, 20]
tr = 2
samples = "trials.csv"
item = "word"
[[band]]
name = "a"
file = ["1.h5", "2.h5"]
dataset = "layer"
columns = ["x:y", 3]
delays = [2, -1]
)");
  const Data& data = settings.data;
  EXPECT_EQ(settings.seed, 7);
  EXPECT_THAT(data.subjects, ElementsAre("01", "2"));
  EXPECT_EQ(data.responses.at(0).for_subject("01"), folder.path() / "01/01_1.h5");
  EXPECT_EQ(data.responses.at(1).for_subject("2"), "/data/2_2.h5");
  EXPECT_THAT((std::vector{data.dataset, data.mask->text, data.samples->text, data.item}),
              ElementsAre("bold", "mask.nii", "trials.csv", "word"));
  EXPECT_THAT(data.runs, ElementsAre(10, 20));
  EXPECT_EQ(data.tr, 2.0);
  EXPECT_EQ(settings.bands.at(0).dataset, "layer");
  EXPECT_THAT(settings.bands[0].columns, ElementsAre("x:y", "3"));
  EXPECT_THAT(settings.bands[0].delays, ElementsAre(2, -1));
  EXPECT_EQ(settings.cv.outer.count, std::nullopt);
  EXPECT_EQ(settings.cv.inner.count, 3);
  EXPECT_EQ(settings.cv.gap, 0);
  EXPECT_THAT(settings.search.alphas, ElementsAre(0.1, 10));
  EXPECT_THAT(settings.search.candidates, ElementsAre(ElementsAre(1), ElementsAre(0.5)));
  EXPECT_EQ(settings.uniques.at(0).without.at(0).column, "x:y");
  EXPECT_EQ(settings.uniques.at(1).without.at(0).column, std::nullopt);
  EXPECT_EQ(settings.draws, 10000);
  EXPECT_EQ(settings.petsc_options, "-ksp_type cg");
  EXPECT_TRUE(!settings.standardize && settings.search.shared && settings.output.weights &&
              settings.output.predictions);
}

TEST_F(Config, KeysIgnoreHowTheFileIsWritten) {
  const Settings settings = load(minimal, {"null.draws=5000"});
  EXPECT_THAT(settings.keys, AllOf(Contains(Pair("null.draws", "5000")),
                                   Contains(Pair("band[1].name", "\"scene\""))));
  EXPECT_EQ(load("\ufeffnull.draws = 5_000 # many\r\ndata={responses='bold.npy'}\r\n"
                 "band=[{file='social.csv',name='social'},{name='scene',file='scene.csv'}]\r\n"
                 "analysis='encoding'")
                .keys,
            settings.keys);
}

TEST_F(Config, AppliesOverridesInOrder) {
  const Settings settings =
      load(minimal, {"null.draws=1", "null.draws = 500", "cv.outer=runs", "search.alphas=[1,10]",
                     "band[1].delays=[1,2]", "band[1].delays[0]=3", "solver.petsc_options=-a=1 -b",
                     "data.subjects=01"});
  EXPECT_EQ(settings.draws, 500);
  EXPECT_EQ(settings.cv.outer.count, std::nullopt);
  EXPECT_THAT(settings.search.alphas, ElementsAre(1, 10));
  EXPECT_THAT(settings.bands.at(1).delays, ElementsAre(3, 2));
  EXPECT_EQ(settings.petsc_options, "-a=1 -b");
  EXPECT_THAT(settings.data.subjects, ElementsAre("01"));
}

TEST_F(Config, ListsEveryFaultWithItsLine) {
  EXPECT_THAT(
      faults(minimal + "colums = [1]\ndraws = 5\n[cv]\nouter = 1\n[nul]\n[[band]]\nname = 'x'"),
      AllOf(HasSubstr("study.toml:10: unknown key band[1].colums; the nearest known key is "
                      "band[1].columns\n"),
            HasSubstr("study.toml:11: unknown key band[1].draws; the nearest known key is "
                      "isc.draws or null.draws\n"),
            HasSubstr("study.toml:13: cv.outer must be an integer from 2"),
            HasSubstr("study.toml:14: unknown key nul; the nearest known key is null\n"),
            HasSubstr("study.toml:15: band[2].file is required")));
  EXPECT_THAT(faults(minimal + "x = = 1"), HasSubstr("study.toml:10: is not valid TOML"));
  EXPECT_THAT(faults(""), AllOf(HasSubstr("analysis is required"),
                                HasSubstr("data.responses is required"), HasSubstr("[[band]]")));
  EXPECT_THAT(faults("analysis = 'ica'\nmodel = 1"),
              AllOf(HasSubstr("\"encoding\""), Not(HasSubstr("\n"))));
  EXPECT_THROW(load_settings(folder.path() / "absent.toml"), InputError);
}

TEST_F(Config, RefusesBadValuesAndNamesTheOverride) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"draws", "KEY=VALUE"},
      {"null.draw=5", "nearest known key is null.draws"},
      {"nul.draws=5", "nearest known key is null"},
      {"null.draws=-1", "from 0 to 10000000"},
      {"null.draws=2.5", "integer"},
      {"null.method=shuffle", R"("flip" or "refit")"},
      {"band[2].name=x", "2 items"},
      {"band.name=x", "band[0]"},
      {"analysis.x=1", "not a table"},
      {"cv=5", "must be a table"},
      {"cv.inner=run", "\"runs\""},
      {"data.tr=0", "above 0"},
      {"data.runs=[10,0]", "data.runs[1]"},
      {"data.responses=[]", "empty list"},
      {"data.subjects=Group", "'group'"},
      {"data.subjects=['a','A']", "by case only"},
      {"data.subjects=[1,'1']", "repeated"},
      {"data.subjects=..", "folder"},
      {"band[0].name=", "empty"},
      {"band[0].name=a:b", "':'"},
      {"band[0].name=\"a\\tb\"", "control"},
      {"band[0].name=" + std::string(81, 'x'), "80 bytes"},
      {"band[0].delays=[1,1]", "repeats 1"},
      {"search.alphas=[1,inf]", "finite"},
      {"search.candidates=[[1]]", "each of the 2 bands"},
      {"search.candidates=[1,1]", "a list"},
      {"search.candidates=[[0,0]]", "all zero"},
      {"search.candidates=[[1,-1]]", "0 or more"},
      {"unique.a/b=scene", "'/'"},
      {"unique.a=socail", "nearest is 'social'"},
      {"unique.a=scene:", "band:column"},
      {"output.weights=yes", "true or false"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(faults(minimal, {text}),
                AllOf(HasSubstr("--set " + text + ": "), HasSubstr(cause)));
  }
}

TEST_F(Config, SubjectsAndPathsMustAgree) {
  EXPECT_THAT(faults(minimal, {"data.mask={subject}.nii"}), HasSubstr("data.subjects is required"));
  EXPECT_THAT(faults(minimal, {"data.subjects=[1,2]"}),
              HasSubstr("study.toml:3: data.responses must hold {subject}"));
}

TEST_F(Config, RefusesWhatIsPastItsLimits) {
  std::string alphas;
  std::string key;
  for (int i = 0; i < 100'000; ++i) {
    alphas += "1,";
    key += "a.";
  }
  EXPECT_THAT(faults(minimal + "[search]\nalphas = [" + alphas + "]"), HasSubstr("limit is 1000"));
  EXPECT_THAT(faults(key + "a = 1"), HasSubstr("at most 1000 parts"));
  EXPECT_THAT(faults(std::string(17'000'000, '#')), HasSubstr("limit"));  // NOLINT(*-constructor)
}

TEST(Examples, AllLoad) {
  const std::filesystem::path folder = GYRUS_SOURCE_DIR "/configs";
  if (!exists(folder)) GTEST_SKIP() << "no example configs";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".toml") continue;
    EXPECT_NO_THROW(load_settings(entry.path())) << entry.path();
  }
}

}  // namespace
}  // namespace gyrus::config
