#include <algorithm>
#include <numeric>

#include "corpus/fixtures.h"
#include "corpus/hellaswag.h"
#include "corpus/packing.h"
#include "corpus/shards.h"
#include "corpus/tokenize_documents.h"
#include "corpus/windows.h"

namespace tolka::corpus {
namespace {

using testing::fails_with;

Ids counting(int first, int count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

std::string header_of(const Ids& slots) {
  std::string bytes;
  pack_tokens(slots, 4, bytes);
  bytes.resize(1024);
  return bytes;
}

std::string shard_of(const Ids& ids, int width = 2) {
  std::string bytes =
      header_of({width == 2 ? 20240520 : 20240801, width == 2 ? 1 : 7, static_cast<int>(ids.size())});
  pack_tokens(ids, width, bytes);
  return bytes;
}

class LanguageModel : public ::testing::Test {
 protected:
  TokenSource source_of(const std::string& shard, int vocabulary_size = 1000) const {
    return TokenSource::of_shards({folder.write("shard[0].bin", shard)}, vocabulary_size);
  }
  TokenSource tokenized(const std::string& text) const {
    DocumentFiles files;
    files.paths = {folder.write("text", text)};
    return tokenize_to_source(files, tokenizer, 0, folder.path(), 2);
  }
  std::vector<HellaSwagItem> items_of(const std::string& bytes) const {
    return read_hellaswag(folder.write("items", bytes), tokenizer);
  }

  testing::ScratchFolder folder;
  NumberTokenizer tokenizer;
};

TEST_F(LanguageModel, ShardsOfBothVariantsJoinInOrder) {
  folder.write("b.bin", shard_of({}));
  folder.write("c.bin", shard_of({70'000, 5}, 4));
  folder.write("a.bin", shard_of({1, 2, 65'535}));
  const TokenSource source =
      TokenSource::of_shards({folder.path() / "*.bin", folder.path() / "a.bin"}, 70'001);
  EXPECT_EQ(source.size(), 8);
  EXPECT_EQ(source.read(1, 5), (Ids{2, 65'535, 70'000, 5, 1}));
}

TEST_F(LanguageModel, WideShardsAreWrittenInTheLlamaVariant) {
  ShardWriter writer({folder.path(), 10, 0}, 4);
  writer.write(shard_of({70'000, 1}, 4).substr(1024));
  EXPECT_EQ(read_file(writer.finish().at(0), 2000), shard_of({70'000, 1}, 4));
}

TEST_F(LanguageModel, DamagedShardsAreRefused) {
  const std::string good = shard_of({1, 2, 3});
  for (const auto& refusal : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"text", "not a token shard"},
           {good.substr(0, 1028), "has 1028 bytes, but its header tells of 3 tokens"},
           {good + "xx", "has 1032 bytes"},
           {header_of({20240520, 1, -512}).substr(0, 12), "tells of -512 tokens"},
           {header_of({20240520, 2, 0}), "version 2"},
           {shard_of({1, -1}, 4), "has the id 4294967295"}}) {
    EXPECT_TRUE(fails_with(refusal.second, [&] { source_of(refusal.first); }));
  }
  EXPECT_TRUE(fails_with("no file matches", [&] { TokenSource::of_shards({folder.path() / "none*"}, 9); }));
  EXPECT_TRUE(fails_with("not a regular file", [&] { TokenSource::of_shards({folder.path()}, 9); }));
}

TEST_F(LanguageModel, OffsetsPastFourGibibytesAreReadAndNamed) {
  const Path path = folder.write("sparse.bin", header_of({20240801, 7, kMaxShardTokens}));
  std::filesystem::resize_file(path, 1024 + 4 * kMaxShardTokens);
  std::fstream(path).seekp(1024 + 4 * Index{2'000'000'000}) << '\7';
  EXPECT_EQ(TokenSource::of_shards({path, path}, 8).read(kMaxShardTokens + 1'999'999'999, 3), (Ids{0, 7, 0}));
  EXPECT_TRUE(fails_with("sparse.bin: token 2000000000, at byte 8000001024, has the id 7",
                         [&] { TokenSource::of_shards({path}, 7).read(1'999'999'999, 3); }));
}

TEST_F(LanguageModel, FingerprintsFollowTheTokens) {
  EXPECT_EQ(source_of(shard_of({1, 2})).fingerprint(), source_of(shard_of({1, 2}, 4)).fingerprint());
  EXPECT_NE(source_of(shard_of({1, 2})).fingerprint(), source_of(shard_of({1, 3})).fingerprint());
  EXPECT_EQ(tokenized("1 2\n").fingerprint(), tokenized("1 2\r\n").fingerprint());
  EXPECT_NE(tokenized("1 2\n").fingerprint(), tokenized("1 3\n").fingerprint());
}

TEST_F(LanguageModel, TextBecomesASourceWhoseEndCanBeHeldOut) {
  TokenSource source = tokenized("1 2\n3\n<|endoftext|>\n4 5\n");
  const std::string whole = source.fingerprint();
  const TokenSource held = source.hold_out(2);
  EXPECT_EQ(source.read(0, source.size()), (Ids{0, 1, 2, 3, 0}));
  EXPECT_EQ(held.read(0, held.size()), (Ids{4, 5}));
  EXPECT_NE(source.fingerprint(), whole);
  EXPECT_TRUE(fails_with("only 5", [&] { source.hold_out(5); }));
}

TEST_F(LanguageModel, WindowsComeOnceAnEpochInANewOrder) {
  const TokenSource source = source_of(shard_of(counting(0, 404)));
  const std::vector<Example> in_order = first_windows(source, 4, 1000);
  ASSERT_EQ(in_order.size(), 100U);
  EXPECT_EQ(in_order[99].target, counting(396, 5));
  const std::vector<Example> examples = take_examples(*window_batches(source, 1, 4, 7), 200);
  const std::vector<Example> first(examples.begin(), examples.begin() + 100);
  const std::vector<Example> second(examples.begin() + 100, examples.end());
  EXPECT_TRUE(std::is_permutation(first.begin(), first.end(), in_order.begin()));
  EXPECT_TRUE(std::is_permutation(second.begin(), second.end(), in_order.begin()));
  EXPECT_FALSE(first == in_order || first == second);
  EXPECT_TRUE(examples == take_examples(*window_batches(source, 1, 4, 64), 200));
  EXPECT_FALSE(examples == take_examples(*window_batches(source, 2, 4, 7), 200));
}

TEST_F(LanguageModel, WindowsResume) {
  const TokenSource source = source_of(shard_of(counting(0, 41)));
  const auto batches = window_batches(source, 1, 4, 4);
  Position position;
  for (int step = 0; step < 8; ++step) {
    const Batch batch = batches->next().value();
    EXPECT_TRUE(window_batches(source, 1, 4, 4, position)->next() == batch);
    position = batch.next;
  }
  EXPECT_EQ(position.epoch * 10 + position.example, 32);
}

TEST_F(LanguageModel, AShortSourceValidatesButDoesNotTrain) {
  const TokenSource source = source_of(shard_of({1, 2, 3}));
  EXPECT_EQ(first_windows(source, 8, 5).at(0).target, (Ids{1, 2, 3}));
  EXPECT_TRUE(
      fails_with("3 tokens to train on, but one sequence needs 4", [&] { window_batches(source, 1, 3, 1); }));
}

TEST_F(LanguageModel, HellaSwagIsReadFromBothForms) {
  std::string tokenized = header_of({20240522, 1, 1, 34});
  pack_tokens({65'535, 34, 0, 3, 4, 2, 1, 2, 1, 3, 2, 4, 5, 1, 6, 1, 7}, 2, tokenized);
  const std::string start = R"({"ctx": "1 2", "endings": ["3", "4 5", "6", "7"], "label": )";
  for (const std::string& bytes : {tokenized, start + "3}\n\n", start + "\"3\"}"}) {
    const std::vector<HellaSwagItem> items = items_of(bytes);
    ASSERT_EQ(items.size(), 1U);
    EXPECT_EQ(items[0].context, (Ids{1, 2}));
    EXPECT_EQ(items[0].endings, (std::array<Ids, 4>{{{3}, {4, 5}, {6}, {7}}}));
    EXPECT_EQ(items[0].answer, 3);
  }
  EXPECT_TRUE(fails_with("line 1: \"label\" is 4", [&] { items_of(start + "4}"); }));
  EXPECT_TRUE(fails_with("four strings", [&] { items_of(R"({"ctx": "1", "endings": ["3"]})"); }));
  for (size_t size = 1020; size < tokenized.size(); ++size) {
    EXPECT_TRUE(fails_with("truncated", [&] { items_of(tokenized.substr(0, size)); }));
  }
  tokenized.back() = '\x7F';
  EXPECT_TRUE(fails_with("only 1000 tokens", [&] { items_of(tokenized); }));
}

}  // namespace
}  // namespace tolka::corpus
