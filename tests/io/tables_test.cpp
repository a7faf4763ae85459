#include <fmt/format.h>
#include <rapidcheck.h>

#include "gyrus/io/table.hpp"
#include "gyrus/io/text_table.hpp"
#include "io/support.hpp"

namespace gyrus::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using Names = std::vector<std::string>;

class Table : public testing::Test {
 protected:
  io::ArraySource table(const std::string& text, const Names& columns = {}) {
    return {.file = folder.write("table.csv", text), .columns = columns};
  }

  Names items(const std::string& text) { return io::read_text_column(table(text).file, "item"); }

  ScratchFolder folder;
};

TEST_F(Table, ReadsTablesAsPeopleSaveThem) {
  for (const char* text : {
           "a,b\n1.5,2\n-3,4\n5,0.25\n",
           "a\tb\n1.5\t2\n-3\t4\n5\t.25",
           "a;b\n1,5;2\n-3;4\n5;0,25\n",
           "a b\n1,5 2\n-3 4\n5 0,25\n",
           "  a     b\n  1.5 \t 2\n -3     4\n +5     2.5E-1\n",
           "\ufeffa,b\r\n1.5,2\r\n\u22123,4\r\n5,0.25\r\n",
           "a,b\r1.5,2\r-3,4\r5,0.25\r",
           "\"a\",\"b\"\n\"1,5\",\"2\"\n\"-3\",\"4\"\n\"5\",\"0,25\"\n",
           "Features of the film\n\na,b\n1.5,2\n-3,4\n5,0.25\n",
           "Features,\n,\na,b\n1.5,2\n,\n-3,4\n\n5,0.25\n,\n",
           "Features, 2020\n\na,b\n1.5,2\n-3,4\n5,0.25\n",
           "sep=;\na;b\n1.5;2\n-3;4\n5;0.25\n",
           "# made by a script, today\n# version 2\na,b\n1.5,2\n-3,4\n5,0.25\n# end\n",
           "# a b\n1.5 2\n-3 4\n5 0.25\n",
           "# a,b\n1.5,2\n-3,4\n5,0.25\n",
           "a,b,\n1.5,2,\n-3,4,\n5,0.25,\n",
           "a,b\n1.5,2,\n-3,4,\n5,0.25,\n",
           ",a,b\n0,1.5,2\n1,-3,4\n2,5,0.25\n",
           ",Unnamed: 0,a,b\n0,0,1.5,2\n1,1,-3,4\n2,2,5,0.25\n",
           ",a,b\nx,1.5,2\ny,-3,4\nz,5,0.25\n",
           "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 4\n\"3\" 5 0.25\n",
           " a , b \n1.5 , 2\n-3, 4\n5, 0.25\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(read_all(table(text)), ElementsAre(1.5, 2, -3, 4, 5, 0.25));
    EXPECT_THAT(io::open_array(table(text))->column_names(), ElementsAre("a", "b"));
    EXPECT_THAT(read_all(table(text, {" B", "a"})), ElementsAre(2, 1.5, 4, -3, 0.25, 5));
  }
}

TEST_F(Table, TellsAHeaderOfNumbersFromData) {
  EXPECT_THAT(read_all(table("1,2\n3,4\n")), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(read_all(table("1,2\n3,4\n", {"1"})), ElementsAre(2, 4));
  EXPECT_THAT(read_all(table("0,1,2\n3,4,5\n")), ElementsAre(3, 4, 5));
  EXPECT_THAT(read_all(table(",0,1\n0,3,4\n1,5,6\n")), ElementsAre(3, 4, 5, 6));
  EXPECT_THAT(read_all(table("0,1\n0.5,1.0\n")), ElementsAre(0.5, 1));
  EXPECT_THAT(read_all(table("0\n0.5\n1.0\n")), ElementsAre(0.5, 1));
  EXPECT_THAT(read_all(table("0\n0\n1\n")), ElementsAre(0, 0, 1));
  EXPECT_THAT(read_all(table("item,0,1,2\ncat,3,4,5\n", {"2"})), ElementsAre(5));
  EXPECT_THAT(refusal(table("0,1\n1,0\n0,1\n")), HasSubstr("may be a header or data"));
}

TEST_F(Table, ReadsMissingValuesAndBooleans) {
  EXPECT_THAT(read_all(table("a,b,c\n,NA,TRUE\nn/a,NaN,false\n1,2,\n")),
              ElementsAre(IsNan(), IsNan(), 1, IsNan(), IsNan(), 0, 1, 2, IsNan()));
  EXPECT_THAT(read_all(table("a\n1\n\"\"\n2\n")), ElementsAre(1, IsNan(), 2));
  EXPECT_THAT(read_all(table("NaN,NaN\n1,2\n3,4\n")), ElementsAre(IsNan(), IsNan(), 1, 2, 3, 4));
  EXPECT_THAT(read_all(table(",1\n1,2\n3,4\n")), ElementsAre(IsNan(), 1, 1, 2, 3, 4));
}

TEST_F(Table, AccountsForSkippedRows) {
  EXPECT_EQ(io::open_array(table("a,b\n1,2\n\n3,4\n,\n"))->row_count_hint(), "");
  EXPECT_THAT(io::open_array(table("a,b\n,\n,\n1,2\n,\n3,4\n"))->row_count_hint(),
              HasSubstr("3 rows"));
}

TEST_F(Table, TakesVoxelNumbersForAHeader) {
  std::string rows;
  for (int row = 0; row < 20; ++row) rows += "0.5,1.0,2.5\n";
  EXPECT_EQ(io::open_array(table("3,6,17\n" + rows))->rows(), 20);
  EXPECT_EQ(io::open_array(table("0,0,0\n" + rows))->rows(), 21);
}

TEST_F(Table, ReadsOneColumnWithDecimalCommas) {
  EXPECT_THAT(read_all(table("a\n1,5\n2\n3,25\n4,5\n")), ElementsAre(1.5, 2, 3.25, 4.5));
  EXPECT_THAT(refusal(table("a\n1,5\n2,5\n")), HasSubstr("one number or two"));
}

TEST_F(Table, ReadsThousandsWhereTheTableLeavesNoDoubt) {
  for (const char* text : {
           "a,b\n\"1,234.5\",\"-2,000\"\n0.125,\"1,000,000\"\n",
           "a;b\n1.234,5;-2.000\n0,125;1.000.000\n",
           "a;b\n1\u00a0234,5;-2\u202f000\n0,125;1\u00a0000\u00a0000\n",
           "a;b\n1'234.5;-2'000\n0.125;1'000'000\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(read_all(table(text)), ElementsAre(1234.5, -2000, 0.125, 1e6));
    EXPECT_THAT(read_all(table(text, {"b"})), ElementsAre(-2000, 1e6));
    EXPECT_THAT(io::read_text_table(table(text).file).numbers("b"), ElementsAre(-2000, 1e6));
  }
  EXPECT_THAT(read_all(table("a;b\n0,5;1,250\n1;2\n", {"b"})), ElementsAre(1.25, 2));
  EXPECT_THAT(read_all(table("1,234,567\n2,345,678\n")), ElementsAre(1, 234, 567, 2, 345, 678));
  EXPECT_THAT(refusal(table("a;b\n0,5;1.250\n1;2\n", {"b"})), HasSubstr("may mark thousands"));
  EXPECT_THAT([&] { return io::read_text_table(table("a;b\nx;1,250\ny;2\n").file).numbers("b"); },
              testing::ThrowsMessage<InputError>(HasSubstr("row 1 has '1,250', whose comma")));
}

TEST_F(Table, ReadsLabelsAsTheyWereMeant) {
  const io::TextTable read = io::read_text_table(
      table(",Trial Type,run,key\nw,face,1.0,a\nx,face,1,A\ny,Face,2.0,a\nz,face,2,A\n").file);
  EXPECT_THAT(read.labels("item"), ElementsAre("w", "x", "y", "z"));
  EXPECT_THAT(read.labels("trial_type"), testing::Each("face"));
  EXPECT_THAT(read.labels("run"), ElementsAre("1", "1", "2", "2"));
  EXPECT_THAT([&] { return read.labels("key"); },
              testing::ThrowsMessage<InputError>(HasSubstr("'A' and 'a'")));
}

TEST_F(Table, ReadsText) {
  EXPECT_THAT(items("Item,x\n\"a, \"\"b\"\"\",1\n\"c\nd\",2\n e f ,3\n"),
              ElementsAre("a, \"b\"", "c\nd", "e f"));
  EXPECT_THAT(items("item\nscene 1\nscene 2\nscene 3\n"),
              ElementsAre("scene 1", "scene 2", "scene 3"));
  EXPECT_THAT(items("Trials\nitem;kind\ncat;pet\nowl;bird\n"), ElementsAre("cat", "owl"));
  EXPECT_THAT(items("item,tags\n01,a;b\n02,c;d\n"), ElementsAre("01", "02"));
  EXPECT_THAT(read_all(table("word,x\nred car,1\nowl,2\n", {"x"})), ElementsAre(1, 2));
}

TEST_F(Table, RefusesWithLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a,b\n1,2\n\n3,x\n4,5\n6,7\n", "line 4, column 'b': 'x' is not a number"},
      {"a,b\r\n1,2\r\n3,4\r\n5\r\n", "line 4 has 1 cells"},
      {"a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 has 3 cells"},
      {"a,b\nms,mm\n1,2\n3,4\n", "line 2, column 'a'"},
      {"1,x,3\n4,5,6\n7,8,9\n", "line 1, column '1'"},
      {"a,b\n1,2,3,4\n5,6,7,8\n", "line 1 has 2 names"},
      {"a,b\n1,2\n3,4\n\"5,6\n7,8\n", "line 4 opens a quotation"},
      {"a;b\n1,234;2\n3;4\n", "line 2 has '1,234', whose comma"},
      {"a;b\n1,5;2\n1.234;4\n", "line 3 has '1.234'"},
      {"a\0,\0b\0"s, "UTF-8"},
      {"a,b\n", "no values"},
      {"\n\n", "no rows"},
      {"1" + std::string(2'000'001, '\t'), "limit"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(refusal(table(text)), HasSubstr(cause));
  EXPECT_THAT(refusal(table("music,arousal\n1,2\n", {"arosal"})),
              HasSubstr("nearest is 'arousal'"));
  EXPECT_THAT(refusal(table("a,a\n1,2\n", {"a"})), HasSubstr("several columns"));
  EXPECT_THAT(refusal(table("1,2\n3,4\n", {"a"})), HasSubstr("no header"));
}

TEST_F(Table, AnyMatrixSurvivesAnyDialect) {
  const auto property = [&] {
    const Index rows = *rc::gen::inRange(2, 300);
    const Index columns = *rc::gen::inRange(2, 7);
    const char* separator = *rc::gen::element(",", ";", "\t", " ");
    const char* line_end = *rc::gen::element("\n", "\r\n", "\r");
    const bool decimal_comma = *separator != ',' && *rc::gen::arbitrary<bool>();
    std::string text;
    if (*rc::gen::arbitrary<bool>()) {
      text = fmt::format("x{}{}", fmt::join(indices_in({0, columns}), separator + "x"s), line_end);
    }
    std::vector<double> values;
    for (Index cell = 1; cell <= rows * columns; ++cell) {
      values.push_back(*rc::gen::arbitrary<int>() / 7.0);
      text += fmt::format("{:.17e}{}", values.back(), cell % columns == 0 ? line_end : separator);
    }
    if (decimal_comma) std::replace(text.begin(), text.end(), '.', ',');
    const auto array = io::open_array(table(text));
    const Index split = *rc::gen::inRange<Index>(0, rows);
    const auto later = read_block(*array, {split, rows}, {0, columns});
    auto read = read_block(*array, {0, split}, {0, columns});
    read.insert(read.end(), later.begin(), later.end());
    RC_ASSERT(array->rows() == rows);
    RC_ASSERT(read == values);
  };
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

TEST_F(Table, WritesNothingThatBreaksARowOrBecomesAFormula) {
  const auto file = folder.path() / "out.tsv";
  io::write_table(file, {"name", "value"},
                  {{"=1+1", "-0.5"}, {"a\tb\nc", "-1e-05"}, {"-x", "\"=1\""}, {"-nan(A1)", "@a"}});
  EXPECT_EQ(contents_of(file),
            "name\tvalue\n'=1+1\t-0.5\na b c\t-1e-05\n'-x\t\"\"\"=1\"\"\"\n'-nan(A1)\t'@a\n");
}

}  // namespace
}  // namespace gyrus::test
