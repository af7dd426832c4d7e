#include "corpus/shards.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/ascii.h"
#include "core/drafts.h"
#include "core/error.h"
#include "corpus/packing.h"
#include "formats/bad_file.h"

namespace tolka::corpus {
namespace {

namespace fs = std::filesystem;

constexpr Index kHeaderBytes = 1024;

struct Variant {
  int32_t magic;
  int32_t version;
  int width;
};

constexpr std::array<Variant, 2> kVariants{{{20240520, 1, 2}, {20240801, 7, 4}}};

Descriptor open_shard(const Path& path) {
  // O_NONBLOCK, so that a pipe in a file's place is not waited for.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0) fail("cannot open {}: {}", path.string(), system_message(errno));
  return file;
}

std::vector<std::string> expand(const std::string& pattern) {
  std::error_code ignored;
  if (std::filesystem::exists(pattern, ignored)) return {pattern};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  require(glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found) == 0,
          "no file matches {}; check the path of the token shards", pattern);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

Shard::Shard(Path path, int vocabulary_size) : path_(std::move(path)), vocabulary_size_(vocabulary_size) {
  const Descriptor file = open_shard(path_);
  struct stat status {};
  require(fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode),
          "{} is not a regular file; name token shards, with a pattern such as 'data/train_*.bin'",
          path_.string());
  const Index bytes = status.st_size;
  std::string header(std::min(bytes, kHeaderBytes), '\0');
  read_at(file.get(), 0, static_cast<Index>(header.size()), header.data(), path_);
  formats::refuse_placeholder(path_, header);
  header.resize(kHeaderBytes);

