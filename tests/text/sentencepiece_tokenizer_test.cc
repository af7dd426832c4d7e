#include "text/sentencepiece_tokenizer.h"

#include <random>

#include "support/scratch.h"
#include "support/tiny_sentencepiece.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using namespace std::string_literals;
using testing::fails_with;
using testing::field;
using testing::tiny_model;

PieceList list_of(const std::vector<std::string>& pieces) {
  const PieceTable table(pieces);
  return {table, table.find("<unk>").value_or(0), {"</s>", "<pad>", "<unk>"}};
}

SentencePieceTokenizer load(const std::string& model, const std::optional<PieceList>& vocabulary = {},
                            bool clean_up_spaces = false) {
  return {model, "source.spm", vocabulary, clean_up_spaces};
}

SentencePieceTokenizer marian_tokenizer() {
  return load(tiny_model(), list_of({"</s>", "<unk>", "s", "▁cat", "▁the", "▁", "▁Katze", "ß", ">>deu<<",
                                     "a\r\nb", "", "<pad>"}));
}

TEST(SentencePieceTokenizer, UsesSentencePieceIdsWithoutAVocabulary) {
  const SentencePieceTokenizer tokenizer = load(tiny_model());
  EXPECT_EQ(tokenizer.encode(" the  cats ß"), (Tokens{4, 5, 6, 3, 2}));
  EXPECT_EQ(tokenizer.encode(""), Tokens{});
  EXPECT_EQ(tokenizer.encode("</s>"), (Tokens{3, 2, 6, 2}));
  EXPECT_EQ(tokenizer.decode({0, 4, 2, 5, 6, 1, 8, 32100, -1}), "the cats");
  EXPECT_EQ(tokenizer.find("</s>"), 1);
  EXPECT_EQ(tokenizer.find("absent"), std::nullopt);
  EXPECT_EQ(tokenizer.pieces().size(), 8U);
}

TEST(SentencePieceTokenizer, MapsPiecesThroughAVocabulary) {
  const SentencePieceTokenizer tokenizer = marian_tokenizer();
  EXPECT_EQ(tokenizer.encode("the cats"), (Tokens{4, 3, 2}));
  EXPECT_EQ(tokenizer.encode("the dog"), (Tokens{4, 1}));
  EXPECT_EQ(tokenizer.encode("catß é"), (Tokens{3, 7, 5, 1}));
  EXPECT_EQ(tokenizer.encode("<pad>"), (Tokens{5, 1}));
  EXPECT_EQ(tokenizer.decode({11, 5, 4, 6, 1, 7, 10, 5, 0, 12}), "the Katzeß");
  EXPECT_EQ(tokenizer.decode({9}), "a  b");
  EXPECT_EQ(tokenizer.pieces()[6], "▁Katze");
  EXPECT_EQ(tokenizer.pieces()[10], "");
}

TEST(SentencePieceTokenizer, TakesAKnownLanguageTagAtTheStart) {
  const SentencePieceTokenizer tokenizer = marian_tokenizer();
  EXPECT_EQ(tokenizer.encode(">>deu<< the cat"), (Tokens{8, 4, 3}));
  EXPECT_EQ(tokenizer.encode(">>fra<< cat"), (Tokens{5, 1, 3}));
}

TEST(SentencePieceTokenizer, DecodesBytePiecesToOneValidLine) {
  const SentencePieceTokenizer tokenizer = load(tiny_model(true));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("the 猫")), "the 猫");
  EXPECT_EQ(tokenizer.decode({4, 8 + 0xE7, 8 + '\n', 8 + '\r', 6}), "the\uFFFD  s");
}

TEST(SentencePieceTokenizer, CleansUpSpacesAsTheModelAsks) {
  const testing::ScratchFolder folder;
  const Path path = folder.write("spiece.model", tiny_model(true));
  const std::string text = "the cat 's dog , the dog ' s cat ?";
  const Tokens tokens = SentencePieceTokenizer(path).encode(text);
  EXPECT_EQ(SentencePieceTokenizer(path).decode(tokens), "the cat's dog, the dog's cat?");
  EXPECT_EQ(load(tiny_model(true)).decode(tokens), text);
  const PieceList vocabulary = list_of({"<unk>", "▁cat", "▁?"});
  EXPECT_EQ(load(tiny_model(), vocabulary).decode({1, 2}), "cat ?");
  EXPECT_EQ(load(tiny_model(), vocabulary, true).decode({1, 2}), "cat?");
}

TEST(SentencePieceTokenizer, RefusesWhatIsNotAWholeModel) {
  EXPECT_TRUE(fails_with("source.spm is not a usable", [] { load("<html>Not found</html>"); }));
  const std::string model = tiny_model();
  for (size_t size = 0; size < model.size(); ++size) {
    EXPECT_TRUE(fails_with("cut short", [&] { load(model.substr(0, size)); })) << size;
  }
  const std::string link_past_the_end = "\x04\0\0\0\0\xFC\xFF\x7Fx\0"s;
  EXPECT_TRUE(fails_with("rules are damaged", [&] { load(model + field(3, field(2, link_past_the_end))); }));
  const std::string hidden = field(3, field(2, link_past_the_end)) + field(3, "");
  EXPECT_TRUE(fails_with("rules are damaged", [&] { load(model + hidden); }));
}

TEST(SentencePieceTokenizer, FindsTheUnknownPieceUnderAnyName) {
  const std::string model = testing::piece_field("▁") + testing::piece_field("[?]", testing::kUnknown) +
                            field(3, field(1, "identity"));
  EXPECT_EQ(load(model).encode("x"), (Tokens{0, 1}));
}

TEST(SentencePieceTokenizer, SurvivesDamageToARealModel) {
  const Path path = "../shared/models/multi30k-en-de/source.spm";
  if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
  const std::string model = read_file(path, 1 << 20);
  const std::string text = "Zwei Männer ﬁnden ５ Äpfel.";
  const SentencePieceTokenizer intact = load(model);
  EXPECT_EQ(intact.decode(intact.encode(text)), "Zwei Männer finden 5 Äpfel.");

  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::string damaged = model;
    const size_t start = random() % (model.size() - 64);
    for (size_t count = 1U << random() % 7; count-- > 0;)
      damaged[start + count] = static_cast<char>(random());
    try {
      const SentencePieceTokenizer tokenizer = load(damaged);
      EXPECT_TRUE(is_valid_utf8(tokenizer.decode(tokenizer.encode(text)))) << "seed " << seed;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("SentencePiece"), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace tolka::text
