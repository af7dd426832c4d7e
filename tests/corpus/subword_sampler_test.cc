#include "text/subword_sampler.h"

#include <gtest/gtest.h>
#include <sentencepiece_processor.h>

#include <map>
#include <random>

#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/pair_encoder.h"
#include "corpus/vocabulary.h"
#include "text/sentencepiece_file.h"
#include "text/sentencepiece_tokenizer.h"

namespace tolka::corpus {
namespace {

std::string learn(const std::string& kind) {
  const char* const syllables[] = {"ba", "na", "nä", "an", "ab", "a", " ", " "};
  std::mt19937 random(1);
  std::vector<std::string> lines(300);
  for (std::string& line : lines) {
    for (int i = 0; i < 12; ++i) line += syllables[random() % 8];
  }
  return learn_vocabulary_by_flags(
      lines, 300, "--num_threads=1 --byte_fallback=true --user_defined_symbols=nab --model_type=" + kind);
}

TEST(SubwordSampler, DrawsAsSentencePieceDoes) {
  constexpr int kDraws = 20000;
  for (const char* kind : {"unigram", "bpe"}) {
    const std::string model = learn(kind);
    const auto processor = text::load_sentencepiece(model, kind);
    const text::SubwordSampler sampler(model, kind, 0.3F);
    const std::string line = "bananä ☃ba";
    const text::Tokens usual = processor->EncodeAsIds(line);
    std::map<text::Tokens, std::array<int, 2>> counts;
    for (int i = 0; i < kDraws; ++i) {
      ++counts[sampler.sample(usual, mix(1, i))][0];
      ++counts[processor->SampleEncodeAsIds(line, -1, 0.3F)][1];
    }
    EXPECT_GT(counts.size(), 10U);
    // The library's draws cannot be seeded, so the bound is six deviations.
    for (const auto& [tokens, both] : counts)
      EXPECT_NEAR(both[0], both[1], 6 * std::sqrt(both[0] + both[1] + 1)) << kind;
    const int symbol = processor->PieceToId("nab");
    for (int i = 0; i < 20; ++i) EXPECT_EQ(sampler.sample({symbol}, mix(1, i)), text::Tokens{symbol});
  }
}

TEST(SubwordSampler, CarriesLinksAndWeightsAlong) {
  const std::string model = learn("bpe");
  const auto tokenizer = std::make_shared<text::SentencePieceTokenizer>(model, "bpe", std::nullopt, false);
  ASSERT_EQ(tokenizer->encode("ba a").size(), 2U);
  const PairEncoder::Side letters{tokenizer, std::make_shared<text::SubwordSampler>(model, "bpe", 1)};
  PairEncoder::Options options;
  options.sides = {letters, letters};
  options.has_links = options.weighs_tokens = true;
  const Example example = PairEncoder(options)({"ba a", "ba a", {2, 3}, {{0, 1}}}, 1).value();
  EXPECT_EQ(example.weights, (std::vector<float>{2, 2, 2, 3, 3, 1}));
  std::string links;
  for (const Link& link : example.links) links += fmt::format("{}-{} ", link.source, link.target);
  EXPECT_EQ(links, "0-3 1-3 2-3 0-4 1-4 2-4 5-5 ");
}

}  // namespace
}  // namespace tolka::corpus
