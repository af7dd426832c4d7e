#include "formats/tokenizer_files.h"

#include "support/scratch.h"
#include "support/tiny_sentencepiece.h"

namespace tolka::formats {
namespace {

using testing::fails_with;
using testing::tiny_model;
using text::Tokens;

StoredModel model_with(TokenizerKind kind, const std::map<std::string, std::string>& contents) {
  StoredModel model;
  model.config.encoder.layers = model.config.decoder.layers = 1;
  model.config.encoder.vocabulary = model.config.decoder.vocabulary = 120;
  model.tokenizer_files.kind = kind;
  model.tokenizer_files.contents = contents;
  model.tokenizer_files.special_pieces = {"</s>"};
  make_tokenizers(model, "folder");
  return model;
}

TEST(PieceLists, SplitAndJoinAtSpacesWithoutSentencePiece) {
  const std::vector<std::string> pieces{"</s>", "<unk>", "a", "", "b\"\n", "a", "\xC3", std::string(1, '\0')};
  const StoredModel model =
      model_with(TokenizerKind::kPieceList, {{"source_pieces.json", piece_list_text(pieces)}});
  EXPECT_EQ(model.source_tokenizer->pieces(), pieces);
  EXPECT_EQ(model.source_tokenizer->encode(" a  \xC3 c </s> "), (Tokens{2, 6, 1, 1}));
  EXPECT_EQ(model.target_tokenizer->decode({0, 5, 3, 1, 6, 4, 99, -1}), "a <unk> \uFFFD b\" ");
}

TEST(PieceLists, CutEachSideByItsOwnRules) {
  const std::string pieces = piece_list_text({"</s>", "<unk>", "<0xA4>", "<0xC3>", "▁cat", "s"});
  const StoredModel model = model_with(TokenizerKind::kPieceList,
                                       {{"source_pieces.json", pieces}, {"target.spm", tiny_model(true)}});
  EXPECT_EQ(model.source_tokenizer->encode("▁cat s cat"), (Tokens{4, 5, 1}));
  EXPECT_EQ(model.target_tokenizer->encode("catäs"), (Tokens{4, 3, 2, 5}));
  EXPECT_EQ(model.target_tokenizer->decode({4, 3, 2, 5, 0}), "catäs");
}

TEST(PieceLists, ReplaceCharactersOfTheSourceOnly) {
  const auto with = [](const char* replacements) {
    return model_with(TokenizerKind::kPieceList, {{"source_pieces.json", R"(["<unk>", "a", "..."])"},
                                                  {"source_replacements.json", replacements}});
  };
  const StoredModel model = with(R"({"…": " ...", "x": ""})");
  EXPECT_EQ(model.source_tokenizer->encode("xa…"), (Tokens{1, 2}));
  EXPECT_EQ(model.target_tokenizer->encode("xa…"), Tokens{0});
  EXPECT_TRUE(fails_with("only single characters", [&] { with(R"({"ab": ""})"); }));
}

TEST(PieceLists, AreRefusedIfDamaged) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{}", "not an array"},
      {R"(["<unk>", 7])", "piece 1 is 7"},
      {R"(["<unk>", [256]])", "piece 1 is [256]"},
      {R"(["a"])", "has no <unk>"},
      {R"(["a")", "truncated"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {piece_list_text(std::vector<std::string>(121, "<unk>")), "has 121 pieces"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(fails_with(c.second, [&] {
      model_with(TokenizerKind::kPieceList, {{"source_pieces.json", c.first}});
    }));
  }
  EXPECT_TRUE(
      fails_with("folder/source_pieces.json is missing", [] { model_with(TokenizerKind::kPieceList, {}); }));
}

TEST(MarianVocabularies, AreRefusedIfDamaged) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"<unk>": 0, "s": -1})", "only ids from 0 to 119"},
      {R"({"<unk>": 2000000000})", "only ids from 0 to 119"},
      {R"({"s": 0})", "has no <unk>"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(fails_with(c.second, [&] {
      model_with(TokenizerKind::kMarian,
                 {{"vocab.json", c.first}, {"source.spm", tiny_model()}, {"target.spm", tiny_model()}});
    }));
  }
}

TEST(MarianVocabularies, MayGiveTwoPiecesOneId) {
  const StoredModel model =
      model_with(TokenizerKind::kMarian, {{"vocab.json", R"({"<unk>": 0, "s": 1, "▁cat": 1})"},
                                          {"source.spm", tiny_model()},
                                          {"target.spm", tiny_model()}});
  EXPECT_EQ(model.source_tokenizer->encode("cats"), (Tokens{1, 1}));
  EXPECT_EQ(model.target_tokenizer->decode({1}), "cat");
}

TEST(M2mVocabularies, EndWithTheLanguages) {
  const StoredModel model = model_with(
      TokenizerKind::kMarian, {{"vocab.json", R"({"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "▁cat": 4})"},
                               {"sentencepiece.bpe.model", tiny_model()}});
  const text::Tokenizer& tokenizer = *model.target_tokenizer;
  EXPECT_EQ(tokenizer.find("__af__"), 5);
  EXPECT_EQ(tokenizer.find("__zu__"), 104);
  EXPECT_EQ(tokenizer.encode("cat dog"), (Tokens{4, 3}));
  EXPECT_EQ(tokenizer.decode({2, 21, 4, 0, 2}), "cat");
}

}  // namespace
}  // namespace tolka::formats
