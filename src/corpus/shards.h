// llm.c's token shards: a header of 256 int32 (magic number, version, token count, zeros), then the ids, as
// uint16 in the GPT-2 variant and as uint32 in the Llama 3 variant.
#pragma once

#include <optional>
#include <vector>

#include "core/temporary_folder.h"
#include "corpus/scratch_file.h"

namespace tolka::corpus {

constexpr Index kMaxShardTokens = (Index{1} << 31) - 1;

// A shard whose header agrees with its size. It holds no file open, as there may be thousands.
class Shard {
 public:
  Shard(Path path, int vocabulary_size);

  const Path& path() const { return path_; }
  Index size() const { return size_; }
  // Throws for an id outside the vocabulary.
  std::vector<int> read(Index first, Index count) const;

 private:
  Path path_;
  int vocabulary_size_;
  int width_ = 0;
  Index size_ = 0;
};

// `pattern` is a path, or a glob whose matches come in byte order.
std::vector<Shard> open_shards(const std::string& pattern, int vocabulary_size);
Index count_tokens(const std::vector<Shard>& shards);

struct ShardOptions {
  // A folder, if it exists or ends in a slash. Otherwise the start of the files' names.
  std::string output;
  Index shard_tokens = 100'000'000;
  Index valid_tokens = 0;  // How many of the first tokens go to validation shards.
};

// Writes PREFIX_val_000000.bin, PREFIX_train_000001.bin and so on. They appear together, in finish(). Shards
// that are there already are refused, so that two sets never mix.
class ShardWriter {
 public:
  // `width` is the bytes of an id: 2 or 4.
  ShardWriter(const ShardOptions& options, int width);

  void write(std::string_view packed_tokens);
  // Returns the files.
  std::vector<Path> finish();
  // The pattern that matches the shards of a `kind`: "train" or "val".
  std::string pattern(const char* kind) const;

 private:
  void refuse_old_shards() const;
  void close_shard();

  ShardOptions options_;
  int width_;
  Path folder_;
  std::string prefix_;
  std::optional<ScratchFile> open_;  // The tokens of the next shard, whose header needs their count.
  Index tokens_ = 0;
  std::optional<TemporaryFolder> draft_;
  Descriptor draft_lock_;
  std::vector<Path> written_;
};

}  // namespace tolka::corpus
