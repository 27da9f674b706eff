#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "io/csv.hpp"
#include "io/numeric_table.hpp"
#include "io/text.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::io_tables_tests {
namespace {

using namespace io;
using namespace std::string_literals;
using testing::ElementsAre;

TEST(Text, IsDecodedFromWhatEditorsSave) {
    EXPECT_EQ(decode_text("\xef\xbb\xbf\xc3\xa9"), "é");
    EXPECT_EQ(decode_text("\xff\xfe\xe9\x00"s), "é");
    EXPECT_EQ(decode_text("\xfe\xff\x00\xe9"s), "é");
    EXPECT_ERROR(decode_text("\x80\xe9"), "not UTF-8");
    EXPECT_EQ(decode_text("\x80\xe9", "windows-1252"), "€é");
    EXPECT_EQ(decode_text("\xef\xbb\xbf\xc3\xa9", "gbk"), "é");
    EXPECT_ERROR(decode_text("PK\x03\x04\x00\x00"s), "not UTF-8 text");
}

TEST(NumericTable, ReadsTheSameFromEachSpreadsheetForm) {
    for (const char* text :
         {"id,a,b\n007,1.5,-2\n1E5,3,4e1\n", "id;a;b\r\n007;1,5;-2\r\n1E5;3;4e1",
          "id\ta\tb\r007\t1.5\t\u22122\r\r1E5\t+3\t40\r",
          "My study,,\n\n\"id\", a ,b,\n\"007\",\"1.5\",-2,\n,,,\n1E5, 3,40\n",
          "sep=;\nid;a;b\n007;1.5;-2\n1E5;3;40\n", "Study, 2020\nid;a;b\n007;1,5;-2\n1E5;3;40\n"}) {
        const NumericTable table = parse_numeric_table(text, {"ID"});
        EXPECT_THAT(table.feature_names, ElementsAre("a", "b")) << text;
        EXPECT_THAT(table.values, ElementsAre(1.5, -2, 3, 40)) << text;
        EXPECT_THAT(table.ids, ElementsAre("007", "1E5")) << text;
    }
}

TEST(NumericTable, WithoutAHeaderLosesNoRow) {
    EXPECT_THAT(parse_numeric_table("1,2\n3,4\n", {}).values, ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(parse_numeric_table("p,2\nq,4\n", {"1"}).ids, ElementsAre("p", "q"));
    EXPECT_ERROR(parse_numeric_table("1,,\n3,4,5\n6,7,8\n", {}), "row 1 .*column 2.*empty");
    EXPECT_ERROR(parse_numeric_table("1,NA,2\n3,4,5\n", {}), "row 1 .*column 2");
}

TEST(NumericTable, ABadCellIsNamedByRowAndColumn) {
    EXPECT_ERROR(parse_numeric_table("a,b\n1,2\n\n3,x\n", {}),
                 "row 4 .*column 2 .\"b\".*\"x\".*--id");
    EXPECT_ERROR(parse_numeric_table("a,b\n1,2\n3,\n", {}), "row 3 .*column 2.*empty");
    EXPECT_ERROR(parse_numeric_table("a,b\nNaN,2\n", {}), "row 2 .*column 1");
    EXPECT_ERROR(parse_numeric_table("a,b\n1e60,2\n", {}), "row 2 .*column 1");
    EXPECT_ERROR(parse_numeric_table("a,b\n1,2\n1,2,3\n1,2\n", {}), "line 3 has 3 cells");
    EXPECT_ERROR(parse_numeric_table("a,b\n1,2\n\"3,4\n", {}), "line 3 opens a quote");
    EXPECT_ERROR(parse_numeric_table("a,b\n1,2\n", {"c"}), "no column \"c\".*a, b");
}

TEST(NumericTable, ThousandsSeparatorsAreNeverTakenForDecimals) {
    EXPECT_ERROR(parse_numeric_table("a,b\n\"1,234\",2\n", {}), "could group thousands");
    EXPECT_ERROR(parse_numeric_table("a;b\n1.234;2,5\n", {}), "decimal mark");
}

TEST(NumericTable, TotalsAtItsEndAreNoSamples) {
    for (const char* ending :
         {"Total,6,60\n", "all,6,60\n", "Sum,6,60\nMean,2,20\nn,3,3\n", "Mean,2,20\nSD,1,10\n"}) {
        const NumericTable table =
            parse_numeric_table("id,a,b\np,1,10\nq,2,20\nr,3,30\n"s + ending, {"id"});
        EXPECT_THAT(table.ids, ElementsAre("p", "q", "r")) << ending;
        EXPECT_THAT(table.notes, ElementsAre(testing::HasSubstr("from line 5"))) << ending;
    }
    EXPECT_THAT(parse_numeric_table("id,a\nPR,1\nSD,2\nSD,4\n", {"id"}).values,
                ElementsAre(1, 2, 4));
    EXPECT_THAT(parse_numeric_table("id,a\nTotal,3\np,1\nq,2\n", {"id"}).notes,
                ElementsAre(testing::HasSubstr("line 2 is named as a total")));
    EXPECT_THAT(parse_numeric_table("id,a\np,1\nmean,2\nr,4\n", {"id"}).values,
                ElementsAre(1, 2, 4));
}

TEST(NumericTable, AStrayQuoteSwallowsNoRow) {
    EXPECT_ERROR(parse_numeric_table("id,a,b\n\"p,1,2\nq,3,4\nr\",5,6\n", {"id"}),
                 "quote on line 2");
}

TEST(NumericTable, TheHeaderDecidesTheDelimiter) {
    EXPECT_THAT(parse_numeric_table("id,a,b\np|1,1,2\nq|2,3,4\n", {"id"}).ids,
                ElementsAre("p|1", "q|2"));
    EXPECT_THAT(parse_numeric_table("id,a,b\np;1,1,2\nq;2,3,4\n", {"id"}).ids,
                ElementsAre("p;1", "q;2"));
}

RC_GTEST_PROP(Csv, ACellReadsBackAsTheSameText, (const std::string& inner)) {
    const std::string text = "x" + inner + "x";
    const std::string file = "sep=,\na," + csv_cell(text) + ",b\n";
    CsvRow row;
    RC_ASSERT(CsvReader(file).next(row));
    RC_ASSERT(row.cells == (std::vector<std::string>{"a", text, "b"}));
}

TEST(Csv, AFormulaStaysText) {
    EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
    EXPECT_EQ(csv_cell("@a,b"), "\"'@a,b\"");
    EXPECT_EQ(csv_cell("-5"), "-5");
}

RC_GTEST_PROP(NumericTable, AnyTextGivesWholeRowsOrAnError, ()) {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf("0012.,,;\t\"\n\n\r e-a\xff"s));
    NumericTable table;
    if (message_of([&] { table = parse_numeric_table(decode_text(text), {}); }) ==
        message_of([] {})) {
        RC_ASSERT(table.values.size() % table.feature_names.size() == 0U);
    }
}

}  // namespace
}  // namespace chasm::test::io_tables_tests
