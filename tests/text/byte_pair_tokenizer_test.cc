#include "text/byte_pair_tokenizer.h"

#include <gtest/gtest.h>

#include <random>

#include "support/scratch.h"
#include "text/stages/gpt2_words.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using testing::fails_with;
using testing::ScratchFolder;
using Words = std::vector<std::string_view>;

// A byte's id is its value.
std::string vocabulary_json() {
  std::string json = "{";
  int spare = 0x100;
  for (int byte = 0; byte < 0x100; ++byte) {
    const bool is_hidden = byte <= 0x20 || (byte >= 0x7F && byte <= 0xA0) || byte == 0xAD;
    json += fmt::format(R"("\u{:04x}": {}, )", is_hidden ? spare++ : byte, byte);
  }
  return json +
         R"("bc": 256, "ab": 257, "abc": 258, "aa": 259, "aaaa": 260, "Ġa": 261, "<|endoftext|>": 262})";
}

std::string tokenizer_json() {
  return R"({"added_tokens": [{"id": 262, "content": "<|endoftext|>", "special": true}], "normalizer": null,
             "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "post_processor": null,
             "decoder": {"type": "ByteLevel"},
             "model": {"type": "BPE", "merges": ["b c", "a b", ["ab", "c"], "a a", "aa aa", "Ġ a"], "vocab": )" +
         vocabulary_json() + "}}";
}

std::shared_ptr<const Tokenizer> load(const std::string& json = tokenizer_json()) {
  const ScratchFolder folder;
  folder.write("tokenizer.json", json);
  return BytePairTokenizer::read(folder.path());
}

std::shared_ptr<const Tokenizer> load_with(const std::string& from, const std::string& to) {
  std::string json = tokenizer_json();
  return load(json.replace(json.find(from), from.size(), to));
}

Words words_of(std::string_view text) {
  Words words;
  for (; !text.empty(); text.remove_prefix(words.back().size())) words.push_back(first_gpt2_word(text));
  return words;
}

TEST(Gpt2Words, AreRunsOfOneKindOfCharacter) {
  EXPECT_EQ(words_of("We'll pay 12½€, naïvely!?'s I'M"),
            (Words{"We", "'ll", " pay", " 12½", "€,", " naïvely", "!?'", "s", " I", "'", "M"}));
  EXPECT_EQ(words_of("a   b\n\nc \nd\te  "),
            (Words{"a", "  ", " b", "\n", "\n", "c", " ", "\n", "d", "\t", "e", "  "}));
}

TEST(BytePairTokenizer, MergesByRankAndThenFromTheLeft) {
  const auto tokenizer = load();
  EXPECT_EQ(tokenizer->encode("abc"), (Tokens{'a', 256}));  // Though "abc" is a piece.
  EXPECT_EQ(tokenizer->encode("aaa a aaaa"), (Tokens{259, 'a', 261, ' ', 260}));
  EXPECT_EQ(tokenizer->encode(""), Tokens{});
  EXPECT_EQ(tokenizer->find("Ġa"), 261);
  EXPECT_EQ(tokenizer->pieces().size(), 263U);
}

TEST(BytePairTokenizer, EncodesAHugeWord) {
  EXPECT_EQ(load()->encode(std::string(1 << 20, 'a')), Tokens(1 << 18, 260));
}

TEST(BytePairTokenizer, KeepsSpecialTokensApartFromText) {
  const auto tokenizer = load();
  EXPECT_EQ(tokenizer->decode(tokenizer->encode("<|endoftext|>")), "<|endoftext|>");
  EXPECT_EQ(tokenizer->decode({261, 262, -1, 263, '\r', '\n'}), " a\r\n");
}

TEST(BytePairTokenizer, LosesNoByteAndDecodesToValidText) {
  const auto tokenizer = load();
  std::mt19937 random(1);
  std::string text;
  for (int i = 0; i < 20000; ++i) text += random() % 2 ? "abc '"[random() % 5] : static_cast<char>(random());
  const Tokens tokens = tokenizer->encode(text);
  std::string bytes;
  for (const int32_t id : tokens) bytes += tokenizer->bytes_of(id);
  EXPECT_EQ(bytes, text);
  EXPECT_TRUE(is_valid_utf8(tokenizer->decode(tokens)));
  EXPECT_EQ(tokenizer->decode({0xE2, 0x82, 'a', 0xE2, 0x82, 0xAC}), "\uFFFDa€");
}

TEST(BytePairTokenizer, AddsASpaceInFrontIfAsked) {
  const auto tokenizer = load_with("false", "true");
  EXPECT_EQ(tokenizer->encode("a"), Tokens{261});
  EXPECT_EQ(tokenizer->encode(" a"), Tokens{261});
}

TEST(BytePairTokenizer, ReadsTheOlderFiles) {
  const ScratchFolder folder;
  const auto read = [&] { return BytePairTokenizer::read(folder.path()); };
  folder.write("vocab.json", vocabulary_json());
  EXPECT_TRUE(fails_with("vocab.json and merges.txt", read));
  folder.write("merges.txt", "#version: 0.2\r\na a\r\nx y\r\n");
  EXPECT_TRUE(fails_with("merges.txt: the merge \"x y\" needs \"xy\"", read));
  folder.write("merges.txt", "a a\nxy");
  EXPECT_TRUE(fails_with("merges.txt: line 2: the merge \"xy\" is not two", read));
  folder.write("merges.txt", "#version: 0.2\r\na a\r\nĠ a");
  folder.write("added_tokens.json", R"({"[PAD]": 263})");
  EXPECT_EQ(read()->encode("a[PAD]"), (Tokens{'a', 263}));
  folder.write("special_tokens_map.json", R"({"pad_token": {"content": "[PAD]"}})");
  EXPECT_EQ(read()->encode("aaa a"), (Tokens{259, 'a', 261}));
  EXPECT_EQ(read()->find("[PAD]"), 263);
  EXPECT_EQ(read()->decode({262, 259, 263}), "aa");
  folder.write("tokenizer_config.json", R"({"add_prefix_space": true, "add_bos_token": false})");
  EXPECT_EQ(read()->encode("a"), Tokens{261});
  folder.write("tokenizer_config.json", R"({"add_bos_token": true, "bos_token": "<|endoftext|>"})");
  EXPECT_TRUE(fails_with("\"add_bos_token\"", read));
}

TEST(BytePairTokenizer, RefusesOtherKindsAndDamageByName) {
  const std::string deep = std::string(200000, '[') + std::string(200000, ']');
  const std::vector<std::array<std::string, 3>> cases{
      {"\"BPE\"", "\"Unigram\"", R"("model" is "Unigram")"},
      {"null", deep, "nested more than 32 levels"},
      {"or\": null", R"(or": {"type": "RobertaProcessing", "cls": ["a", 1], "sep": ["b", 2]})",
       "post_processor"},
      {": 262", ": 300", "has two ids, 262 and 300"},
      {": 257", ": 256", "both have the id 256"},
      {": 257", ": -1", "has the id -1"},
      {": 257", ": 4000000000", "has the id 4000000000"},
      {"b c", "bc", "is not two pieces"},
      {"\"b c\"", deep, "merge 1 is not two pieces"},
      {"}}}", "}", "tokenizer.json: parse error"},
      {"{", "version https://git-lfs", "Git LFS"},
  };
  for (const auto& c : cases) EXPECT_TRUE(fails_with(c[2], [&] { load_with(c[0], c[1]); })) << c[2];
}

}  // namespace
}  // namespace tolka::text
