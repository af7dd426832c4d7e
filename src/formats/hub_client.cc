#include "formats/hub_client.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "formats/ascii.h"
#include "formats/hub_settings.h"

namespace tolka::formats {
namespace {

constexpr int kMaxFailuresInARow = 4;
constexpr std::chrono::milliseconds kFirstPause(250);

void pause_after(int failures) {
  if (failures > 0) std::this_thread::sleep_for(kFirstPause * (1 << (failures - 1)));
}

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

HubClient::HubClient(std::string model, bool patient)
    : model_(std::move(model)), patient_(patient), http_(hub_connection()) {}

std::string HubClient::path_of(const std::string& revision, const std::string& file) const {
  return fmt::format("{}/resolve/{}/{}", model_, revision, file);
}

void HubClient::fail_with_status(int status) const {
  const std::string answer = fmt::format("{} answered with status {}", http_.origin(), status);
  if (status == 401 || status == 403 || status == 404) {
    fail<NetworkError>(
        "{}, so it has no such model or does not give access to it. Check the name, or the path if "
        "you meant a local folder; for a private or gated model, set HF_TOKEN to a valid token "
        "that has access",
        answer);
  }
  const bool transient = status == 408 || status == 429 || status >= 500;
  throw NetworkError(answer + (transient ? "; try again later" : "; check HF_ENDPOINT and any proxy"),
                     transient);
}

RemoteFile HubClient::look_up(const std::string& revision, const std::string& file) {
  for (int failures = 0;; pause_after(failures)) {
    try {
      return look_up_once(revision, file);
    } catch (const NetworkError& error) {
      if (!patient_ || !error.transient() || ++failures == kMaxFailuresInARow) throw;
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
  if (remote.exists && !response.ok() && !described_by_redirect) fail_with_status(response.status);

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

void HubClient::fetch(const RemoteFile& file, PartialBlob& blob, const std::function<void()>& on_progress) {
  if (file.size && blob.size() > *file.size) blob.clear();
  Index furthest = blob.size();
  int failures = 0;
  for (bool resuming = false; blob.size() != file.size; resuming = true) {
    try {
      return fetch_once(file, blob, on_progress);
    } catch (const NetworkError& error) {
      failures = blob.size() > furthest ? 0 : failures + 1;
      furthest = std::max(furthest, blob.size());
      // A network that has just dropped a connection may refuse the next for a moment.
      if (!(error.transient() || resuming) || failures == kMaxFailuresInARow) throw;
    }
    pause_after(failures);
  }
}

void HubClient::fetch_once(const RemoteFile& file, PartialBlob& blob,
                           const std::function<void()>& on_progress) {
  if (!file.size) blob.clear();  // Nothing could confirm that the pieces add up.
  bool aligned = false;
  const auto sink = [&](const HttpResponse& response, std::string_view bytes) {
    if (!std::exchange(aligned, true)) align(response, blob);
    if (file.size && static_cast<Index>(bytes.size()) > *file.size - blob.size()) {
      start_again(blob, fmt::format("the server sent more than the {} bytes that it announced", *file.size));
    }
    blob.append(bytes);
    on_progress();
  };
  const HttpResponse response = http_.get(path_of(file.commit, file.name), blob.size(), sink);
  if (response.status == 416) start_again(blob, "the server refused to continue the file");
  if (!response.ok()) fail_with_status(response.status);
  if (file.size && blob.size() != *file.size) {
    // A whole response of the wrong size is some other document, and must not be continued.
    const std::string reason = fmt::format("the server sent {} of {} bytes", blob.size(), *file.size);
    if (response.status != 206 && !response.header("content-length").empty()) start_again(blob, reason);
    throw NetworkError(reason, true);
  }
}

}  // namespace tolka::formats
