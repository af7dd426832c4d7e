#include <gtest/gtest.h>

#include "support/wild_translation.h"

namespace tolka::testing {
namespace {

std::string spelled(const api::Inlines& inlines) {
  std::string text;
  for (const api::Inline& item : inlines) {
    const std::string spellings[] = {item.text, "«", "»", "‹" + item.text + "›", "¤", "¶"};
    text += spellings[item.kind];
  }
  return text;
}

// Each sentence's words in capitals, in their order or in the reverse one, and aligned exactly.
std::string placed(std::string_view source, bool reverses = false) {
  const api::PreparedText passage(marked(source), {});
  std::vector<std::vector<api::Word>> translations;
  for (const api::Span& sentence : passage.sentences) {
    std::vector<api::Word>& words = translations.emplace_back(api::words_of(sentence.of(passage.text)));
    size_t end = sentence.start;
    for (api::Word& word : words) {
      const api::Span span{end + word.gap.size(), end + word.gap.size() + word.text.size()};
      end = span.end;
      word.origins = {{span, 1}};
      if (passage.object_at(span.start) != 0) word.copy = span;
      for (char& c : word.text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    }
    if (!reverses) continue;
    std::reverse(words.begin(), words.end());
    for (api::Word& word : words) word.gap = &word == &words.front() ? "" : " ";
  }
  return spelled(api::place_marks(passage, passage.sentences, std::move(translations)));
}

TEST(Marks, StayWhereTheWordsStay) {
  for (const std::string source :
       {"  one «two» three. «four «five»!» six  ", "«one. Two.» three ‹C›, «‹D› e»", "a ¤ b¤, ¤c «»d",
        "one.¤ Two¤ three ¤", "«¤ a» «b ¤» c", "the 1«st» of 12«3»\n\t«4 5»", "¤ a¶b.¶C d¶e", "«a»«b»",
        "a «¤» b"}) {
    std::string expected = source;
    for (char& c : expected) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    if (source == "the 1«st» of 12«3»\n\t«4 5»") expected = "THE 1«ST» OF «123»\n\t«4 5»";
    if (source == "«a»«b»") expected = "«AB»«»";
    EXPECT_EQ(placed(source), expected);
  }
}

TEST(Marks, FollowTheirWords) {
  EXPECT_EQ(placed("a «b «c» d» ‹e› f", true), "F ‹e› «D «C» B» A");
  EXPECT_EQ(placed("«a ‹b›» c¤ d", true), "D C¤ «‹b› A»");
  EXPECT_EQ(placed("one two¶six ten", true), "TEN SIX¶TWO ONE");
}

TEST(Marks, LeaveNoWordOutWhereAllTextWasInPairs) {
  const api::PreparedText passage(marked("«please read» «it»"), {});
  const std::vector<api::Word> words{{"", "bitte", {{{0, 6}, 1}}},
                                     {" ", "lies", {{{7, 11}, 1}}},
                                     {" ", "doch"},
                                     {" ", "es", {{{12, 14}, 1}}},
                                     {"", "!"}};
  EXPECT_EQ(spelled(api::place_marks(passage, passage.sentences, {words})), "«bitte lies doch» «es!»");
}

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Marks, AndProtectedSpansSurviveAnyModel) {
  const std::vector<std::string> kept{"{name}", "%1$d", "https://a.org/b", "🐕", "½", "Łódź", "\n", "\t",
                                      "<i>",    "</i>"};
  const std::vector<std::string> others{"one", "Two", "THE END", "cat", "dog.", "!", "12", "X1",
                                        "«",   "«",   "»",       "»",   "‹a›",  "¤", "¶"};
  const Glossary glossary({{"cat", "кот"}, {"one", "Öl"}});
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string source;
    for (size_t count = random() % 16; count > 0; --count) {
      const std::vector<std::string>& list = random() % 4 == 0 ? kept : others;
      source += list[random() % list.size()] + " ";
    }
    const api::Inlines translation = wild_translation(marked(source), glossary, random);
    const std::string text = spelled(translation);
    ASSERT_EQ(outline_of(translation), outline_of(marked(source))) << source << " became " << text;
    for (const std::string& span : kept)
      ASSERT_EQ(count_of(text, span), count_of(source, span)) << source << " became " << text;
  }
}

}  // namespace
}  // namespace tolka::testing
