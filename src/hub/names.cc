#include "hub/names.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::hub {
namespace {

constexpr size_t kMaxNameBytes = 96;
constexpr size_t kCommitDigits = 40;
constexpr size_t kMaxEtagBytes = 128;

}  // namespace

std::optional<ModelName> parse_model_name(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view tag = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  if (colon != std::string_view::npos && !is_plain_file_name(tag)) return std::nullopt;
  text = text.substr(0, colon);
  const size_t at = text.find('@');
  const std::string_view repository = text.substr(0, at);
  const std::string_view revision = at == std::string_view::npos ? "main" : text.substr(at + 1);
  if (std::count(repository.begin(), repository.end(), '/') != 1 || !is_plain_path(repository) ||
      ends_with(repository, ".git") || !is_plain_path(revision)) {
    return std::nullopt;
  }
  return ModelName{std::string(repository), std::string(revision), std::string(tag)};
}

bool is_plain_file_name(std::string_view name) {
  const auto allowed = [](char c) { return is_word_character(c) || c == '-' || c == '.'; };
  return !name.empty() && name.size() <= kMaxNameBytes && is_word_character(name.front()) &&
         is_word_character(name.back()) && std::all_of(name.begin(), name.end(), allowed) &&
         name.find("--") == std::string_view::npos && name.find("..") == std::string_view::npos;
}

bool is_plain_path(std::string_view path) {
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos; path.remove_prefix(slash + 1)) {
    if (!is_plain_file_name(path.substr(0, slash))) return false;
  }
  return is_plain_file_name(path);
}

bool is_commit_hash(std::string_view text) {
  return text.size() == kCommitDigits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_etag(std::string_view text) {
  return !text.empty() && text.size() <= kMaxEtagBytes &&
         std::all_of(text.begin(), text.end(), [](char c) { return is_word_character(c) || c == '-'; });
}

}  // namespace tolka::hub