  const char* at = header.data();
  const auto magic = unpack<int32_t>(at);
  const auto version = unpack<int32_t>(at);
  size_ = unpack<int32_t>(at);
  const auto* variant = std::find_if(kVariants.begin(), kVariants.end(),
                                     [&](const Variant& known) { return known.magic == magic; });
  require(variant != kVariants.end(),
          "{} is not a token shard: it starts with the number {}, not {} or {}; make shards with `tolka "
          "tokenize`",
          path_.string(), magic, kVariants[0].magic, kVariants[1].magic);
  require(version == variant->version, "{} is a token shard of version {}, but only version {} is known",
          path_.string(), version, variant->version);
  width_ = variant->width;
  require(size_ >= 0 && bytes == kHeaderBytes + size_ * width_,
          "{} has {} bytes, but its header tells of {} tokens, which need {}; copy or make it again",
          path_.string(), bytes, size_, kHeaderBytes + size_ * width_);
}

std::vector<int> Shard::read(Index first, Index count) const {
  std::string bytes(count * width_, '\0');
  read_at(open_shard(path_).get(), kHeaderBytes + first * width_, count * width_, bytes.data(), path_);
  const char* at = bytes.data();
  std::vector<int> tokens = unpack_tokens(at, count, width_);
  for (Index i = 0; i < count; ++i) {
    if (tokens[i] >= 0 && tokens[i] < vocabulary_size_) continue;
    fail(
        "{}: token {}, at byte {}, has the id {}, but the model has only {} tokens; make the shards with the "
        "model's tokenizer",
        path_.string(), first + i, kHeaderBytes + (first + i) * width_, static_cast<uint32_t>(tokens[i]),
        vocabulary_size_);
  }
  return tokens;
}

std::vector<Shard> open_shards(const std::string& pattern, int vocabulary_size) {
  std::vector<Shard> shards;
  for (const std::string& path : expand(pattern)) shards.emplace_back(path, vocabulary_size);
  return shards;
}

Index count_tokens(const std::vector<Shard>& shards) {
  Index count = 0;
  for (const Shard& shard : shards) count += shard.size();
  return count;
}

ShardWriter::ShardWriter(const ShardOptions& options, int width) : options_(options), width_(width) {
  require<OptionError>(options.shard_tokens >= 1 && options.shard_tokens <= kMaxShardTokens,
                       "--shard-tokens is {}, but must be from 1 to {}", options.shard_tokens,
                       kMaxShardTokens);
  require<OptionError>(options.valid_tokens >= 0, "--valid-tokens is {}, but cannot be negative",
                       options.valid_tokens);
  require<OptionError>(!options.output.empty() && options.output != "-",
                       "shards are files; give -o a folder, or the start of their names");
  const Path output = options.output;
  std::error_code error;
  const bool is_folder = !output.has_filename() || fs::is_directory(output, error);
  folder_ = is_folder ? output : output.parent_path();
  prefix_ = is_folder ? "" : output.filename().string() + "_";
  if (!folder_.empty()) {
    fs::create_directories(folder_, error);
    require(!error, "cannot create the folder {}: {}", folder_.string(), error.message());
  }
  open_.emplace(folder_);
  refuse_old_shards();
  const Path stem = prefix_ + "shards";
  remove_abandoned_drafts(folder_.empty() ? "." : folder_, [&](const Path& name) { return name == stem; });
  draft_lock_ = Descriptor(open(draft_.emplace(folder_ / stem).path().c_str(), O_RDONLY | O_CLOEXEC));
  try_lock(draft_lock_);
}

std::string ShardWriter::pattern(const char* kind) const {
  return folder_ / fmt::format("{}{}_*.bin", prefix_, kind);
}

void ShardWriter::refuse_old_shards() const {
  for (const auto& entry : fs::directory_iterator(folder_.empty() ? "." : folder_)) {
    const std::string name = entry.path().filename();
    for (const char* kind : {"train", "val"}) {
      require(name.rfind(prefix_ + kind + "_", 0) != 0 || !ends_with(name, ".bin"),
              "{} exists, and old shards would mix with the new; remove {} and {}, or choose another -o",
              (folder_ / name).string(), pattern("train"), pattern("val"));
    }
  }
}

void ShardWriter::write(std::string_view packed_tokens) {
  while (!packed_tokens.empty()) {
    Index room = options_.shard_tokens - open_->size() / width_;
    if (tokens_ < options_.valid_tokens) room = std::min(room, options_.valid_tokens - tokens_);
    const Index count = std::min(room, static_cast<Index>(packed_tokens.size()) / width_);
    open_->append(packed_tokens.substr(0, count * width_));
    packed_tokens.remove_prefix(count * width_);
    tokens_ += count;
    if (count == room) close_shard();
  }
}

std::vector<Path> ShardWriter::finish() {
  require(tokens_ > options_.valid_tokens,
          "the text has {} tokens, so --valid-tokens {} leaves none for training; lower it", tokens_,
          options_.valid_tokens);
  if (open_->size() > 0) close_shard();
  refuse_old_shards();
  for (const Path& path : written_) fs::rename(draft_->path() / path.filename(), path);
  draft_.reset();
  return std::exchange(written_, {});
}

void ShardWriter::close_shard() {
  constexpr Index kChunkBytes = 1 << 20;
  const char* kind = tokens_ <= options_.valid_tokens ? "val" : "train";
  const Path path = folder_ / fmt::format("{}{}_{:06}.bin", prefix_, kind, written_.size());
  const Variant& variant = kVariants[width_ == kVariants[0].width ? 0 : 1];
  std::string bytes;
  for (const int32_t slot : {variant.magic, variant.version, static_cast<int32_t>(open_->size() / width_)}) {
    pack(slot, bytes);
  }
  bytes.resize(kHeaderBytes);
  AtomicFile file(draft_->path() / path.filename());
  file.write(bytes);
  open_->flush();
  for (Index offset = 0; offset < open_->size(); offset += kChunkBytes) {
    bytes.resize(std::min(kChunkBytes, open_->size() - offset));
    open_->read(offset, static_cast<Index>(bytes.size()), bytes.data());
    file.write(bytes);
  }
  file.commit();
  written_.push_back(path);
  open_.emplace(folder_);
}

}  // namespace tolka::corpus
