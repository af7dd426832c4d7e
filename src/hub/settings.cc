#include "hub/settings.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::hub {
namespace {

constexpr Index kDefaultStallSeconds = 30;
constexpr Index kMaxStallSeconds = 86'400;
constexpr Index kMaxTokenBytes = 16 << 10;

// The first that is set and not empty; else the last.
const char* first_set(const char* name, const char* older_name) {
  return environment(name).empty() ? older_name : name;
}

bool is_on(const char* name) {
  const std::string value = lower_case(environment(name));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

Path path_variable(const char* name) {
  const std::string value = environment(name);
  return starts_with(value, "~/") ? environment("HOME") + value.substr(1) : value;
}

// `variable` if it is set, else `name` in HF_HOME; empty if there is no home folder either.
Path in_hub_home(const char* variable, const char* name) {
  if (Path path = path_variable(variable); !path.empty()) return path;
  if (const Path home = path_variable("HF_HOME"); !home.empty()) return home / name;
  const Path cache = user_cache_folder();
  return cache.empty() ? Path() : cache / "huggingface" / name;
}

std::string saved_token() {
  try {
    return read_file(in_hub_home("HF_TOKEN_PATH", "token"), kMaxTokenBytes);
  } catch (const Error&) {
    return {};  // In a shared HF_HOME it may be another user's. Public models need none.
  }
}

std::string token() {
  if (withholds_token()) return "";
  std::string text(trim(environment(first_set("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"))));
  if (text.empty()) text = trim(saved_token());
  require(std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; }),
          "the Hugging Face token has a space or a character that no token has; check HF_TOKEN and the token "
          "file in HF_HOME");
  return text;
}

Index stall_seconds() {
  const Index seconds = parse_count(environment("HF_HUB_DOWNLOAD_TIMEOUT")).value_or(0);
  return seconds > 0 ? std::min(seconds, kMaxStallSeconds) : kDefaultStallSeconds;
}

}  // namespace

Path hub_cache_folder() {
  Path folder = in_hub_home(first_set("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub");
  require(!folder.empty(), "there is no home folder to keep downloads in; set HF_HOME");
  return folder;
}

const char* offline_variable() {
  const char* name = first_set("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
  return is_on(name) ? name : nullptr;
}

bool withholds_token() {
  return is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN");
}

HttpClient::Options hub_connection() {
  const std::string endpoint(trim(environment("HF_ENDPOINT"), "/ "));
  return {endpoint.empty() ? "https://huggingface.co" : endpoint, token(), stall_seconds()};
}

}  // namespace tolka::hub
