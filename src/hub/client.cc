#include "hub/client.h"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "core/ascii.h"
#include "hub/names.h"
#include "hub/settings.h"

namespace tolka::hub {
namespace {

constexpr int kMaxFailuresInARow = 4;
constexpr std::chrono::milliseconds kFirstPause(250);
constexpr int kMaxWaitsInARow = 5;
constexpr Index kMaxWaitSeconds = 900;  // The hub counts requests in windows of 300.

// The server has refused a request for now.
struct RateLimited : NetworkError {
  RateLimited(const std::string& message, std::optional<Index> wait)
      : NetworkError(message, true), seconds(wait) {}

  std::optional<Index> seconds;  // If it has said for how long.
};

// Takes in one response of a chain of redirects. The hub's own answer comes first and describes the file
// with X-Linked- headers; a content server's ETag is its own, and counts only if there were none.
void describe(const HttpResponse& response, RemoteFile& file) {
  if (file.commit.empty()) file.commit = response.header("x-repo-commit");
  if (file.etag.empty()) file.etag = response.header("x-linked-etag");
  if (!file.size) file.size = parse_count(response.header("x-linked-size"));
  if (!response.ok()) return;
  if (file.etag.empty()) file.etag = response.header("etag");
  if (!file.size) file.size = parse_count(response.header("content-length"));
}

bool is_described(const RemoteFile& file) {
  return !file.commit.empty() && !file.etag.empty() && file.size;
}

// The hub says why it answers 404. Mirrors often do not.
bool means_no_such_file(const HttpResponse& response) {
  const std::string code = response.header("x-error-code");
  return response.status == 404 && (code.empty() || code == "EntryNotFound");
}

std::string escaped(const std::string& revision) {
  std::string result;
  for (const char c : revision) result += c == '/' ? "%2F" : std::string(1, c);
  return result;
}

std::string bare_etag(std::string_view etag) {
  if (starts_with(etag, "W/")) etag.remove_prefix(2);
  return std::string(trim(etag, "\""));
}

[[noreturn]] void start_again(PartialBlob& blob, const std::string& reason) {
  blob.clear();
  throw NetworkError(reason, true);
}

// Makes the blob end where the response's body begins.
void align(const HttpResponse& response, PartialBlob& blob) {
  if (response.status != 206) {
    blob.clear();
  } else if (!starts_with(response.header("content-range"), fmt::format("bytes {}-", blob.size()))) {
    start_again(blob, "the server sent a part of the file that was not asked for");
  }
}

}  // namespace

HubClient::HubClient(std::string model, Progress progress)
    : model_(std::move(model)), progress_(std::move(progress)), http_(hub_connection()) {}

std::string HubClient::path_of(const std::string& revision, const std::string& file) const {
  return fmt::format("{}/resolve/{}/{}", model_, escaped(revision), file);
}

void HubClient::fail_with(const HttpResponse& response) const {
  const int status = response.status;
  const std::string answer = fmt::format("{} answered with status {}", http_.origin(), status);
  require<NoSuchRevision>(response.header("x-error-code") != "RevisionNotFound",
                          "{}, so the model has no such branch, tag or commit", answer);
  if (status == 401 || status == 403 || status == 404) {
    fail<NetworkError>(
        "{}, so it has no such model or revision, or gives no access to it. Check the name, or the path if "
        "you meant a local folder; for a private or gated model, {}set HF_TOKEN to a valid token "
        "that has access",
        answer, withholds_token() ? "unset HF_HUB_DISABLE_IMPLICIT_TOKEN and " : "");
  }
  if (status != 408 && status != 429 && status < 500)
    throw NetworkError(answer + "; check HF_ENDPOINT and any proxy");
  const std::optional<Index> seconds = response.retry_after();
  const std::string advice = "; try again " + (seconds ? fmt::format("in {} s", *seconds) : "later");
  if (status == 429) throw RateLimited(answer + " (too many requests)" + advice, seconds);
  if (seconds) throw RateLimited(answer + advice, seconds);
  throw NetworkError(answer + advice, true);
}

bool HubClient::wait_after(const NetworkError& error, int failures) const {
  const auto* limit = dynamic_cast<const RateLimited*>(&error);
  if (limit == nullptr) {
    if (failures >= kMaxFailuresInARow) return false;
    if (failures > 0) std::this_thread::sleep_for(kFirstPause * (1 << (failures - 1)));
    return true;
  }
  if (failures > kMaxWaitsInARow || limit->seconds > kMaxWaitSeconds) return false;
  // The server rounds its seconds down.
  const Index seconds = limit->seconds ? *limit->seconds + 1 : Index{1} << failures;
  for (Index waited = 0; waited < seconds; ++waited) {
    if (progress_.on_wait) progress_.on_wait(waited, seconds);
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return true;
}

RemoteFile HubClient::look_up(const std::string& revision, const std::string& file, bool patient) {
  for (int failures = 1;; ++failures) {
    try {
      return look_up_once(revision, file);
    } catch (const NetworkError& error) {
      if (!patient || !error.transient() || !wait_after(error, failures)) throw;
    }
  }
}

RemoteFile HubClient::look_up_once(const std::string& revision, const std::string& file) {
  RemoteFile remote;
  remote.name = file;
  const HttpResponse response = http_.head(path_of(revision, file), [&](const HttpResponse& redirect) {
    describe(redirect, remote);
    return !is_described(remote);
  });
  // Once a redirect has given an etag the file exists, whatever its target says.
  remote.exists = !remote.etag.empty() || !means_no_such_file(response);
  describe(response, remote);
  const bool described_by_redirect = response.status / 100 == 3 && is_described(remote);
  if (remote.exists && !response.ok() && !described_by_redirect) fail_with(response);

  remote.etag = bare_etag(remote.etag);
  const bool valid_commit = is_commit_hash(remote.commit) || (!remote.exists && remote.commit.empty());
  require<NetworkError>(
      valid_commit && (!remote.exists || is_etag(remote.etag)),
      "{} gave no valid commit and etag for {}; check that HF_ENDPOINT is a Hugging Face hub, "
      "and that no proxy or sign-in page is in the way",
      http_.origin(), file);
  require<NetworkError>(!is_commit_hash(revision) || remote.commit.empty() || remote.commit == revision,
                        "{} offers {} from commit {} in place of {}; try again later", http_.origin(), file,
                        remote.commit, revision);
  return remote;
}

std::string HubClient::start_of(const std::string& commit, const std::string& file, size_t size) {
  return get_start(path_of(commit, file), size);
}

std::vector<std::string> HubClient::list_files(const std::string& revision) {
  constexpr size_t kMaxBytes = 16 << 20;
  nlohmann::json answer = nlohmann::json::parse(
      get_start(fmt::format("api/models/{}/revision/{}", model_, escaped(revision)), kMaxBytes), nullptr,
      false);
  require<NetworkError>(answer.contains("siblings") && answer["siblings"].is_array(),
                        "{} gave no list of the model's files; check that HF_ENDPOINT is a Hugging Face hub",
                        http_.origin());
  std::vector<std::string> names;
  for (const nlohmann::json& file : answer["siblings"]) {
    const auto name = file.find("rfilename");
    if (name != file.end() && name->is_string() && is_plain_path(name->get<std::string>()))
      names.push_back(*name);
  }
  return names;
}

std::string HubClient::get_start(const std::string& path, size_t size) {
  struct Enough : std::exception {};
  for (int failures = 1;; ++failures) {
    std::string start;
    try {
      const HttpResponse response =
          http_.get(path, 0, [&](const HttpResponse& /*response*/, std::string_view bytes) {
            start += bytes.substr(0, size - start.size());
            if (start.size() == size) throw Enough();
          });
      if (!response.ok()) fail_with(response);
      return start;
    } catch (const Enough&) {
      return start;
    } catch (const NetworkError& error) {
      if (!error.transient() || !wait_after(error, failures)) throw;
    }
  }
}

void HubClient::fetch(const RemoteFile& file, PartialBlob& blob) {
  if (file.size && blob.size() > *file.size) blob.clear();
  Index furthest = blob.size();
  int failures = 0;
  for (bool resuming = false; blob.size() != file.size; resuming = true) {
    try {
      return fetch_once(file, blob);
    } catch (const NetworkError& error) {
      failures = blob.size() > furthest ? 0 : failures + 1;
      furthest = std::max(furthest, blob.size());
      // A network that has just dropped a connection may refuse the next for a moment.
      if (!(error.transient() || resuming) || !wait_after(error, failures)) throw;
    }
  }
}

void HubClient::fetch_once(const RemoteFile& file, PartialBlob& blob) {
  if (!file.size) blob.clear();  // Nothing could confirm that the pieces add up.
  bool aligned = false;
  const auto sink = [&](const HttpResponse& response, std::string_view bytes) {
    if (!std::exchange(aligned, true)) align(response, blob);
    if (file.size && static_cast<Index>(bytes.size()) > *file.size - blob.size()) {
      start_again(blob, fmt::format("the server sent more than the {} bytes that it announced", *file.size));
    }
    blob.append(bytes);
    if (progress_.on_download) progress_.on_download(file.name, blob.size(), file.size.value_or(0));
  };
  const HttpResponse response = http_.get(path_of(file.commit, file.name), blob.size(), sink);
  if (response.status == 416) start_again(blob, "the server refused to continue the file");
  if (!response.ok()) fail_with(response);
  if (file.size && blob.size() != *file.size) {
    // A whole response of the wrong size is some other document, and must not be continued.
    const std::string reason = fmt::format("the server sent {} of {} bytes", blob.size(), *file.size);
    if (response.status != 206 && !response.header("content-length").empty()) start_again(blob, reason);
    throw NetworkError(reason, true);
  }
}

}  // namespace tolka::hub
