// Names of models, revisions and files become parts of URLs and of paths, so they must pass these first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tolka::hub {

struct ModelName {
  std::string repository;  // owner/name
  std::string revision;    // A branch, a tag or a commit.
  std::string tag = {};    // Optional: the end of a GGUF file's name, such as Q4_K_M.
};

// From owner/name or owner/name@revision, either with :tag or without, by the Hugging Face hub's rules.
std::optional<ModelName> parse_model_name(std::string_view text);

// Letters and digits, with single dots and hyphens, and underscores, between.
bool is_plain_file_name(std::string_view name);
// One or more of those, with slashes between.
bool is_plain_path(std::string_view path);

bool is_commit_hash(std::string_view text);
bool is_etag(std::string_view text);

}  // namespace tolka::hub
