#include "corpus/token_source.h"

#include <algorithm>

#include "core/error.h"
#include "corpus/hashing.h"
#include "corpus/packing.h"
#include "corpus/shards.h"

namespace tolka::corpus {
namespace {

// Reading the samples also finds most shards of another tokenizer before training starts.
void add_samples(const Shard& shard, Fingerprint& fingerprint) {
  constexpr Index kSamples = 8;
  const Index length = std::min<Index>(1024, shard.size());
  fingerprint.add(shard.size());
  for (Index sample = 0; sample < kSamples; ++sample) {
    for (const int id : shard.read((shard.size() - length) * sample / (kSamples - 1), length))
      fingerprint.add(id);
  }
}

}  // namespace

TokenSource::TokenSource(Reader reader, Index size, std::string fingerprint)
    : reader_(std::make_shared<Reader>(std::move(reader))),
      size_(size),
      fingerprint_(std::move(fingerprint)) {}

TokenSource TokenSource::of_shards(const std::vector<std::string>& patterns, int vocabulary_size) {
  std::vector<Shard> shards;
  std::vector<Index> starts{0};
  Fingerprint fingerprint;
  for (const std::string& pattern : patterns) {
    for (const Shard& shard : open_shards(pattern, vocabulary_size)) {
      shards.push_back(shard);
      starts.push_back(starts.back() + shard.size());
      add_samples(shard, fingerprint);
    }
  }
  const auto reader = [shards, starts](Index first, Index count) {
    std::vector<int> tokens;
    for (Index at = first, end = first + count; at < end;) {
      const Index shard = std::upper_bound(starts.begin(), starts.end(), at) - starts.begin() - 1;
      const Index length = std::min(end, starts[shard + 1]) - at;
      const std::vector<int> part = shards[shard].read(at - starts[shard], length);
      tokens.insert(tokens.end(), part.begin(), part.end());
      at += length;
    }
    return tokens;
  };
  return {reader, starts.back(), fingerprint.text()};
}

TokenSource TokenSource::of_file(ScratchFile file, int width) {
  constexpr Index kChunkBytes = 1 << 20;
  Fingerprint fingerprint;
  std::string chunk;
  for (Index offset = 0; offset < file.size(); offset += kChunkBytes) {
    chunk.resize(std::min(kChunkBytes, file.size() - offset));
    file.read(offset, static_cast<Index>(chunk.size()), chunk.data());
    fingerprint.add(chunk);
  }
  const auto shared = std::make_shared<const ScratchFile>(std::move(file));
  const auto reader = [shared, width](Index first, Index count) {
    std::string bytes(count * width, '\0');
    shared->read(first * width, count * width, bytes.data());
    const char* at = bytes.data();
    return unpack_tokens(at, count, width);
  };
  return {reader, shared->size() / width, fingerprint.text()};
}

std::vector<int> TokenSource::read(Index first, Index count) const {
  require(first >= 0 && count >= 0 && count <= size_ - first, "cannot read {} tokens from {} on, of {}",
          count, first, size_);
  return (*reader_)(first_ + first, count);
}

TokenSource TokenSource::hold_out(Index count) {
  require(count >= 0 && count < size_, "cannot hold out {} tokens for validation, as there are only {}",
          count, size_);
  TokenSource held = slice(size_ - count, count);
  *this = slice(0, size_ - count);
  return held;
}

TokenSource TokenSource::slice(Index first, Index count) const {
  Fingerprint fingerprint;
  fingerprint.add(fingerprint_);
  fingerprint.add(first);
  fingerprint.add(count);
  TokenSource part = *this;
  part.first_ += first;
  part.size_ = count;
  part.fingerprint_ = fingerprint.text();
  return part;
}

}  // namespace tolka::corpus
