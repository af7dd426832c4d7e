#include <algorithm>

#include "corpus/fixtures.h"
#include "corpus/parallel_corpus.h"

namespace tolka::corpus {
namespace {

using testing::fails_with;
using Lines = std::vector<std::string>;

class Tsv : public ::testing::Test {
 protected:
  ParallelFiles files(const std::string& text) const {
    ParallelFiles result{"", "", folder.write("tsv", text), "", ""};
    result.read_header = [](const Lines& row) -> std::optional<std::pair<size_t, size_t>> {
      const size_t source = std::find(row.begin(), row.end(), "source") - row.begin();
      const size_t target = std::find(row.begin(), row.end(), "target") - row.begin();
      if (std::max(source, target) == row.size()) return std::nullopt;
      return std::pair(source, target);
    };
    return result;
  }
  // Each pair that has two sides, as "source|target|weight".
  Lines read(const ParallelFiles& input) const {
    Lines pairs;
    ParallelCorpus(input, {folder.path()}).read([&](const TextPair& pair) {
      if (pair.source.empty() || pair.target.empty()) return;
      pairs.push_back(pair.source + "|" + pair.target);
      for (const float weight : pair.weights) pairs.back() += fmt::format("|{}", weight);
    });
    return pairs;
  }
  Lines read(const std::string& text) const { return read(files(text)); }
  ::testing::AssertionResult is_refused(const std::string& text, const std::string& words) const {
    return fails_with(words, [&] { read(text); });
  }
  static std::string repeated(const std::string& text, int count) {
    std::string result;
    for (int i = 0; i < count; ++i) result += text;
    return result;
  }

  testing::ScratchFolder folder;
};

TEST_F(Tsv, QuotesInPlainTextStay) {
  EXPECT_EQ(read("\"Go.\"\t\"Geh.\"\nHe went.\tEr ging.\n"),
            (Lines{"\"Go.\"|\"Geh.\"", "He went.|Er ging."}));
  EXPECT_EQ(read("\"a\"\t\"b\"\n\"a\" b\t\"c \"\"d\"\"\"\n"),
            (Lines{"\"a\"|\"b\"", "\"a\" b|\"c \"\"d\"\"\""}));
  EXPECT_EQ(read("a\t\"b\nc\td\"\n"), (Lines{"a|\"b", "c|d\""}));
  EXPECT_EQ(read("\"a\tb\"\n"), (Lines{"\"a|b\""}));
}

TEST_F(Tsv, ASpreadsheetsQuotesGo) {
  EXPECT_EQ(read("\"a\"\tb\nc\td\n\"5\"\" disk\"\te\n"), (Lines{"a|b", "c|d", "5\" disk|e"}));
  EXPECT_EQ(read("\"a\"\t\"b\"\t0.5\n\"c\"\t\"d\"\t2\n"), (Lines{"a|b|0.5", "c|d|2"}));
  EXPECT_EQ(read("a\t\"b\r\n\r\nc\"\r\nd\te\r\n"), (Lines{"a|b  c", "d|e"}));
  EXPECT_EQ(read("\"a\tb\"\tc\nd\te\n"), (Lines{"a b|c", "d|e"}));
  EXPECT_EQ(read("id\tsource\ttarget\n1\t\"a\nb\"\tc\n"), (Lines{"a b|c"}));
  EXPECT_EQ(read("x\ty\n" + repeated("\"a, b\"\tc\n", 4)).back(), "a, b|c");
}

TEST_F(Tsv, QuotesThatMayBeEitherAreRefused) {
  EXPECT_TRUE(is_refused("x\ty\n\"a, b\"\tc\n", "line 2: the quotes around a cell may be a spreadsheet's"));
  EXPECT_TRUE(is_refused(repeated("\"a\"\"\"\tb\n", 2) + "a\"\tb\n", "line 3: most cells with quotes"));
  EXPECT_TRUE(is_refused(repeated("\"a\"\t\"b\"\n", 9) + "\"a\\\"\"\t\"b\"\n", "line 10: most cells"));
  EXPECT_TRUE(is_refused(repeated("\"a\"\"\"\tb\n", 200'000) + "a\"\tb\n", "line 200001: the cells before"));
}

TEST_F(Tsv, AHeaderNamesTheColumns) {
  EXPECT_EQ(read("source\ttarget\na\tb\nsource\ttarget\nc\td\n"), (Lines{"a|b", "c|d"}));
  EXPECT_EQ(read("Title\n\nid\ttarget\tsource\tnote\t\n7\tb\ta\tx\t\n"), (Lines{"a|b"}));
  EXPECT_EQ(read("source\ttarget\tWeight\na\tb\t2019\n"), (Lines{"a|b|2019"}));
  EXPECT_TRUE(is_refused("Title\na\tb\n", "line 1: found 0 tabs"));
  EXPECT_TRUE(is_refused("id\tsource\ttarget\n1\ta\n", "line 2: found 1 tabs"));
}

TEST_F(Tsv, AFileOfWeightsHasALineForEachRow) {
  ParallelFiles input = files("source\ttarget\na\t\"b\nc\"\nd\te\n");
  input.weights = folder.write("weights", "2\n3\n");
  EXPECT_EQ(read(input), (Lines{"a|b c|2", "d|e|3"}));
  folder.write("weights", "1\n2\n3\n");
  EXPECT_TRUE(fails_with("has 2 rows beside its header", [&] { read(input); }));
}

TEST_F(Tsv, WholeNumbersThatMayBeIdsAreNoWeights) {
  std::string documents;
  for (int i = 0; i < 100; ++i) documents += fmt::format("a\tb\t{}\n", i / 5);
  for (const std::string& text :
       {documents, repeated("a\tb\t2019\n", 2), std::string("a\tb\t0\nc\td\t1\ne\tf\t2")})
    EXPECT_TRUE(is_refused(text, "may be ids or weights"));
  EXPECT_EQ(read(repeated("a\tb\t1\nc\td\t20\n", 9)).back(), "c|d|20");
}

TEST_F(Tsv, MariansHasNoHeaderAndNoQuoting) {
  ParallelFiles input = files("source\ttarget\n\"a\"\"\"\tb\n");
  input.fields = TsvFields();
  EXPECT_EQ(read(input), (Lines{"source|target", "\"a\"\"\"|b"}));
}

}  // namespace
}  // namespace tolka::corpus
