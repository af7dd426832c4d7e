#include "support/peer_readers.h"

#include <random>

#include "formats/containers/zip.h"
#include "formats/llmc/header.h"
#include "support/scratch.h"

namespace tolka::formats {
namespace {

using namespace std::string_literals;
using marian::Pieces;
using testing::fails_with;

std::string sample(const std::string& name) {
  return read_file(Path(TOLKA_FORMAT_SAMPLES) / "peers" / name, 1 << 20);
}

TEST(MarianVocabulary, KeysAreBytesInEveryStyle) {
  const std::string text =
      "</s>: 0\n\"\\\"\\\\\\x84\\u00e9\": 1\r\nnull: 2\n'it''s': 3\n? long key\n: 4\na:b: "
      "5\n\xc2\x85\xff\x01: 6\n"
      "# A comment.\n\":\": 8\n1: 9\n?: 10\nbeyond: 11";
  EXPECT_EQ(marian::parse_vocabulary_map(text, 11),
            (Pieces{"</s>", "\"\\\xc2\x84é", "null", "it's", "long key", "a:b", "\xc2\x85\xff\x01", "", ":",
                    "1", "?"}));
  EXPECT_EQ(marian::parse_vocabulary_map(R"({"b":1, "\ud83d\ude00": 0})", 9), (Pieces{"😀", "b"}));
}

TEST(MarianVocabulary, FaultsAreFoundByLine) {
  for (const char* line : {"b: x", "\"b: 1", "b", "b: 0", "\"\\q\": 1", "\"\\ud800\": 1"}) {
    EXPECT_TRUE(fails_with("line 2", [&] { marian::parse_vocabulary_map("a: 0\n"s + line + "\n", 9); }))
        << line;
  }
  EXPECT_TRUE(fails_with("line 2", [] { marian::parse_vocabulary_list("a\n\nb\n", 9); }));
}

TEST(MarianVocabulary, AnyBytesAreReadBackAsWritten) {
  std::mt19937 random(1);
  Pieces pieces(2000);
  for (std::string& piece : pieces) {
    for (auto size = 1 + random() % 4; size > 0; --size) piece += static_cast<char>(random());
  }
  EXPECT_EQ(marian::parse_vocabulary_map(marian::vocabulary_map_text(pieces), 2000), pieces);
}

std::string letters_for(std::string_view file, std::string_view source,
                        const ShortlistPruning& pruning = {}) {
  const StoredModel model = testing::model_of_letters();
  const model::Shortlist list = parse_shortlist({"list", file}, model, pruning);
  return model.target_tokenizer->decode(list.tokens_for(model.source_tokenizer->encode(source), 28));
}

TEST(ShortlistFile, MarianTextKeepsTheLikeliestAndFillsToEight) {
  const char* text = "x m 0.5\ny m 0.1\nz\tm\t0.3\nw NULL 1\nv n 0.04\nu o 0.9\n";
  EXPECT_EQ(letters_for(text, "m n", {2, 2, 0.05F}), "</s> <unk> a b m n x z");
  EXPECT_TRUE(fails_with("list: line 2", [] { letters_for("x m 0.5\nx m\n", "m"); }));
}

TEST(ShortlistFile, AVocabularyMapMatchesRunsOfTokens) {
  const char* text = "\tq\na\tx\na b\ty unlisted\nb a\tz\nunlisted\tw\n";
  EXPECT_EQ(letters_for(text, "a b ?"), "</s> <unk> q x y");
  EXPECT_TRUE(fails_with("list: line 2", [] { letters_for("a\tx\nb\n", "a"); }));
}

TEST(LlmcTokenizer, MergesFollowFromTheOrderOfTokens) {
  const llmc::TokenList list{{"a", "b", " ", "\"", "ba", "ab", "aba", " aba", "bbb", "ab\""}, 9};
  const TokenizerFiles files = llmc::byte_pair_files(llmc::parse_token_list(llmc::token_list_bytes(list)));
  EXPECT_EQ(files.contents.at("merges.txt"), "#version: 0.2\nb a\na b\na ba\nĠ aba\n");
}

TEST(Inflate, AFileThatUnpacksWithoutEndIsRefused) {
  // A gzip member of a thousand zeros.
  const std::string member =
      "\x1f\x8b\x08\0\0\0\0\0\x02\x03\x63\x60\x18\x05\xa3\x60\x14\x0c\x77\0\0\x80\x17\x0b\x06\xe8\x03\0\0"s;
  EXPECT_EQ(gunzip(member + member), std::string(2000, '\0'));
  EXPECT_TRUE(fails_with("truncated", [&] { gunzip(member.substr(0, 20)); }));
  std::string many;
  for (int i = 0; i < 140000; ++i) many += member;
  EXPECT_TRUE(fails_with("unpacks to more than 128 MB", [&] { gunzip(many); }));
}

// Most changes go to the ends, where the headers and directories are.
void damage_repeatedly(void (*read)(const FileBytes&), const std::string& whole) {
  ASSERT_TRUE(testing::accepts(read, whole.data(), whole.size()));
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    // Of the exact size, so that a sanitizer sees a read past its end.
    std::vector<char> bytes(whole.data(),
                            whole.data() + (round % 10 == 0 ? random() % whole.size() : whole.size()));
    for (auto count = 1 + random() % 3; count > 0 && !bytes.empty(); --count) {
      const size_t distance = random() % std::min<size_t>(bytes.size(), size_t{16} << random() % 12);
      bytes[random() % 2 == 0 ? distance : bytes.size() - 1 - distance] = static_cast<char>(random());
    }
    refused += testing::accepts(read, bytes.data(), bytes.size()) ? 0 : 1;
  }
  EXPECT_GE(refused, 20);
}

TEST(PeerReaders, DamageGivesAnErrorOrAWholeModel) {
  damage_repeatedly(testing::read_marian_model, sample("marian/model.npz"));
  damage_repeatedly(testing::read_marian_options, sample("marian/model.npz.decoder.yml"));
  damage_repeatedly(testing::read_marian_vocabulary, sample("marian/src.yml"));
  damage_repeatedly(testing::read_ct2_model, sample("ct2/model.bin"));
  damage_repeatedly(testing::read_shortlist, "x m 0.5\ny m 0.1\nz n 0.3\n");
  damage_repeatedly(testing::read_llmc_tokenizer, llmc::token_list_bytes({{"a", "b", "ab", "abb"}, 3}));
  constexpr int kValues = (8 + 8 + 2) * 4 + 12 * 4 * 4 + 13 * 4;
  damage_repeatedly(testing::read_llmc_checkpoint, llmc::header_bytes({20240326, 3, 8, 5, 1, 1, 4, 8}) +
                                                       std::string(kValues * sizeof(float), '\0'));
}

}  // namespace
}  // namespace tolka::formats
