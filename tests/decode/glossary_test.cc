#include "tolka/glossary.h"

#include <fmt/format.h>

#include "support/scratch.h"

namespace tolka::testing {
namespace {

// The text, with each match replaced by its translation in brackets.
std::string marked_by(const Glossary& glossary, const std::string& text) {
  std::string result;
  size_t done = 0;
  for (const Glossary::Match& match : glossary.find(text)) {
    result += text.substr(done, match.offset - done) + "[" + match.target + "]";
    done = match.offset + match.size;
  }
  return result + text.substr(done);
}

std::string marked(const std::vector<Glossary::Term>& terms, const std::string& text) {
  return marked_by(Glossary(terms), text);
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

TEST(Glossary, ReadsTablesAsSpreadsheetsSaveThem) {
  for (const char* table : {
           "bike,Velo",
           "English\tGerman\tNote\nbike\tVelo\tSwiss\n",
           "\uFEFFsep=;\r\nEN;de_CH;;\r\n;;;\r\nbike;Velo;;\r\n",
           "Our terms,,\n\nEnglish (US),Deutsch,Note\nbike,Velo,\"Swiss,\nnot \"\"Rad\"\"\"\n,,note\n",
           "# Checked in May\n\tbike\tVelo\n",
           "Source term,Target term\nbike,Velo\nSource term,Target term\n",
           "translation,term\nVelo,bike\n",
           "Target (de),Source (en)\nVelo,bike\n",
           "ID,Domain,English,German\n1,Sport,bike,Velo\n",
           "Term,German\nbike,Velo\n",
           "bike,Velo,en,de\n",
       }) {
    for (const auto& [from, to] : {std::pair("", ""), {"en", "de"}, {"auto", "deu_Latn"}}) {
      EXPECT_EQ(marked_by(Glossary::parse(table, from, to), "bike English EN Term term Source term ID"),
                "[Velo] English EN Term term Source term ID")
          << table << from;
    }
  }
  EXPECT_TRUE(Glossary::parse("English,German\n").find("English").empty());
}

TEST(Glossary, AFirstRowThatIsNoHeaderIsATerm) {
  for (const auto& [term, translation] : {std::pair<std::string, std::string>("no", "nein"),
                                          {"German", "Deutsch"},
                                          {"source", "Quelle"},
                                          {"term", "Begriff"},
                                          {"target", "Ziel"},
                                          {"#1", "Nr. 1"}})
    EXPECT_EQ(marked_by(Glossary::parse(fmt::format("{},{}", term, translation), "en", "de"), term),
              '[' + translation + ']');
}

TEST(Glossary, TheLanguagesChooseTheColumns) {
  const auto with = [](const char* table, const char* from, const char* to) {
    return marked_by(Glossary::parse(table, from, to), "bike Velo dog");
  };
  const char* two = "English,German\nbike,Velo\n";
  EXPECT_EQ(with(two, "de", "en"), "bike [bike] dog");
  EXPECT_EQ(with(two, "", "en-GB"), "bike [bike] dog");
  EXPECT_EQ(with(two, "de", ""), "bike [bike] dog");
  const char* many =
      "de,en,fr,Chinese (Simplified),Chinese (Traditional)\nVelo,bike,vélo,单车,單車\nHund,dog\n";
  EXPECT_EQ(with(many, "en", "fr"), "[vélo] Velo dog");
  EXPECT_EQ(with(many, "en", "de"), "[Velo] Velo [Hund]");
  EXPECT_EQ(with(many, "de", "zh-TW"), "bike [單車] dog");
  EXPECT_TRUE(fails_with("choose the source language", [&] { with(many, "auto", "fr"); }));
  EXPECT_TRUE(fails_with("choose the target language", [&] { with(many, "", ""); }));
  EXPECT_TRUE(fails_with("is the target language, fr", [&] { with(two, "en", "fr"); }));
  EXPECT_TRUE(fails_with("if that row is a term", [&] { with("it,es\n", "en", "de"); }));
  EXPECT_TRUE(fails_with("is the target language, pt", [&] { with("en,pt-BR,pt-PT\n", "en", "pt"); }));
}

TEST(Glossary, ABadRowIsRefusedByItsLine) {
  const ScratchFolder folder;
  const auto fails = [&](const char* words, const char* table) {
    return fails_with(words, [&] { Glossary::read(folder.write("terms", table)); });
  };
  EXPECT_TRUE(fails("terms, line 3: 'cat dog' has no translation", "a,b,\"two\nlines\"\ncat dog\n"));
  EXPECT_TRUE(fails("line 1: 'cat' has no translation", "cat\na,b\n"));
  EXPECT_TRUE(fails("line 2: the translation 'c' has no term", "a,b\n,c\n"));
  EXPECT_TRUE(fails("line 2: a term or its translation has a line break", "a,b\nc,\"d\ne,5\"\n"));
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
