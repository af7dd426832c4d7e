// Which files are fetched, and how the cache keeps them.

#include <future>

#include "formats/mock_hub.h"
#include "formats/stored_model.h"

namespace tolka::hub {
namespace {

using formats::read_model;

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

TEST_F(Hub, RefusesEtagsAndCommitsThatAreNotPlainNames) {
  for (const char* header : {"ETag", "X-Linked-Etag", "X-Repo-Commit"}) {
    for (const char* value : {"../../escape", "..", "beef.incomplete", "\"\""}) {
      alter([=](const MockRequest&, MockReply& reply) { reply.headers[header] = value; });
      EXPECT_TRUE(refused("no valid commit and etag")) << header << ": " << value;
    }
  }
  EXPECT_TRUE(fs::is_empty(home_.path()));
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

}  // namespace
}  // namespace tolka::hub
