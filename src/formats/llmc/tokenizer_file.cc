#include "formats/llmc/tokenizer_file.h"

#include <unordered_map>

#include "formats/llmc/header.h"
#include "formats/size_limits.h"
#include "text/unicode.h"

namespace tolka::formats::llmc {
namespace {

constexpr int32_t kMagic = 20240328;
constexpr int kGpt2End = 50256;
constexpr size_t kMaxTokenBytes = 255;

using Ranks = std::unordered_map<std::string_view, int>;

// GPT-2's files write the bytes that are not visible Latin-1 as the characters from U+0100 on.
std::string spelled(std::string_view bytes) {
  std::string piece;
  for (const char c : bytes) {
    char32_t code = static_cast<unsigned char>(c);
    if (code <= 0x20) {
      code += 0x100;
    } else if (code >= 0x7f && code <= 0xa0) {
      code += 0x121 - 0x7f;
    } else if (code == 0xad) {
      code = 0x143;
    }
    text::append_utf8(code, piece);
  }
  return piece;
}

std::string json_string(const std::string& piece) {
  std::string text = "\"";
  for (const char c : piece) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

// What is left of `token` when all that `ranks` can join is joined, lowest rank first.
std::vector<std::string_view> merged_parts(std::string_view token, const Ranks& ranks) {
  std::vector<std::string_view> parts;
  parts.reserve(token.size());
  for (size_t i = 0; i < token.size(); ++i) parts.push_back(token.substr(i, 1));
  while (parts.size() > 2) {
    auto best = ranks.end();
    size_t place = 0;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const auto found = ranks.find({parts[i].data(), parts[i].size() + parts[i + 1].size()});
      if (found != ranks.end() && (best == ranks.end() || found->second < best->second)) {
        best = found;
        place = i;
      }
    }
    if (best == ranks.end()) break;
    parts[place] = {parts[place].data(), best->first.size()};
    parts.erase(parts.begin() + static_cast<Index>(place) + 1);
  }
  return parts;
}

}  // namespace

TokenList parse_token_list(std::string_view bytes) {
  ByteReader reader(bytes, "the tokenizer");
  const Header header = read_header(reader);
  const int32_t version = header[1];
  const int32_t count = header[2];
  require(header[0] == kMagic && (version == 1 || version == 2),
          "it is not an llm.c tokenizer of version 1 or 2");
  TokenList list{{}, version == 1 ? kGpt2End : header[3]};
  if (count > kMaxVocabulary || list.end < 0 || list.end >= count) {
    fail_damaged("the header gives {} tokens, of which {} ends a text", count, list.end);
  }
  for (int id = 0; id < count; ++id) {
    if (list.tokens.emplace_back(reader.take(reader.number(1))).empty())
      fail_damaged("token {} is empty", id);
  }
  return list;
}

std::string token_list_bytes(const TokenList& list) {
  std::string bytes = header_bytes({kMagic, 2, static_cast<int32_t>(list.tokens.size()), list.end});
  for (const std::string& token : list.tokens) {
    require(!token.empty() && token.size() <= kMaxTokenBytes,
            "it has a token of {} bytes, and not of 1 to {}", token.size(), kMaxTokenBytes);
    bytes.append(1, static_cast<char>(token.size())).append(token);
  }
  return bytes;
}

TokenizerFiles byte_pair_files(const TokenList& list) {
  Ranks ranks;
  std::string vocabulary;
  std::string merges = "#version: 0.2\n";
  for (int id = 0; id < static_cast<int>(list.tokens.size()); ++id) {
    const std::string& token = list.tokens[id];
    vocabulary += fmt::format("{}{}: {}", id == 0 ? "{" : ", ", json_string(spelled(token)), id);
    const std::vector<std::string_view> parts = merged_parts(token, ranks);
    if (parts.size() == 2 && id != list.end) merges += spelled(parts[0]) + ' ' + spelled(parts[1]) + '\n';
    if (const auto [known, is_new] = ranks.emplace(token, id); !is_new) {
      fail_damaged("tokens {} and {} are both \"{}\"", known->second, id, printable(token));
    }
  }
  TokenizerFiles files;
  files.kind = TokenizerKind::kBytePairs;
  files.contents = {
      {"vocab.json", vocabulary + "}\n"},
      {"merges.txt", merges},
      {"special_tokens_map.json", "{\"eos_token\": " + json_string(spelled(list.tokens[list.end])) + "}\n"}};
  return files;
}

}  // namespace tolka::formats::llmc
