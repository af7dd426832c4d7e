#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "corpus/fixtures.h"
#include "corpus/hashing.h"
#include "corpus/pair_batches.h"
#include "corpus/tokenized_pairs.h"
#include "corpus/vocabulary.h"
#include "text/sentencepiece_tokenizer.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

using testing::fails_with;

class Parallel : public ::testing::Test {
 protected:
  ParallelFiles sides(const std::string& source, const std::string& target,
                      const std::string& weights = "") const {
    return {folder.write("source", source), folder.write("target", target), "",
            weights.empty() ? "" : folder.write("weights", weights), ""};
  }
  ParallelFiles tsv(const std::string& text) const { return {"", "", folder.write("tsv", text), "", ""}; }
  ParallelCorpus survey(const ParallelFiles& files) const { return {files, {folder.path()}}; }
  ::testing::AssertionResult is_refused(const ParallelFiles& files, const std::string& words) const {
    return fails_with(words, [&] { survey(files); });
  }
  std::shared_ptr<TokenizedPairs> tokenize(const ParallelCorpus& corpus,
                                           const Progress& progress = {}) const {
    return std::make_shared<TokenizedPairs>(corpus, tokenizer, tokenizer, format, folder.path(), 2, progress);
  }
  // Sorted by source.
  std::vector<Example> examples_of(const ParallelCorpus& corpus) const {
    const auto pairs = tokenize(corpus);
    std::vector<Example> examples = take_examples(*pair_batches(pairs, 0, 100), pairs->counts().examples);
    std::sort(examples.begin(), examples.end(), [](auto& a, auto& b) { return a.source < b.source; });
    return examples;
  }
  static std::string many_pairs(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format("{} {}\t{}\t0.5\n", i / 1000, i % 1000, i % 1000);
    return text;
  }

  testing::ScratchFolder folder;
  NumberTokenizer tokenizer;
  PairFormat format{{}, 0, 9, 0, 5};
};

TEST_F(Parallel, UnequalLengthsAreRefusedWithBothCounts) {
  const std::string path = folder.path();
  EXPECT_TRUE(
      is_refused(sides("1\n2\n3\n4\n", "1\n2"), "source has 4 lines, but " + path + "/target has 2;"));
  EXPECT_TRUE(is_refused(sides("1\n", "1\n2\n3\n"), "source has 1 lines, but " + path + "/target has 3;"));
  EXPECT_TRUE(is_refused(sides("1\n2\n", "1\n2\n", "1\n"), "has 2 lines, but " + path + "/weights has 1;"));
  EXPECT_TRUE(fails_with("target has 2;", [&] { read_pairs(sides("1\n", "1\n2\n")); }));
}

TEST_F(Parallel, MalformedInputIsRefusedByLine) {
  EXPECT_TRUE(is_refused(tsv("a b\n"), "tsv, line 1: found 0 tabs"));
  EXPECT_TRUE(is_refused(tsv("a\tb\t1\t1\n"), "tsv, line 1: found 3 tabs"));
  EXPECT_TRUE(is_refused(tsv("a\tb\n\nin\tthe year\t2019\n"), "tsv, line 3: found 2 tabs"));
  for (const std::string weight : {"-1", "nan", "inf", "1e99", "0,5", "0-0"}) {
    EXPECT_TRUE(is_refused(tsv("a\tb\t1\na\tb\t1 " + weight), "line 2: \"" + weight + "\" is not a weight"));
  }
  ParallelFiles twice = tsv("a\tb\t1\n");
  twice.weights = folder.write("weights", "1\n");
  EXPECT_TRUE(is_refused(twice, "one place only"));
  EXPECT_TRUE(is_refused(sides("", ""), "found no pair"));
  EXPECT_TRUE(is_refused({"-", "-", "", "", ""}, "only one file"));
  EXPECT_TRUE(is_refused({"a", "", "", "", ""}, "either a source file and a target file"));
}

