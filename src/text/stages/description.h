#pragma once

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/file_set.h"

namespace tolka::text {

// What tokenizer.json holds. Its two long lists are kept apart, since a tree of them is slow to build.
struct Description {
  nlohmann::json settings;  // All the rest, at most 32 levels deep.
  std::vector<std::string> pieces;
  std::vector<double> numbers;  // For each piece, its id or its score.
  bool has_scores = false;
  bool has_merges = false;
  std::vector<std::string> merges;  // The left and the right piece of each.
  std::string merges_file;          // Their file's name, for messages.
};

// From tokenizer.json or, without one, from GPT-2's vocab.json, merges.txt and lists of added tokens.
Description describe_tokenizer(const FileSet& files);

// A small JSON object; an empty one if there is no such file.
nlohmann::json read_settings(const FileSet& files, const std::string& name);

// Null if there is none.
const nlohmann::json& member(const nlohmann::json& object, const char* key);
// The text of a token that tokenizer_config.json names; empty if it is null.
std::string content_of(const nlohmann::json& token);

// Runs `action`, and puts the file's name in front of what it throws.
template <typename Action>
auto while_reading(const Path& file, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("cannot read {}: {}", file.string(), error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    fail("cannot read {}: {}; correct the file or download it again", file.string(),
         printable(reason.substr(reason.find(' ') + 1)));
  }
}

}  // namespace tolka::text
