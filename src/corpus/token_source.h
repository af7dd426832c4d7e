#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "corpus/scratch_file.h"

namespace tolka::corpus {

// One long run of tokens on disk. Cheap to copy, and safe to read from any thread.
class TokenSource {
 public:
  // Joins llm.c shards end to end. Each of `patterns` is a path, or a glob whose matches come in byte order.
  // The fingerprint covers the shards' sizes and samples of their contents.
  static TokenSource of_shards(const std::vector<std::string>& patterns, int vocabulary_size);
  // `file` holds ids of `width` bytes. The fingerprint covers them all.
  static TokenSource of_file(ScratchFile file, int width);

  Index size() const { return size_; }
  const std::string& fingerprint() const { return fingerprint_; }
  // Throws for an id outside the vocabulary.
  std::vector<int> read(Index first, Index count) const;

  // Takes the last `count` tokens off this source, and returns them as one of their own.
  TokenSource hold_out(Index count);

 private:
  using Reader = std::function<std::vector<int>(Index first, Index count)>;

  TokenSource(Reader reader, Index size, std::string fingerprint);
  TokenSource slice(Index first, Index count) const;

  std::shared_ptr<const Reader> reader_;
  Index first_ = 0;
  Index size_;
  std::string fingerprint_;
};

}  // namespace tolka::corpus
