#include "report/metrics_log.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "report/tensorboard.h"
#include "support/scratch.h"

namespace tolka::report {
namespace {

using testing::fails_with;
using testing::ScratchFolder;

std::string lines_without_times(const ScratchFolder& folder) {
  std::string text = read_file(folder.path() / "metrics.jsonl", 1 << 20);
  for (size_t at = 0; (at = text.find(",\"time\":", at)) != std::string::npos;) {
    text.erase(at, text.find_first_of(",}", at + 1) - at);
  }
  return text;
}

// Those of every event file, less the opening ones.
std::string events(const ScratchFolder& folder) {
  std::string bytes;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() != ".tolka" || entry.file_size() == 0) continue;
    bytes += read_file(entry.path(), 1 << 20).substr(opening_events(0).size());
  }
  return bytes;
}

TEST(MetricsLog, WritesOneObjectForEachCall) {
  const ScratchFolder folder;
  MetricsLog log(folder.path(), 0);
  log.scalars(1, {{"loss", 2.5}, {"norm", INFINITY}, {"rate", NAN}});
  log.text(1, "sample", "\"a\"\n\xFF");
  EXPECT_TRUE(fails_with("\"step\"", [&] { log.scalars(2, {{"step", 1}}); }));
  EXPECT_EQ(lines_without_times(folder), R"({"step":1,"loss":2.5,"norm":null,"rate":null}
{"step":1,"sample":"\"a\"\n)"
                                         "\uFFFD\"}\n");
}

TEST(MetricsLog, KeepsWhatCameUpToTheResumedStep) {
  const ScratchFolder folder;
  MetricsLog(folder.path(), 0).scalars(9, {{"loss", 9}});
  const Path foreign = folder.write("events.out.tfevents.1.host", "another program's");
  const Path leftover = folder.write("metrics.jsonl.1-a.tmp", "");
  folder.write("metrics.jsonl", R"({"step":1,"time":10.5,"loss":3.0}
{"step":3,"time":12,"loss":1.0}
{"step":"one"}
{"step":1,"ti
{"step":2,"time":11,"sample":"a"}
{"step":2,"time":11,"torn":1})");
  MetricsLog log(folder.path(), 2);
  EXPECT_EQ(events(folder), scalar_event(10.5, 1, "loss", 3) + text_event(11, 2, "sample", "a"));
  log.scalars(3, {{"loss", 2}});
  EXPECT_EQ(lines_without_times(folder), R"({"step":1,"loss":3.0}
{"step":2,"sample":"a"}
{"step":3,"loss":2.0}
)");
  EXPECT_TRUE(std::filesystem::exists(foreign));
  EXPECT_FALSE(std::filesystem::exists(leftover));
}

TEST(MetricsLog, KeepsNothingOnAFreshStart) {
  const ScratchFolder folder;
  MetricsLog(folder.path(), 0).scalars(0, {{"loss", 9}});
  const MetricsLog log(folder.path(), 0);
  EXPECT_EQ(lines_without_times(folder) + events(folder), "");
}

TEST(MetricsLog, AFailedWriteThrowsAndSpoilsNothing) {
  const ScratchFolder folder;
  MetricsLog log(folder.path(), 0);
  log.text(1, "sample", std::string(500, 'a'));
  const std::string before = lines_without_times(folder);

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{600, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto appending = fails_with("metrics.jsonl", [&] { log.text(2, "sample", std::string(500, 'b')); });
  const auto resuming = fails_with("cannot write", [&] { return MetricsLog(folder.path(), 1); });
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_TRUE(appending);
  EXPECT_TRUE(resuming);
  EXPECT_EQ(lines_without_times(folder), before);
}

}  // namespace
}  // namespace tolka::report
