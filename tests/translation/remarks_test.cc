// What is made of a language model's answer.

#include "api/translation/remarks.h"

#include <gtest/gtest.h>

#include "api/translation/inline_tags.h"

namespace tolka::api {
namespace {

TEST(Remarks, DoNotReachTheTranslation) {
  for (const char* answer :
       {" Guten Tag.", "Here is the translation:\n\nGuten Tag.", "Sure! The translation is: \"Guten Tag.\"",
        "**German:** Guten Tag.\n\nI hope that helps.", "```\nGuten Tag.\n```", "Übersetzung: „Guten Tag.“",
        "Guten Tag. (Note: this is formal.)", "Bitte sehr:\r\nGuten Tag.\r\n"}) {
    EXPECT_EQ(translation_in(answer, "Good day.", "German"), "Guten Tag.") << answer;
  }
  EXPECT_FALSE(has_translation("Here it is:\n\nGuten", "Good day."));
  EXPECT_TRUE(has_translation("Here it is:\n\nGuten Tag.\n", "Good day."));
}

TEST(Remarks, AreNotWhatTheSourceHasToo) {
  for (const auto& [source, answer] : {std::pair{"Translation: an art", "Übersetzung: eine Kunst"},
                                       {"\"Yes.\"", "„Ja.“"},
                                       {"Do this:", "Tu dies:"},
                                       {"He said so", "Er sagte: ja"},
                                       {"Go (note: now)", "Geh (Note: jetzt)"}}) {
    EXPECT_EQ(translation_in(answer, source, "German"), answer);
  }
  EXPECT_EQ(translation_in("The translation:\nTu dies:\nmore", "Do this:", "German"), "Tu dies:");
}

TEST(InlineTags, LeadTheWordsToTheirSourcesInAnyOrder) {
  const std::string source = "I saw the big red dog today";
  const std::vector<Span> marks{{6, 21}, {14, 17}, {22, 27}};
  EXPECT_EQ(with_tags(source, {0, source.size()}, marks), "I saw <b>the big <i>red</i> dog</b> <u>today</u>");
  EXPECT_EQ(with_tags(source, {10, source.size()}, marks), "big <i>red</i> dog <u>today</u>");
  std::string translation = "<u>Hoy </u> vi <b>el gran perro <i>rojo</i></b></em>";
  const std::vector<Link> links = take_tags(translation, source, marks);
  EXPECT_EQ(translation, "Hoy vi el gran perro rojo");
  std::vector<Word> words = words_of(translation);
  estimate_origins(words, source, links);
  const auto within = [&](Span mark) {
    std::string text;
    for (const Word& word : words) text += share_within(word, mark) > 0.5F ? word.text + " " : "";
    return text;
  };
  EXPECT_EQ(within(marks[0]), "el gran perro rojo ");
  EXPECT_EQ(within(marks[1]), "rojo ");
  EXPECT_EQ(within(marks[2]), "Hoy ");
}

}  // namespace
}  // namespace tolka::api
