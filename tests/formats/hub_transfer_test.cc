// Redirects, tokens, and transfers that fail or resume.

#include <sys/resource.h>

#include <csignal>

#include "formats/mock_hub.h"

namespace tolka::hub {
namespace {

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
