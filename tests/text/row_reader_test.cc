#include "text/row_reader.h"

#include <random>

#include "support/scratch.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Rows rows_of(std::string_view text, char separator = 0) {
  RowReader reader(lines_of(text), separator);
  Rows rows;
  for (std::vector<std::string> fields; reader.next(fields);) rows.push_back(fields);
  return rows;
}

TEST(RowReader, FindsTheSeparator) {
  EXPECT_EQ(rows_of("a, b\tc;d"), (Rows{{"a, b", "c;d"}}));
  EXPECT_EQ(rows_of("a, b;c"), (Rows{{"a, b", "c"}}));
  EXPECT_EQ(rows_of("a,b; c"), (Rows{{"a", "b; c"}}));
  EXPECT_EQ(rows_of("1,5;a\nb;c"), (Rows{{"1,5", "a"}, {"b", "c"}}));
  EXPECT_EQ(rows_of("\"a;b\",c"), (Rows{{"a;b", "c"}}));
  EXPECT_EQ(rows_of("\xEF\xBB\xBFsep=|\r\na,b|c"), (Rows{{"a,b", "c"}}));
  EXPECT_TRUE(testing::fails_with("sep=", [] { rows_of("a,b;c"); }));
}

TEST(RowReader, DropsBlankRowsAndLastFields) {
  EXPECT_EQ(rows_of("\n,,\r\n a , b ,,\r,c,d\n\n"), (Rows{{"a", "b"}, {"", "c", "d"}}));
  EXPECT_EQ(rows_of(""), Rows{});
}

TEST(RowReader, TakesQuotesWithinAFieldAsText) {
  EXPECT_EQ(rows_of("5\" disk,\"a\" b, \"c,\"\"d\"\"\" "), (Rows{{"5\" disk", "\"a\" b", "c,\"d\""}}));
  for (const char* text : {"a,b\n\"c,d\ne,f", "a,b\n\"c,d\n\"e\",f"})
    EXPECT_TRUE(testing::fails_with("line 2: a field starts with a quot", [&] { rows_of(text); }));
}

TEST(RowReader, CountsLinesWithinFields) {
  RowReader reader(lines_of("\nsep=,\na,\"b\n\nc\"\nd,e"));
  std::vector<std::string> fields;
  ASSERT_TRUE(reader.next(fields));
  EXPECT_EQ(reader.line_number(), 3);
  ASSERT_TRUE(reader.next(fields));
  EXPECT_EQ(reader.line_number(), 6);
}

TEST(RowReader, ReadsWhatRfc4180Writes) {
  constexpr std::string_view kCharacters = "ab ,;\t\"\n";
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const char separator = ",;\t"[seed % 3];
    Rows rows(1 + random() % 5, std::vector<std::string>(1 + random() % 4));
    std::string text;
    for (std::vector<std::string>& row : rows) {
      for (std::string& field : row) {
        for (size_t count = random() % 6; count > 0; --count)
          field += kCharacters[random() % kCharacters.size()];
        field = std::string(trim(field.insert(field.size() / 2, "x")));
        std::string written = field;
        replace_all(written, "\"", "\"\"");
        const bool needs_quotes = field.find_first_of(std::string{separator, '"', '\n'}) != std::string::npos;
        const char* quote = needs_quotes ? "\"" : "";
        text.append(quote).append(written).append(quote) += separator;
      }
      text.back() = '\n';
    }
    EXPECT_EQ(rows_of(text, separator), rows) << text;
  }
}

}  // namespace
}  // namespace tolka::text
