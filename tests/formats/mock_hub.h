// A model hub on a local port, and an empty cache.
#pragma once

#include <algorithm>
#include <list>

#include "formats/mock_server.h"
#include "hub/partial_blob.h"
#include "hub/repository.h"
#include "hub/settings.h"
#include "support/scratch.h"

namespace tolka::hub {

namespace fs = std::filesystem;
using testing::fails_with;
using testing::MockReply;
using testing::MockRequest;
using testing::MockServer;
using Strings = std::vector<std::string>;

constexpr const char* kCommit = "1111111111111111111111111111111111111111";
constexpr const char* kNextCommit = "2222222222222222222222222222222222222222";
constexpr const char* kConfig = R"({"width": 4})";
// From `git hash-object` and `sha256sum`.
constexpr const char* kConfigHash = "3fbfb1609624bf7df593431836848b21aabc2f29";
constexpr const char* kWeightsHash = "c5d9b590fd374d926a8d43c65f1fa9b47dccdb88cfca31ef2cc91949a3272bc8";

// No two stretches are alike, so a piece in the wrong place shows.
inline std::string weights() {
  std::string bytes;
  for (int i = 0; i < 10000; ++i) bytes += fmt::format("{:09} ", i);
  return bytes;
}

inline MockReply bare_reply(int status, std::map<std::string, std::string> headers = {}) {
  MockReply reply;
  reply.status = status;
  reply.headers = std::move(headers);
  return reply;
}

inline bool is_for_weights(const MockRequest& request) {
  return ends_with(request.path, "/weights.bin");
}

inline bool fetches_weights(const MockRequest& request) {
  return request.method == "GET" && is_for_weights(request);
}

// A repository with config.json and weights.bin, served with no redirects.
inline MockReply plain_hub(const MockRequest& request) {
  if (!is_for_weights(request) && !ends_with(request.path, "/config.json")) {
    return bare_reply(404, {{"X-Repo-Commit", kCommit}, {"X-Error-Code", "EntryNotFound"}});
  }
  MockReply reply = bare_reply(200, {{"X-Repo-Commit", kCommit}});
  reply.headers["ETag"] =
      is_for_weights(request) ? fmt::format("\"{}\"", kWeightsHash) : fmt::format("W/\"{}\"", kConfigHash);
  reply.body = is_for_weights(request) ? weights() : kConfig;
  if (const auto range = request.headers.find("range"); range != request.headers.end()) {
    const size_t first = std::stoul(range->second.substr(std::string("bytes=").size()));
    reply.status = 206;
    reply.headers["Content-Range"] =
        fmt::format("bytes {}-{}/{}", first, reply.body.size() - 1, reply.body.size());
    reply.body.erase(0, first);
  }
  return reply;
}

class Hub : public ::testing::Test {
 protected:
  Hub() {
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
          "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE",
          "HF_HUB_DOWNLOAD_TIMEOUT", "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy",
          "ALL_PROXY", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      set(name, std::nullopt);
    }
    set("HF_HOME", home_.path().string());
    set("HF_ENDPOINT", server_.url());
  }
  ~Hub() override {
    while (!variables_.empty()) variables_.pop_back();  // Latest first, as a name may be set twice.
  }

  void set(const char* name, const std::optional<std::string>& value) {
    variables_.emplace_back(name, value);
  }

  // Serves plain_hub's replies after `change` has had its way with them.
  void alter(const std::function<void(const MockRequest&, MockReply&)>& change) {
    server_.set_handler([change](const MockRequest& request) {
      MockReply reply = plain_hub(request);
      change(request, reply);
      return reply;
    });
  }

  // A repository of these files, by their names in it.
  void serve(const std::map<std::string, Path>& files) {
    server_.set_handler([files](const MockRequest& request) {
      const size_t revision = std::string("/owner/model/resolve/").size();
      const auto file = files.find(request.path.substr(request.path.find('/', revision) + 1));
      if (file == files.end()) return bare_reply(404, {{"X-Repo-Commit", kCommit}});
      MockReply reply = bare_reply(200, {{"X-Repo-Commit", kCommit}});
      reply.headers["ETag"] = std::to_string(std::distance(files.begin(), file));
      reply.body = read_file(file->second, 1 << 20);
      return reply;
    });
  }

  void answer_all(const MockReply& reply) {
    server_.set_handler([reply](const MockRequest&) { return reply; });
  }

  static Path download(const Progress& progress = {}, const std::string& revision = "main") {
    Path folder;
    Repository::use({"owner/model", revision}, progress, [&](Repository& repository) {
      folder = repository.fetch(
          {{"extra.json"}, {"config.json"}, {"weights.safetensors", "weights.bin", "weights.old"}});
      require(fs::exists(folder / "config.json"), "there is no config.json");
    });
    return folder;
  }

  static ::testing::AssertionResult refused(const std::string& words) {
    return fails_with(words, [] { download(); });
  }

  static ::testing::AssertionResult downloads_whole_model() {
    const Path folder = download();
    if (read_file(folder / "config.json", 1 << 20) == kConfig &&
        read_file(folder / "weights.bin", 1 << 20) == weights()) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "the files differ from the server's";
  }

  Path repository() const { return home_.path() / "hub/models--owner--model"; }

  // Relative to repository().
  static std::string blob(const char* hash, const char* ending = "") {
    return fmt::format("blobs/{}{}", hash, ending);
  }

  Strings blobs() const {
    Strings names;
    for (const fs::directory_entry& entry : fs::directory_iterator(repository() / "blobs"))
      names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end());
    return names;
  }

  static Strings whole_blobs() {
    return {std::min<std::string>(kConfigHash, kWeightsHash),
            std::max<std::string>(kConfigHash, kWeightsHash)};
  }

  // The seconds of the first wait, which is then cancelled.
  static Index first_wait() {
    Index asked = 0;
    const auto on_wait = [&](Index, Index seconds) {
      asked = seconds;
      fail("enough");
    };
    EXPECT_TRUE(fails_with("enough", [&] { download({{}, on_wait}); }));
    return asked;
  }

  void put(const std::string& name, std::string_view bytes) const {
    fs::create_directories((repository() / name).parent_path());
    std::ofstream(repository() / name, std::ios::binary) << bytes;
  }

  // Leaves the cache as another program would, which never asked for extra.json.
  void cache_unsettled_model() {
    download();
    fs::remove_all(repository() / ".no_exist");
    server_.take_requests();
  }

  // The Range header of each request for the weights' bytes.
  Strings ranges() {
    Strings found;
    for (MockRequest& request : server_.take_requests()) {
      if (fetches_weights(request)) found.push_back(request.headers["range"]);
    }
    return found;
  }

  testing::ScratchFolder home_;
  std::list<testing::ScopedVariable> variables_;
  MockServer server_{plain_hub};
};

}  // namespace tolka::hub
