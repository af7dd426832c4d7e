#include "tolka/glossary.h"

#include "support/scratch.h"

namespace tolka::testing {
namespace {

// The text, with each match replaced by its translation in brackets.
std::string marked(const std::vector<Glossary::Term>& terms, const std::string& text) {
  std::string result;
  size_t done = 0;
  for (const Glossary::Match& match : Glossary(terms).find(text)) {
    result += text.substr(done, match.offset - done) + "[" + match.target + "]";
    done = match.offset + match.size;
  }
  return result + text.substr(done);
}

TEST(Glossary, MatchesWholeWords) {
  EXPECT_EQ(marked({{"cat", "K"}}, "cat, cats, scat, cat2, caté, (cat)"),
            "[K], cats, scat, cat2, caté, ([K])");
  EXPECT_EQ(marked({{"C++", "K"}}, "C++17 or ABC++"), "[K]17 or ABC++");
  EXPECT_EQ(marked({{"猫", "K"}}, "我的猫很好"), "我的[K]很好");
  EXPECT_TRUE(Glossary().find("cat").empty());
}

TEST(Glossary, LowerCaseMatchesCapitalsButNotTheReverse) {
  EXPECT_EQ(marked({{"été", "S"}, {"US", "V"}}, "Été ÉTÉ us US Us"), "[S] [S] us [V] Us");
  EXPECT_EQ(marked({{"apple", "fruit"}, {"Apple", "firm"}}, "apple Apple"), "[fruit] [firm]");
}

TEST(Glossary, TheFirstAndThenTheLongestWins) {
  const std::vector<Glossary::Term> terms{{"hot", "H"}, {"hot dog", "W"}, {"dog park", "P"}};
  EXPECT_EQ(marked(terms, "hot \t dog park, hot dogs, dog park"), "[W] park, [H] dogs, [P]");
}

TEST(Glossary, AnAccentMatchesJoinedOrApart) {
  EXPECT_EQ(marked({{"cafe\u0301", "Ko\u0308ln"}}, "caf\u00e9 cafe\u0301 cafe"),
            "[K\u00f6ln] [K\u00f6ln] cafe");
}

TEST(Glossary, ReadsASpreadsheetsQuotes) {
  const ScratchFolder folder;
  const Path file = folder.write("terms", "\"inch\"\t\"1\"\" Zoll\"\r\n\nsay \"hi\"\t\"hallo\" sagen\n");
  const std::vector<Glossary::Match> matches = Glossary::read(file).find("inch, say \"hi\"");
  ASSERT_EQ(matches.size(), 2U);
  EXPECT_EQ(matches[0].target, "1\" Zoll");
  EXPECT_EQ(matches[1].target, "\"hallo\" sagen");
}

TEST(Glossary, RefusesWhatIsUnclear) {
  const auto fails = [](const char* words, const std::vector<Glossary::Term>& terms) {
    return fails_with(words, [&] { marked(terms, ""); });
  };
  EXPECT_TRUE(fails("both as 'x' and as 'y'", {{"a b", "x"}, {"a  b ", "y"}}));
  EXPECT_TRUE(fails("blank", {{"a", " "}}));
  EXPECT_TRUE(fails("UTF-8", {{"\xff", "a"}}));
  EXPECT_EQ(marked({{"a", "x"}, {"a", "x"}}, "a"), "[x]");
}

}  // namespace
}  // namespace tolka::testing
