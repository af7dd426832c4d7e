#include "text/tokenizer_json.h"

#include <random>

#include "support/scratch.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using testing::fails_with;

std::string sample(const std::string& name) {
  return read_file("tests/text/samples/" + name + ".json", 1 << 20);
}

std::shared_ptr<const Tokenizer> load(const std::string& json, bool clean_up_spaces = false) {
  return read_tokenizer_json({{{"tokenizer.json", json}}, "folder"}, clean_up_spaces);
}

std::string changed(const std::string& name, const std::string& from, const std::string& to) {
  std::string json = sample(name);
  return json.replace(json.find(from), from.size(), to);
}

TEST(TokenizerJson, FallsBackOnBytesAsLlama2Does) {
  const auto tokenizer = load(sample("byte_fallback"));
  EXPECT_EQ(tokenizer->encode("ab ä xy"), (Tokens{9, 5, 3, 4, 5, 0}));
  EXPECT_EQ(tokenizer->decode({1, 9, 5, 3, 4, 9, 2}), "ab ä ab");
  EXPECT_EQ(tokenizer->bytes_of(9), " ab");
  EXPECT_EQ(tokenizer->frame().before, Tokens{1});
  EXPECT_EQ(tokenizer->frame().after, Tokens{});
  EXPECT_EQ(tokenizer->encode_with_special("<s>ab</s>"), (Tokens{1, 9, 2}));
  Tokens quoting = tokenizer->encode("<s>ab");
  quoting.push_back(2);
  EXPECT_EQ(tokenizer->encode_with_special("<s>ab</s>", std::string(5, 1) + std::string(4, 0)), quoting);
}

TEST(TokenizerJson, SplitsByPatternAndKeepsWholeWordsAsLlama3Does) {
  const auto tokenizer = load(sample("split"));
  EXPECT_EQ(tokenizer->encode("1111 ba  ab"), (Tokens{5, 3, 3, 7, 2, 2, 6}));
  EXPECT_EQ(tokenizer->encode("a<think>b"), (Tokens{0, 9, 1}));
  EXPECT_EQ(tokenizer->encode("a<|x|>"), Tokens{0});
  EXPECT_EQ(tokenizer->encode_with_special("a <|x|> b"), (Tokens{0, 8, 2, 1}));
  EXPECT_EQ(tokenizer->decode({0, 8, 9, 7}), "a<think> ba");
}

TEST(TokenizerJson, FindsTheLikeliestUnigramsButNoSpecialOnes) {
  const auto tokenizer = load(sample("unigram"));
  EXPECT_EQ(tokenizer->encode("abc  ａｂ 猫猫c"), (Tokens{3, 6, 4, 2, 0, 7}));
  EXPECT_EQ(tokenizer->encode("</s>"), (Tokens{2, 0}));
  EXPECT_EQ(tokenizer->decode({3, 6, 4, 1}), "abc ab");
  EXPECT_EQ(tokenizer->frame().after, Tokens{1});
}

TEST(TokenizerJson, CutsWordPiecesAsBertDoes) {
  const auto tokenizer = load(sample("wordpiece"));
  EXPECT_EQ(tokenizer->encode("CÁ\u200Bts,\tcat猫 cats! catx catsssssss"),
            (Tokens{3, 5, 6, 3, 7, 3, 5, 0, 0, 0}));
  EXPECT_EQ(tokenizer->decode({1, 3, 5, 6, 7, 2}), "cats, 猫");
  EXPECT_EQ(tokenizer->frame().before, Tokens{1});
  EXPECT_EQ(tokenizer->frame().after, Tokens{2});
  EXPECT_EQ(load(changed("wordpiece", "\"cleanup\": true", "\"cleanup\": false"), true)->decode({3, 6}),
            "cat,");
}

TEST(TokenizerJson, RefusesWhatItDoesNotSupportByName) {
  const std::vector<std::array<std::string, 4>> cases{
      {"wordpiece", "BertNormalizer", "Nmt", R"("normalizer" is "Nmt")"},
      {"wordpiece", "BertPreTokenizer", "UnicodeScripts", R"("pre_tokenizer" is "UnicodeScripts")"},
      {"wordpiece", "BertProcessing", "Other", R"("post_processor" is "Other")"},
      {"wordpiece", R"("WordPiece", "prefix")", R"("CTC", "prefix")", R"("decoder" is "CTC")"},
      {"wordpiece", R"("WordPiece", "unk)", R"("WordLevel", "unk)", R"("model" is "WordLevel")"},
      {"wordpiece", "\"[SEP]\", 2]", "\"[SEP]\", 99]", "has the id 99"},
      {"split", "\"ignore_merges\": true", "\"dropout\": 0.1", R"("dropout" is 0.1)"},
      {"split", "Isolated", "Shuffled", R"("behavior" is "Shuffled")"},
      {"split", "{1,3}", "{1,3}+", R"(has "}+")"},
      {"split", "{1,3}", "(", "is invalid"},
      {"unigram", "\"unk_id\": 0", "\"unk_id\": 8", "has the id 8"},
      {"unigram", "[\"c\", -3.0]", "[\"c\"]", "entry 8 of the vocabulary"},
      {"unigram", "\"NFKC\"", R"("Precompiled", "precompiled_charsmap": "/////w==")", "is damaged"},
      {"byte_fallback", "\"stop\": 0", "\"stop\": 1", R"("stop" is 1)"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c[3], [&] { load(changed(c[0], c[1], c[2])); })) << c[3];
}

TEST(TokenizerJson, BoundsTheWorkThatAFileCanAskFor) {
  const auto backtracks = load(changed("split", " ?\\\\p{L}+", "(?:a+)+[bc]$"));
  EXPECT_TRUE(fails_with("gave up", [&] { backtracks->encode(std::string(200, 'a') + "b!"); }));
  const auto swells =
      load(changed("byte_fallback", "\"content\": \"▁\"", "\"content\": \"" + std::string(999, 'a') + "\""));
  EXPECT_TRUE(fails_with("normalizer makes more", [&] { swells->encode("a b c"); }));
}

TEST(TokenizerJson, SurvivesDamageAndAnyBytes) {
  std::mt19937 random(1);
  for (const char* name : {"byte_fallback", "split", "unigram", "wordpiece"}) {
    int loaded = 0;
    for (int round = 0; round < 300; ++round) {
      std::string json = sample(name);
      json[random() % json.size()] = "019\"[]{}, a"[random() % 11];
      std::string text = "ab cats 11 <s> ";
      for (int i = 0; i < 8; ++i) text += static_cast<char>(random());
      try {
        const auto tokenizer = load(json);
        ++loaded;
        const Tokens tokens = tokenizer->encode_with_special(text);
        for (const int32_t id : tokens)
          ASSERT_LT(static_cast<size_t>(id), tokenizer->pieces().size()) << json;
        EXPECT_TRUE(is_valid_utf8(tokenizer->decode(tokens))) << json;
      } catch (const Error&) {
        continue;
      }
    }
    EXPECT_GT(loaded, 20) << name;
  }
}

}  // namespace
}  // namespace tolka::text