TEST_F(Parallel, FingerprintFollowsTheTextAndNotItsForm) {
  const std::string fingerprint = survey(sides("ab\né\n", "c\nd\n")).fingerprint();
  EXPECT_EQ(survey(tsv("ab\tc\r\né\td")).fingerprint(), fingerprint);
  ParallelFiles packed = sides("", "c\nd\n");
  packed.encoding = "latin1";
  gzFile file = gzopen(packed.source.c_str(), "wb");
  gzputs(file, "ab\n\xE9\n");
  gzclose(file);
  EXPECT_EQ(survey(packed).fingerprint(), fingerprint);

  for (const char* other : {"a\tbc\né\td", "é\td\nab\tc", "ab\tc\t2\né\td\t1"}) {
    EXPECT_NE(survey(tsv(other)).fingerprint(), fingerprint) << other;
  }
}

TEST_F(Parallel, APipeBehavesLikeAFile) {
  const std::string text = many_pairs(30'000);
  const std::string pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::thread writer([&] { folder.write("pipe", text); });
  const ParallelCorpus piped = survey({"", "", pipe, "", ""});
  writer.join();
  const ParallelCorpus stored = survey(tsv(text));
  EXPECT_EQ(piped.pairs(), 30'000);
  EXPECT_EQ(piped.fingerprint(), stored.fingerprint());
  EXPECT_TRUE(examples_of(piped) == examples_of(stored));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST_F(Parallel, SampleIsBoundedSeededAndEven) {
  std::string text;
  for (int i = 0; i < 10'000; ++i) text += fmt::format("s{:04}\tt{:04}\n", i, i);
  const ParallelFiles files = tsv(text);
  const auto sample = [&](uint64_t seed) { return ParallelCorpus(files, {"", seed, 100'000}).take_sample(); };
  const std::vector<std::string> lines = sample(1);
  EXPECT_NEAR(lines.size(), 1000, 100);
  EXPECT_EQ(lines, sample(1));
  EXPECT_NE(lines, sample(2));
  const auto is_late_source = [](const std::string& line) { return line[0] == 's' && line[1] >= '5'; };
  EXPECT_NEAR(std::count_if(lines.begin(), lines.end(), is_late_source), 250, 60);
}

TEST_F(Parallel, EmptyAndLongPairsAreSkippedAndCounted) {
  format.source_prefix = {70'000};
  const ParallelCorpus corpus =
      survey(tsv("1 2 3\t4 5 6 7\n\n \t1\n1\tnothing\n1 2 3 4\t1\n1\t1 2 3 4 5\n2\t3\n"));
  const ExampleCounts counts = tokenize(corpus)->counts();
  EXPECT_EQ(
      (std::vector{counts.examples, counts.empty, counts.too_long, counts.source_tokens, counts.labels}),
      (std::vector<Index>{2, 3, 2, 8, 7}));
  EXPECT_TRUE(examples_of(corpus) == (std::vector<Example>{{{70'000, 1, 2, 3, 0}, {9, 4, 5, 6, 7, 0}, {}},
                                                           {{70'000, 2, 0}, {9, 3, 0}, {}}}));
  EXPECT_TRUE(fails_with("1 have an empty side, and 1 a side of more than 5",
                         [&] { tokenize(survey(tsv("\n1 2 3 4 5\t1\n"))); }));
}

TEST_F(Parallel, LongSourcesLimitABatch) {
  format.max_length = 10;
  const auto pairs = tokenize(survey(tsv("1 2 3 4 5 6 7 8 9\t1\n")));
  EXPECT_EQ(pair_batches(pairs, 0, 20)->next()->examples.size(), 4U);
}

TEST_F(Parallel, WeightsAreForLinesOrForTokens) {
  using Weights = std::vector<float>;
  std::vector<Example> examples = examples_of(survey(sides("1\n2\n", "1 2\n3\n", "0.5\n0\n")));
  EXPECT_EQ(examples[0].weights, (Weights{0.5, 0.5, 0.5}));
  EXPECT_EQ(examples[1].weights, (Weights{0, 0}));
  examples = examples_of(survey(tsv("1\t1 2\t2 3\n2\t3\t4\n3\t3\t\n")));
  EXPECT_EQ(examples[0].weights, (Weights{2, 3, 1}));
  EXPECT_EQ(examples[1].weights, (Weights{4, 1}));
  EXPECT_EQ(examples[2].weights, Weights{});
  EXPECT_TRUE(fails_with("tsv, line 9001: found 3 weights, but the target has 2 tokens",
                         [&] { tokenize(survey(tsv(many_pairs(9000) + "1\t1\t1 1 1\n"))); }));
}

TEST_F(Parallel, AChangeAfterTheSurveyIsRefused) {
  const ParallelCorpus corpus = survey(tsv("1\t2\n"));
  tsv("1\t3\n");
  EXPECT_TRUE(fails_with("changed while", [&] { tokenize(corpus); }));
}

TEST_F(Parallel, ProgressCanCancel) {
  const ParallelFiles files = tsv(many_pairs(20'000));
  const Progress cancel = [](Index /*done*/, std::optional<double> fraction) {
    require(*fraction < 0.2, "enough");
  };
  EXPECT_TRUE(fails_with("enough", [&] { ParallelCorpus(files, {}, cancel); }));
  EXPECT_TRUE(fails_with("enough", [&] { tokenize(survey(files), cancel); }));
}

TEST_F(Parallel, AFullDiskIsNamed) {
  const ParallelCorpus corpus = survey(tsv(many_pairs(1000)));
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit small{1000, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto result =
      fails_with("cannot write to a temporary file in " + folder.path().string(), [&] { tokenize(corpus); });
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(result);
}

TEST_F(Parallel, AValidationSetKeepsItsBlankPairs) {
  const std::vector<TextPair> pairs = read_pairs(tsv("a\tb\n\nc\t\n"));
  ASSERT_EQ(pairs.size(), 3U);
  EXPECT_EQ(pairs[0].target + pairs[1].source + pairs[2].source, "bc");
}

// Words of the first `letters` characters from `first` on, the earlier ones being commoner.
std::vector<std::string> random_lines(char32_t first, int letters) {
  std::vector<std::string> lines(300);
  uint64_t draws = 0;
  for (std::string& line : lines) {
    for (int i = 1; i < 30; ++i) {
      const uint64_t range = 1 + mix(0, draws++) % letters;
      text::append_utf8(i % 5 == 0 ? U' ' : first + mix(0, draws++) % range, line);
    }
  }
  return lines;
}

TEST_F(Parallel, VocabularyIsRepeatableSilentAndCoversTheText) {
  std::vector<std::string> lines = random_lines(U'a', 26);
  lines.emplace_back("ß");
  ::testing::internal::CaptureStderr();
  const std::string model = learn_vocabulary(lines, 200);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(model == learn_vocabulary(lines, 200));
  const text::SentencePieceTokenizer learnt(folder.write("model", model));
  EXPECT_EQ(learnt.pieces().size(), 200U);
  EXPECT_EQ(learnt.find("</s>"), kLearntEndId);
  EXPECT_EQ(learnt.find("<unk>"), kLearntUnknownId);
  EXPECT_FALSE(learnt.find("<s>"));
  for (const std::string& line : lines) EXPECT_EQ(learnt.decode(learnt.encode(line)), line);
}

TEST_F(Parallel, VocabularyFitsASmallTextAndALargeAlphabet) {
  const text::SentencePieceTokenizer small(folder.write("small", learn_vocabulary({"a cat", "a hat"}, 8000)));
  EXPECT_LT(small.pieces().size(), 30U);
  EXPECT_EQ(small.decode(small.encode("a cat")), "a cat");
  const text::SentencePieceTokenizer wide(
      folder.write("wide", learn_vocabulary(random_lines(U'一', 500), 100)));
  EXPECT_EQ(wide.pieces().size(), 100U);
  EXPECT_TRUE(wide.find("一"));
  EXPECT_TRUE(fails_with("no text", [] { learn_vocabulary({" "}, 100); }));
}

}  // namespace
}  // namespace tolka::corpus
