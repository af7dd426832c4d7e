#include <sys/resource.h>

#include <csignal>
#include <future>
#include <list>

#include "formats/mock_server.h"
#include "formats/stored_model.h"
#include "hub/partial_blob.h"
#include "hub/repository.h"
#include "hub/settings.h"
#include "support/scratch.h"

namespace tolka::hub {
namespace {

using formats::read_model;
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
std::string weights() {
  std::string bytes;
  for (int i = 0; i < 10000; ++i) bytes += fmt::format("{:09} ", i);
  return bytes;
}

MockReply bare_reply(int status, std::map<std::string, std::string> headers = {}) {
  MockReply reply;
  reply.status = status;
  reply.headers = std::move(headers);
  return reply;
}

bool is_for_weights(const MockRequest& request) {
  return ends_with(request.path, "/weights.bin");
}

bool fetches_weights(const MockRequest& request) {
  return request.method == "GET" && is_for_weights(request);
}

// A repository with config.json and weights.bin, served with no redirects.
MockReply plain_hub(const MockRequest& request) {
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

TEST_F(Hub, NamesFollowTheHubsRules) {
  for (const char* name : {"Helsinki-NLP/opus-mt-en-de", "a/b", "a_1/v1.5_", "a/b@v1.0", "a/b@refs/pr/3"})
    EXPECT_TRUE(parse_model_name(name)) << name;
  for (const char* name : {"",      "t5",    "/a",     "a/",     "/a/b",     "a/b/c",   "../b",
                           "./b",   "a/..",  "a/b..c", "a--b/c", "a/-b",     "a/b.",    "a/b.git",
                           "a/b c", "a/b?c", "~/b",    "a/b@",   "a/b@../c", "a/b@c@d", "a@b/c"}) {
    EXPECT_FALSE(parse_model_name(name)) << name;
  }
  EXPECT_FALSE(parse_model_name("a/" + std::string(97, 'b')));
  EXPECT_TRUE(fails_with("plain file name", [] {
    Repository::use({"a/b", "main"}, {}, [](Repository& model) { model.fetch({{"../config.json"}}); });
  }));
}

TEST_F(Hub, FillsTheStandardCacheLayout) {
  ASSERT_TRUE(downloads_whole_model());
  const Path snapshot = repository() / "snapshots" / kCommit;
  EXPECT_EQ(download(), snapshot);
  EXPECT_EQ(read_file(repository() / "refs/main", 100), kCommit);
  EXPECT_EQ(fs::read_symlink(snapshot / "config.json"), "../../" + blob(kConfigHash));
  EXPECT_EQ(fs::read_symlink(snapshot / "weights.bin"), "../../" + blob(kWeightsHash));
  EXPECT_TRUE(fs::exists(repository() / ".no_exist" / kCommit / "weights.safetensors"));
  EXPECT_TRUE(
      fs::exists(home_.path() / fmt::format("hub/.locks/models--owner--model/{}.lock", kWeightsHash)));
  EXPECT_EQ(blobs(), whole_blobs());
}

TEST_F(Hub, AsksForOneCommitAndNoWorseAlternative) {
  download();
  const std::vector<MockRequest> requests = server_.take_requests();
  ASSERT_GT(requests.size(), 1U);
  EXPECT_EQ(requests[0].path, "/owner/model/resolve/main/extra.json");
  for (size_t i = 1; i < requests.size(); ++i) {
    EXPECT_TRUE(starts_with(requests[i].path, fmt::format("/owner/model/resolve/{}/", kCommit)));
    EXPECT_FALSE(ends_with(requests[i].path, "weights.old"));
  }
}

TEST_F(Hub, FetchesAnEncodersShardsAndPoolingAndNothingElse) {
  const Path samples = TOLKA_FORMAT_SAMPLES;
  std::map<std::string, Path> files{{"config.json", samples / "families/bert/config.json"},
                                    {"tokenizer.json", samples / "families/bert/tokenizer.json"},
                                    {"part.safetensors", samples / "families/bert/model.safetensors"},
                                    {"vocab.txt", samples / "families/distilbert/vocab.txt"},
                                    {"pytorch_model.bin", samples / "zip.bin"}};
  for (const char* name : {"modules.json", "1_Pooling/config.json", "model.safetensors.index.json"})
    files[name] = samples / "encoder_files" / name;
  serve(files);
  Strings fetched;
  const formats::StoredModel model =
      read_model("owner/model", {[&](const std::string& file, Index, Index) { fetched.push_back(file); }});
  fetched.erase(std::unique(fetched.begin(), fetched.end()), fetched.end());
  EXPECT_EQ(fetched, (Strings{"config.json", "modules.json", "tokenizer.json", "1_Pooling/config.json",
                              "model.safetensors.index.json", "part.safetensors"}));
  EXPECT_EQ(model.embedding.poolings, std::vector{formats::Pooling::kMax});
  EXPECT_EQ(model.parameters("encoder.embedding_norm.bias", {16}).read_all().size(), 16U);
  server_.take_requests();
  read_model("owner/model", {});
  EXPECT_TRUE(server_.take_requests().empty());
}

TEST_F(Hub, FetchesAModelOfCTranslate2) {
  const Path sample = Path(TOLKA_FORMAT_SAMPLES) / "peers/ct2";
  std::map<std::string, Path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(sample))
    files[entry.path().filename()] = entry;
  serve(files);
  EXPECT_EQ(read_model("owner/model", {}).target_tokenizer->pieces(),
            read_model(sample, {}).target_tokenizer->pieces());
}

TEST_F(Hub, RefusesAFileFromAnotherCommit) {
  alter([](const MockRequest& request, MockReply& reply) {
    if (is_for_weights(request)) reply.headers["X-Repo-Commit"] = kNextCommit;
  });
  EXPECT_TRUE(refused("in place of"));
}

TEST_F(Hub, ReportsProgressUpToTheTotal) {
  struct Counts {
    Index received;
    Index total;
  };
  std::map<std::string, Counts> last;
  download({[&](const std::string& file, Index received, Index total) { last[file] = {received, total}; }});
  EXPECT_EQ(last.size(), 2U);
  EXPECT_EQ(last["weights.bin"].received, 100000);
  EXPECT_EQ(last["weights.bin"].total, 100000);
}

TEST_F(Hub, WorksWithAMirrorThatGivesNoSizesAndBare404s) {
  alter([](const MockRequest&, MockReply& reply) {
    if (reply.status == 404) reply.headers.clear();
    reply.with_length = false;
  });
  Index total = -1;
  download({[&](const std::string&, Index, Index given) { total = given; }});
  EXPECT_EQ(total, 0);
  EXPECT_TRUE(downloads_whole_model());
}

TEST_F(Hub, DoesNotBelieveAMirrorThatKnowsNoCommits) {
  alter([](const MockRequest& request, MockReply& reply) {
    if (reply.status == 404 || request.path.find("/main/") == std::string::npos) reply = bare_reply(404);
  });
  EXPECT_TRUE(refused("but not in its commit"));
  EXPECT_FALSE(fs::exists(repository() / ".no_exist"));
}

TEST_F(Hub, FollowsRedirectsAndKeepsTheTokenFromOtherPorts) {
  MockServer content([](const MockRequest& request) {
    MockReply reply = plain_hub(request);
    reply.headers["ETag"] = "\"its-own\"";
    return reply;
  });
  alter([&](const MockRequest& request, MockReply& reply) {
    if (is_for_weights(request)) {
      reply = bare_reply(302, {{"Location", content.url() + "/weights.bin"},
                               {"X-Repo-Commit", kCommit},
                               {"X-Linked-Etag", kWeightsHash},
                               {"X-Linked-Size", "100000"}});
    } else if (reply.status == 200 && !starts_with(request.path, "/api/")) {
      reply = bare_reply(
          307,
          {{"Location", "/api/config.json"}, {"X-Repo-Commit", kCommit}, {"X-Linked-Etag", kConfigHash}});
      reply.body = "Temporary redirect, with a length that is not the file's";
    }
  });
  set("HF_TOKEN", "hf_secret");
  put(blob(kWeightsHash, ".incomplete"), weights().substr(0, 7));
  ASSERT_TRUE(downloads_whole_model());
  EXPECT_TRUE(fs::exists(repository() / blob(kWeightsHash)));
  for (MockRequest& request : server_.take_requests())
    EXPECT_EQ(request.headers["authorization"], "Bearer hf_secret");
  std::vector<MockRequest> requests = content.take_requests();
  ASSERT_EQ(requests.size(), 1U);
  EXPECT_EQ(requests[0].headers.count("authorization"), 0U);
  EXPECT_EQ(requests[0].headers["range"], "bytes=7-");
}

TEST_F(Hub, RefusesOtherSchemesAndEndlessRedirects) {
  answer_all(bare_reply(302, {{"Location", "file://" + home_.write("private", "text").string()}}));
  EXPECT_TRUE(refused("other than an http or https URL"));
  answer_all(bare_reply(302, {{"Location", "/again"}}));
  EXPECT_TRUE(refused("more than 10 times"));
  set("HF_ENDPOINT", "file://" + home_.path().string());
  EXPECT_TRUE(refused("HF_ENDPOINT must be a URL"));
}

TEST_F(Hub, TakesTheTokenFromTheVariableElseTheFile) {
  answer_all(bare_reply(401));
  const auto sent = [&] {
    EXPECT_TRUE(refused("status 401"));
    return server_.take_requests().at(0).headers["authorization"];
  };
  EXPECT_EQ(sent(), "");
  home_.write("token", "hf_saved\n");
  EXPECT_EQ(sent(), "Bearer hf_saved");
  set("HUGGING_FACE_HUB_TOKEN", "hf_older");
  EXPECT_EQ(sent(), "Bearer hf_older");
  set("HF_TOKEN", "hf_given");
  EXPECT_EQ(sent(), "Bearer hf_given");
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  EXPECT_EQ(sent(), "");
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0");
  set("HF_TOKEN", "hf_given\r\nX-Other: 1");
  EXPECT_TRUE(refused("check HF_TOKEN"));
  EXPECT_TRUE(server_.take_requests().empty());
}

TEST_F(Hub, RefusalsSayWhatToDoAndKeepSecrets) {
  set("HF_TOKEN", "hf_secret");
  set("HF_ENDPOINT", "http://user:secret@" + server_.url().substr(std::string("http://").size()) + "/");
  for (const int status : {401, 403, 404}) {
    answer_all(bare_reply(status, {{"X-Error-Message", "hf_secret is invalid"}}));
    EXPECT_TRUE(refused(
        fmt::format("cannot download owner/model: {} answered with status {}", server_.url(), status)));
    EXPECT_TRUE(refused("local folder"));
    EXPECT_TRUE(refused("set HF_TOKEN"));
    EXPECT_FALSE(refused("secret"));
  }
  EXPECT_FALSE(fs::exists(repository()));
}

TEST_F(Hub, RefusesEtagsAndCommitsThatAreNotPlainNames) {
  for (const char* header : {"ETag", "X-Linked-Etag", "X-Repo-Commit"}) {
    for (const char* value : {"../../escape", "..", "beef.incomplete", "\"\""}) {
      alter([=](const MockRequest&, MockReply& reply) { reply.headers[header] = value; });
      EXPECT_TRUE(refused("no valid commit and etag")) << header << ": " << value;
    }
  }
  EXPECT_TRUE(fs::is_empty(home_.path()));
}

TEST_F(Hub, ContinuesAfterEachDroppedConnection) {
  alter([](const MockRequest&, MockReply& reply) { reply.cut_after = 20000; });
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_EQ(ranges(), (Strings{"", "bytes=20000-", "bytes=40000-", "bytes=60000-", "bytes=80000-"}));
}

TEST_F(Hub, ContinuesAfterAStall) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  alter([](const MockRequest& request, MockReply& reply) {
    reply.hang = fetches_weights(request) && reply.status == 200;
    if (reply.hang) reply.cut_after = 500;
  });
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_EQ(ranges(), (Strings{"", "bytes=500-"}));
}

TEST_F(Hub, TriesABusyServerAgain) {
  alter([count = 0](const MockRequest&, MockReply& reply) mutable {
    if (count++ == 0) reply = bare_reply(503);
  });
  EXPECT_TRUE(downloads_whole_model());
}

TEST_F(Hub, StartsAgainWhenTheServerCannotResume) {
  MockReply whole = bare_reply(200);
  whole.body = weights();
  MockReply wrong_part = bare_reply(206, {{"Content-Range", "bytes 1-99999/100000"}});
  wrong_part.body = weights().substr(1);
  for (const MockReply& answer : {whole, bare_reply(416), wrong_part}) {
    fs::remove_all(repository());
    put(blob(kWeightsHash, ".incomplete"), "not the start of the file");
    alter([answer](const MockRequest& request, MockReply& reply) {
      if (request.headers.count("range") != 0) reply = answer;
    });
    EXPECT_TRUE(downloads_whole_model()) << answer.status;
  }
}

TEST_F(Hub, KeepsAWholePartialFileAndReplacesBlobsOfTheWrongSize) {
  put(blob(kWeightsHash, ".incomplete"), weights());
  put(blob(kConfigHash), "short");
  put(blob(kConfigHash, ".incomplete"), std::string(100, 'x'));
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_TRUE(ranges().empty());
}

TEST_F(Hub, WhatHasHolesIsFetchedAgain) {
  for (const char* ending : {".incomplete", ""}) {
    for (const size_t size : {60000, 100000}) {
      fs::remove_all(repository());
      put(blob(kWeightsHash, ending), weights().replace(500, 100, 100, '\0').substr(0, size));
      put(blob(kConfigHash, ending), std::string(kConfig).replace(2, 2, 2, '\0'));
      EXPECT_TRUE(downloads_whole_model());
      EXPECT_EQ(blobs(), whole_blobs());
    }
  }
}

TEST_F(Hub, RefusesBytesThatDoNotMatchTheirChecksum) {
  for (const std::string file : {"config.json", "weights.bin"}) {
    alter([file](const MockRequest& request, MockReply& reply) {
      if (ends_with(request.path, file)) reply.body[1] = '?';
    });
    EXPECT_TRUE(refused(file + " of owner/model arrived twice with bytes that do not match its checksum"));
  }
  EXPECT_EQ(blobs(), Strings{kConfigHash});
}

TEST_F(Hub, DoesNotResumeWhatNoChecksumCouldConfirm) {
  alter([](const MockRequest& request, MockReply& reply) {
    if (is_for_weights(request)) reply.headers["ETag"] = "opaque";
  });
  put("blobs/opaque.incomplete", std::string(500, '\0'));
  EXPECT_TRUE(downloads_whole_model());
}

TEST_F(Hub, WritersThatAllHoldTheLockDoNotShareAFile) {
  const Path path = repository() / blob(kWeightsHash);
  PartialBlob first(path, true);
  first.append(weights().substr(0, 500));
  PartialBlob second(path, true);
  EXPECT_EQ(second.size(), 500);
  second.clear();
  first.append(weights().substr(500));
  EXPECT_TRUE(first.commit());
  second.append("some other document");
  EXPECT_EQ(read_file(path, 1 << 20), weights());
  EXPECT_FALSE(second.commit());
}

TEST_F(Hub, WaitsAsLongAsTheServerAsks) {
  const std::string spent = "\"resolvers\";r=0;t=55";
  answer_all(bare_reply(429, {{"RateLimit", spent}, {"Retry-After", "20"}}));
  EXPECT_EQ(first_wait(), 56);
  answer_all(bare_reply(429, {{"RateLimit", "\"resolvers\";r=10;t=55"}, {"Retry-After", "20"}}));
  EXPECT_EQ(first_wait(), 21);
  answer_all(bare_reply(503, {{"Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT"}}));
  EXPECT_EQ(first_wait(), 1);
  answer_all(bare_reply(429));
  EXPECT_EQ(first_wait(), 2);
  answer_all(bare_reply(429, {{"Retry-After", "86400"}}));
  EXPECT_TRUE(refused("(too many requests); try again in 86400 s"));

  alter([count = 0](const MockRequest& request, MockReply& reply) mutable {
    if (fetches_weights(request) && count++ == 0) reply = bare_reply(429, {{"Retry-After", "0"}});
  });
  int waits = 0;
  download({{}, [&](Index, Index) { ++waits; }});
  EXPECT_EQ(waits, 1);
}

TEST_F(Hub, WaitsOnlyIfTheCacheIsNotEnough) {
  cache_unsettled_model();
  answer_all(bare_reply(429, {{"Retry-After", "20"}}));
  download({{}, [](Index, Index) { fail("it waits"); }});
  fs::remove(repository() / "snapshots" / kCommit / "config.json");
  EXPECT_EQ(first_wait(), 21);
  answer_all(bare_reply(403));
  EXPECT_TRUE(refused("The cached files are not enough: there is no config.json"));
}

TEST_F(Hub, CompletesTheCachedCommitThoughMainHasMoved) {
  download();
  server_.take_requests();
  fs::remove(repository() / blob(kConfigHash));
  alter([](const MockRequest& request, MockReply& reply) {
    if (request.path.find(kCommit) == std::string::npos) reply.headers["X-Repo-Commit"] = kNextCommit;
  });
  EXPECT_EQ(download().filename(), kCommit);
  EXPECT_EQ(read_file(repository() / "refs/main", 100), kCommit);
  EXPECT_TRUE(ranges().empty());
}

TEST_F(Hub, LeavesACommitThatIsGoneOnlyIfTheCacheIsNotEnough) {
  for (const MockReply& gone : {bare_reply(404, {{"X-Error-Code", "RevisionNotFound"}}), bare_reply(404)}) {
    fs::remove_all(repository());
    server_.set_handler(plain_hub);
    cache_unsettled_model();
    alter([gone](const MockRequest& request, MockReply& reply) {
      reply.headers["X-Repo-Commit"] = kNextCommit;
      if (request.path.find(kCommit) != std::string::npos) reply = gone;
    });
    EXPECT_EQ(download().filename(), kCommit);
    EXPECT_FALSE(fs::exists(repository() / ".no_exist"));
    fs::remove(repository() / "snapshots" / kCommit / "config.json");
    EXPECT_EQ(download().filename(), kNextCommit);
  }
}

TEST_F(Hub, TakesABranchOrACommit) {
  EXPECT_EQ(download({}, kCommit).filename(), kCommit);
  EXPECT_FALSE(fs::exists(repository() / "refs"));
  server_.take_requests();
  download({}, kCommit);
  EXPECT_TRUE(server_.take_requests().empty());

  alter([](const MockRequest&, MockReply& reply) { reply.headers["X-Repo-Commit"] = kNextCommit; });
  EXPECT_EQ(download({}, "refs/pr/3").filename(), kNextCommit);
  EXPECT_EQ(server_.take_requests().at(0).path, "/owner/model/resolve/refs%2Fpr%2F3/extra.json");
  EXPECT_EQ(read_file(repository() / "refs/refs/pr/3", 100), kNextCommit);
  EXPECT_FALSE(fs::exists(repository() / "refs/main"));

  answer_all(bare_reply(404, {{"X-Error-Code", "RevisionNotFound"}}));
  EXPECT_TRUE(fails_with("no such branch, tag or commit", [] { read_model("owner/model@v9"); }));
}

TEST_F(Hub, RefusesABodyOfTheWrongSize) {
  for (const size_t size : {50, 100001}) {
    alter([size](const MockRequest& request, MockReply& reply) {
      if (fetches_weights(request)) reply.body.resize(size);
    });
    EXPECT_TRUE(refused("100000 bytes"));
    EXPECT_FALSE(fs::exists(repository() / blob(kWeightsHash)));
  }
}

TEST_F(Hub, InterruptedDownloadIsNeverTakenForAModelAndResumes) {
  alter([](const MockRequest& request, MockReply& reply) {
    if (fetches_weights(request)) reply.cut_after = reply.status == 200 ? 300 : 0;
  });
  EXPECT_TRUE(refused("at weights.bin, the connection"));
  answer_all(bare_reply(403));
  EXPECT_TRUE(refused("status 403"));
  set("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(refused("not in the cache"));

  set("HF_HUB_OFFLINE", "0");
  server_.set_handler(plain_hub);
  server_.take_requests();
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_EQ(ranges(), Strings{"bytes=300-"});
  EXPECT_EQ(blobs(), whole_blobs());
}

TEST_F(Hub, ProgressCanCancel) {
  EXPECT_TRUE(
      fails_with("enough", [] { download({[](const std::string&, Index, Index) { fail("enough"); }}); }));
  EXPECT_FALSE(fs::exists(repository() / "refs/main"));
}

TEST_F(Hub, FullDiskIsExplained) {
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const ::testing::AssertionResult is_refused = refused("File too large; free some space");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(is_refused);
}

TEST_F(Hub, WaitsForAnotherWriterAndUsesItsBlob) {
  std::future<Path> result;
  {
    const Descriptor lock = HubCache(home_.path() / "hub", "owner/model").lock_blob(kWeightsHash);
    result = std::async(std::launch::async, [] { return download(); });
    EXPECT_EQ(result.wait_for(std::chrono::milliseconds(300)), std::future_status::timeout);
    put(blob(kWeightsHash), weights());
  }
  EXPECT_TRUE(fs::exists(result.get() / "weights.bin"));
  EXPECT_TRUE(ranges().empty());
}

TEST_F(Hub, SettledModelNeedsNoRequest) {
  download();
  server_.take_requests();
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_TRUE(server_.take_requests().empty());
}

TEST_F(Hub, DeletingTheRefRefreshesAndReusesBlobs) {
  download();
  server_.take_requests();
  fs::remove(repository() / "refs/main");
  alter([](const MockRequest&, MockReply& reply) { reply.headers["X-Repo-Commit"] = kNextCommit; });
  EXPECT_EQ(download().filename(), kNextCommit);
  EXPECT_TRUE(ranges().empty());
}

TEST_F(Hub, RepairsADeletedBlobAndAnInvalidRef) {
  download();
  fs::remove(repository() / blob(kWeightsHash));
  EXPECT_TRUE(downloads_whole_model());
  put("refs/main", fmt::format("../snapshots/{}", kCommit));
  EXPECT_EQ(download(), repository() / "snapshots" / kCommit);
}

TEST_F(Hub, OfflineUsesTheCacheAndNoConnection) {
  cache_unsettled_model();
  set("HF_HUB_OFFLINE", "True");
  EXPECT_TRUE(downloads_whole_model());
  set("HF_HUB_CACHE", (home_.path() / "elsewhere").string());
  EXPECT_TRUE(refused("elsewhere, and HF_HUB_OFFLINE forbids"));
  set("HF_HUB_OFFLINE", std::nullopt);
  set("TRANSFORMERS_OFFLINE", "1");
  EXPECT_TRUE(refused("TRANSFORMERS_OFFLINE forbids"));
  EXPECT_TRUE(server_.take_requests().empty());
}

TEST_F(Hub, FallsBackOnTheCacheWhenRefusedOrUnreachable) {
  cache_unsettled_model();
  answer_all(bare_reply(503));
  EXPECT_TRUE(downloads_whole_model());
  EXPECT_EQ(server_.take_requests().size(), 1U);

  const testing::LoopbackPort closed;
  set("HF_ENDPOINT", closed.url());
  EXPECT_TRUE(downloads_whole_model());
  fs::remove_all(repository());
  EXPECT_TRUE(refused("cannot reach " + closed.url()));
}

TEST_F(Hub, CacheFolderFollowsTheVariables) {
  set("HOME", "/home/user");
  set("XDG_CACHE_HOME", std::nullopt);
  set("HF_HOME", std::nullopt);
  EXPECT_EQ(hub_cache_folder(), "/home/user/.cache/huggingface/hub");
  set("HF_HOME", "~/models");
  EXPECT_EQ(hub_cache_folder(), "/home/user/models/hub");
  set("HUGGINGFACE_HUB_CACHE", "/data/older");
  EXPECT_EQ(hub_cache_folder(), "/data/older");
  set("HF_HUB_CACHE", "/data/cache");
  EXPECT_EQ(hub_cache_folder(), "/data/cache");
}

TEST_F(Hub, CertificatesComeFromTheVariablesElseTheFirstBundleThatExists) {
  const Path bundle = home_.write("bundle.pem", "");
  const std::vector<Path> usual = {home_.path() / "absent.pem", bundle};
  EXPECT_EQ(find_ca_bundle(usual), bundle);
  for (const char* variable : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    set(variable, variable);
    EXPECT_EQ(find_ca_bundle(usual), variable);
  }
}

}  // namespace
}  // namespace tolka::hub
