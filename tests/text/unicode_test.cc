#include "text/unicode.h"

#include <gtest/gtest.h>

namespace tolka::text {
namespace {

TEST(Unicode, AcceptsOnlyWellFormedUtf8) {
  for (const char* good : {"", "plain", "Grüße 世界 🙂", "\uFFFD", "\uD7FF\uE000", "\U0010FFFF"}) {
    EXPECT_TRUE(is_valid_utf8(good)) << good;
  }
  for (const char* bad : {"\x80", "\xC3", "\xC3(", "\xC0\xAF", "\xE0\x80\xAF", "\xF0\x80\x80\xAF",
                          "\xED\xA0\x80", "\xED\xBF\xBF", "\xF4\x90\x80\x80", "\xF0\x9F\x99", "\xFF"}) {
    EXPECT_FALSE(is_valid_utf8(bad)) << bad;
    EXPECT_TRUE(is_valid_utf8(repair_utf8(bad))) << bad;
  }
  EXPECT_EQ(repair_utf8("ü\xFF!"), "ü\uFFFD!");
}

TEST(Unicode, BlankMeansNothingVisible) {
  for (const char* blank :
       {"", " \t\f", "\u00A0\u3000\u2028\u0085", "\u200B\u200C\u200F\u2060\uFEFF\u00AD"}) {
    EXPECT_TRUE(is_blank(blank)) << blank;
  }
  for (const char* visible : {" a ", "\u200B.", "世", "\xFF"}) EXPECT_FALSE(is_blank(visible)) << visible;
}

TEST(Unicode, TrimsWholeCharacters) {
  EXPECT_EQ(trim("\u3000 a b\u00A0\t"), "a b");
  EXPECT_EQ(trim("voilà"), "voilà");  // Its last byte is also that of U+00A0.
  EXPECT_EQ(trim(" \x80"), "\x80");
  EXPECT_EQ(trim("  "), "");
}

}  // namespace
}  // namespace tolka::text
