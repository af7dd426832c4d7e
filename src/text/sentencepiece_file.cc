#include "text/sentencepiece_file.h"

#include <sentencepiece_processor.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "core/error.h"
#include "text/unicode.h"

// No installed header declares this, so it is weak, in case a release drops it.
namespace sentencepiece::logging {
[[gnu::weak]] void SetMinLogLevel(int level);  // NOLINT(readability-identifier-naming)
}

namespace tolka::text {
namespace {

// Field numbers in SentencePiece's protocol buffers.
constexpr uint64_t kModelNormalizer = 3;
constexpr uint64_t kNormalizerRules = 2;

std::string_view take(std::string_view& bytes, uint64_t count) {
  require(count <= bytes.size(), "it is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(bytes, 1)[0]);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  fail("it is not a protocol buffer");
}

// The contents of a message's string or message field, each time that it occurs.
std::vector<std::string_view> find_fields(std::string_view message, uint64_t number) {
  enum WireType { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };
  std::vector<std::string_view> found;
  while (!message.empty()) {
    const auto key = static_cast<uint32_t>(take_varint(message));  // As the library reads it.
    switch (key & 7) {
      case kVarint: take_varint(message); break;
      case kFixed64: take(message, 8); break;
      case kFixed32: take(message, 4); break;
      case kSized: {
        const std::string_view contents = take(message, take_varint(message));
        if (key >> 3 == number) found.push_back(contents);
        break;
      }
      default: fail("it is not a protocol buffer");
    }
  }
  return found;
}

uint32_t word_at(std::string_view bytes, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
  return word;
}

// The rules, which are most of a typical file, are a double-array trie and a table of replacement strings.
// The library follows the trie's links unchecked, so one changed byte could send it outside the file.
bool has_sound_links(std::string_view rules) {
  const std::string_view trie = take(rules, word_at(take(rules, 4), 0));
  const size_t units = trie.size() / 4;
  if (units == 0 || rules.empty() || rules.back() != '\0' || !is_valid_utf8(rules)) return false;
  constexpr uint32_t kIsValue = 1U << 31;
  constexpr uint32_t kHasValue = 1U << 8;
  constexpr uint32_t kIsFar = 1U << 9;
  for (size_t index = 0; index < units; ++index) {
    const uint32_t unit = word_at(trie, index);
    if (index > 0 && (unit & kIsValue) != 0) continue;
    const size_t children = index ^ (unit >> 10 << ((unit & kIsFar) != 0 ? 8 : 0));
    if ((children | 0xFF) >= units) return false;
    if ((unit & kHasValue) != 0 && (word_at(trie, children) & ~kIsValue) >= rules.size()) return false;
  }
  return true;
}

void check_structure(std::string_view model) {
  // The normalizer follows the pieces, so a file that is cut between two of them lacks it.
  const std::vector<std::string_view> normalizers = find_fields(model, kModelNormalizer);
  require(!normalizers.empty(), "it is cut short");
  // A message that is repeated is merged, so the rules of any may be the ones in force.
  for (const std::string_view normalizer : normalizers) {
    for (const std::string_view rules : find_fields(normalizer, kNormalizerRules))
      require(rules.empty() || has_sound_links(rules), "its normalization rules are damaged");
  }
}

}  // namespace

void quieten_sentencepiece() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (sentencepiece::logging::SetMinLogLevel != nullptr) sentencepiece::logging::SetMinLogLevel(2);
  });
}

std::shared_ptr<const sentencepiece::SentencePieceProcessor> load_sentencepiece(std::string_view bytes,
                                                                                const Path& path) {
  quieten_sentencepiece();
  auto processor = std::make_shared<sentencepiece::SentencePieceProcessor>();
  try {
    check_structure(bytes);
    const auto status = processor->LoadFromSerializedProto({bytes.data(), bytes.size()});
    if (!status.ok()) fail("{}", printable(repair_utf8(status.message())));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail("{} is not a usable SentencePiece model ({}); download or copy it again", path.string(),
         error.what());
  }
  return processor;
}

}  // namespace tolka::text
