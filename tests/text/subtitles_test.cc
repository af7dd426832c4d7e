#include "tolka/subtitles.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "documents/subtitles/cues.h"
#include "text/unicode.h"

namespace tolka {
namespace {

using Lines = std::vector<std::string>;

// Each word takes 0.3 s, and each "|" is a pause of 2 s.
Segment spoken(const std::string& text) {
  Segment segment;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const double start = segment.end;
    segment.end += word == "|" ? 2 : 0.3;
    if (word != "|") segment.words.push_back({start, segment.end, " " + word});
  }
  return segment;
}

std::vector<Lines> lines_of(const Segment& segment) {
  std::vector<Lines> lines;
  for (const Cue& cue : CueCutter().add(segment)) lines.push_back(cue.lines);
  return lines;
}

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += text::character_at(text, at).size) ++count;
  return count;
}

std::string without_spaces(std::string text) {
  text.erase(std::remove_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\n'; }),
             text.end());
  return text;
}

TEST(Subtitles, BreakAtSentencesClausesAndPauses) {
  EXPECT_EQ(lines_of(spoken("We went to see Dr. Smith in the morning. He was out, so we waited by the door "
                            "until he came back.")),
            (std::vector<Lines>{{"We went to see Dr. Smith in the morning."},
                                {"He was out, so we waited", "by the door until he came back."}}));
  EXPECT_EQ(lines_of(spoken("When the rain had stopped at last, we all went out again.")),
            (std::vector<Lines>{{"When the rain had stopped at last,", "we all went out again."}}));
  EXPECT_EQ(lines_of(spoken("and then we saw it | right in front of us")),
            (std::vector<Lines>{{"and then we saw it"}, {"right in front of us"}}));
}

TEST(Subtitles, AreTimedByWordsOrElseByCharacters) {
  const std::vector<Cue> timed = CueCutter().add(spoken("| one two three four | five six seven eight |"));
  ASSERT_EQ(timed.size(), 2U);
  EXPECT_EQ((std::vector{timed[0].start, timed[0].end, timed[1].start, timed[1].end}),
            (std::vector{2.0, 3.2, 5.2, 6.4}));
  const std::vector<Cue> shared =
      CueCutter().add({10, 19, "This one is twice as long as that one. It is only half of it"});
  ASSERT_EQ(shared.size(), 2U);
  EXPECT_EQ(shared[0].start, 10);
  EXPECT_NEAR(shared[1].start, 10 + 9.0 * 30 / 46, 0.001);
  EXPECT_EQ(shared[1].end, 19);
}

TEST(Subtitles, ALongWordIsCutInTimeAndInLength) {
  const std::vector<Cue> held = CueCutter().add({1, 30, "Oh", 0, {{1, 30, "Oh"}}});
  ASSERT_EQ(held.size(), 1U);
  EXPECT_EQ(held[0].end, 8);
  EXPECT_EQ(lines_of(spoken(std::string(60, 'a'))),
            (std::vector<Lines>{{std::string(30, 'a'), std::string(30, 'a')}}));
}

TEST(Subtitles, ScriptsWithoutSpacesBreakBetweenWordsAndAfterMarks) {
  EXPECT_EQ(lines_of({0, 6, "今日はとても天気がいいですから、公園へ散歩に行きましょう。"}),
            (std::vector<Lines>{{"今日はとても天気がいいですから、", "公園へ散歩に行きましょう。"}}));
  Segment thai{0, 5, ""};
  for (int i = 0; i < 9; ++i) thai.words.push_back({0.5 * i, 0.5 * (i + 1), "สวัสดี"});
  const std::vector<Lines> lines = lines_of(thai);
  ASSERT_EQ(lines.size(), 1U);
  ASSERT_EQ(lines[0].size(), 2U);
  EXPECT_EQ(count_characters(lines[0][0]) % 6, 0U);
}

TEST(Subtitles, TextStaysText) {
  Transcript transcript;
  transcript.segments = {{0, 2, "a --> <b>\n\nR&D \xff"}};
  EXPECT_EQ(format_transcript(transcript, TranscriptFormat::kSrt),
            "1\n00:00:00,000 --> 00:00:02,000\na -- > < b> R&D \ufffd\n\n");
  EXPECT_EQ(format_transcript(transcript, TranscriptFormat::kVtt),
            "WEBVTT\n\n00:00:00.000 --> 00:00:02.000\na --&gt; &lt;b&gt; R&amp;D \ufffd\n\n");
  EXPECT_EQ(nlohmann::json::parse(format_transcript(transcript, TranscriptFormat::kJson))["text"],
            "a --> <b>\n\nR&D \ufffd");
}

Transcript random_transcript(std::mt19937& random) {
  const Lines words{" a",
                    " the",
                    " window",
                    " extraordinarily",
                    ",",
                    ".",
                    "?",
                    " ?",
                    " -->",
                    "--",
                    ">",
                    " <b>",
                    "漢",
                    "字。",
                    "「",
                    "ไทย",
                    "e\u0301",
                    " 12",
                    " \n",
                    " «",
                    " 00:00:01,000 --> 00:00:02,000",
                    " " + std::string(100, 'w')};
  const std::vector<double> times{0, 0, 0.02, 0.2, 0.3, 0.3, 0.5, 2, 9, -0.4};
  const auto pick = [&](const auto& all) { return all[random() % all.size()]; };
  Transcript transcript;
  double time = 0;
  for (int i = 0; i < 6; ++i) {
    Segment segment{time, 0, ""};
    for (size_t count = random() % 80; count > 0; --count) {
      const double start = time += random() % 4 == 0 ? pick(times) : 0;
      segment.words.push_back({start, time += pick(times), pick(words)});
      segment.text += segment.words.back().text;
    }
    segment.end = time;
    if (random() % 3 == 0) segment.words.clear();
    transcript.segments.push_back(segment);
  }
  return transcript;
}

TEST(Subtitles, NothingIsLostAndTheLimitsHold) {
  std::mt19937 random(22);
  for (int round = 0; round < 300; ++round) {
    const Transcript transcript = random_transcript(random);
    CueCutter cutter;
    std::string said;
    std::string shown;
    size_t count = 0;
    for (const Segment& segment : transcript.segments) {
      said += segment.text;
      for (const Cue& cue : cutter.add(segment)) {
        ++count;
        for (const std::string& line : cue.lines) shown += line;
      }
    }
    ASSERT_EQ(without_spaces(shown), without_spaces(said));

    std::string file = format_transcript(transcript, TranscriptFormat::kSrt);
    ASSERT_TRUE(text::is_valid_utf8(file));
    const auto cues = documents::subtitles::parse_track(file, documents::subtitles::Dialect::kSrt).cues;
    ASSERT_EQ(cues.size(), count) << file;
    Index last_end = 0;
    for (const auto& cue : cues) {
      ASSERT_TRUE(cue.start >= last_end && cue.end > cue.start && cue.end - cue.start <= 7000) << file;
      ASSERT_TRUE(cue.lines.size() == 1 || cue.lines.size() == 2) << file;
      for (const auto& range : cue.lines) {
        std::string line(range.of(file));
        text::replace_all(line, "\u200e", "");
        ASSERT_LE(count_characters(line), 42U) << line;
        ASSERT_EQ(line.find("-->"), std::string::npos);
      }
      last_end = cue.end;
    }
  }
}

}  // namespace
}  // namespace tolka
