#include "api/speech/transcript_formats.h"

#include <fmt/format.h>
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "api/speech/text_pieces.h"
#include "documents/subtitles/markup.h"

namespace tolka {
namespace {

using Json = nlohmann::ordered_json;
namespace subtitles = documents::subtitles;

constexpr const char* kVttHeader = "WEBVTT\n";

std::string clock_time(double seconds, char point) {
  const Index ms = api::milliseconds_of(seconds);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, point,
                     ms % 1000);
}

double rounded(double seconds) {
  return static_cast<double>(api::milliseconds_of(seconds)) / 1000;
}

// Whisper's sign of a loop.
double compression_ratio(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size());
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

Json json_of(const Segment& segment, size_t id) {
  Json json{{"id", id},
            {"seek", api::milliseconds_of(segment.start) / 10},
            {"start", rounded(segment.start)},
            {"end", rounded(segment.end)},
            {"text", segment.text},
            {"language", segment.language},
            {"tokens", segment.tokens},
            {"temperature", rounded(segment.temperature)},
            {"avg_logprob", segment.mean_log_probability},
            {"compression_ratio", compression_ratio(segment.text)},
            {"no_speech_prob", segment.no_speech_probability}};
  for (const TimedWord& word : segment.words) {
    json["words"].push_back({{"word", word.text},
                             {"start", rounded(word.start)},
                             {"end", rounded(word.end)},
                             {"probability", word.probability}});
  }
  return json;
}

std::string timed_line(TimeRange range, std::string_view text) {
  return fmt::format("[{}] {}\n", api::times_of(range), text::repair_utf8(text::trim(text)));
}

// With the empty line that ends it.
std::string entry_of(const Cue& cue, subtitles::Dialect dialect) {
  std::string entry = api::times_of({cue.start, cue.end}, dialect == subtitles::Dialect::kSrt ? ',' : '.');
  for (const std::string& line : cue.lines) {
    const std::string escaped = subtitles::escape_cue_text(line, dialect);
    // An invisible left-to-right mark keeps it from starting a cue.
    entry.append(subtitles::looks_like_times(escaped) ? "\n\u200e" : "\n").append(escaped);
  }
  return entry + "\n\n";
}

}  // namespace

std::string api::times_of(TimeRange range, char point) {
  return clock_time(range.start, point) + " --> " + clock_time(range.end, point);
}

std::string api::text_of(const Transcript& transcript) {
  std::string text;
  for (const Segment& segment : transcript.segments)
    text.append(needs_space(text, segment.text) ? " " : "").append(segment.text);
  return text;
}

Json api::json_of(const Transcript& transcript) {
  Json segments = Json::array();
  for (const Segment& segment : transcript.segments)
    segments.push_back(tolka::json_of(segment, segments.size()));
  Json missed = Json::array();
  for (const TimeRange& range : transcript.missed)
    missed.push_back({{"start", rounded(range.start)}, {"end", rounded(range.end)}});
  Json json{{"text", text_of(transcript)},
            {"language", transcript.language},
            {"duration", rounded(transcript.seconds)},
            {"segments", std::move(segments)},
            {"missed", std::move(missed)}};
  if (!transcript.error.empty()) json["error"] = transcript.error;
  return json;
}

std::string api::json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string TranscriptWriter::add(const Segment& segment) {
  std::string part;
  switch (format_) {
    case TranscriptFormat::kText: return text::repair_utf8(segment.text) + '\n';
    case TranscriptFormat::kTimedText: return timed_line({segment.start, segment.end}, segment.text);
    case TranscriptFormat::kWords:
      if (segment.words.empty()) return timed_line({segment.start, segment.end}, segment.text);
      for (const TimedWord& word : segment.words) part += timed_line({word.start, word.end}, word.text);
      break;
    case TranscriptFormat::kSrt:
      for (const Cue& cue : cutter_.add(segment))
        part += fmt::format("{}\n{}", ++cue_count_, entry_of(cue, subtitles::Dialect::kSrt));
      break;
    case TranscriptFormat::kVtt:
      for (const Cue& cue : cutter_.add(segment)) {
        if (++cue_count_ == 1) part.append(kVttHeader).append("\n");
        part += entry_of(cue, subtitles::Dialect::kVtt);
      }
      break;
    case TranscriptFormat::kJson: break;
  }
  return part;
}

std::string TranscriptWriter::finish(const Transcript& transcript) const {
  if (format_ == TranscriptFormat::kJson) return api::json_line(api::json_of(transcript));
  return format_ == TranscriptFormat::kVtt && cue_count_ == 0 ? kVttHeader : "";
}

std::string format_transcript(const Transcript& transcript, TranscriptFormat format) {
  TranscriptWriter writer(format);
  std::string file;
  for (const Segment& segment : transcript.segments) file += writer.add(segment);
  return file + writer.finish(transcript);
}

}  // namespace tolka
