// /v1/audio/transcriptions and /v1/audio/translations.

#include "api/speech/text_pieces.h"
#include "api/speech/transcript_formats.h"
#include "api/speech/transcript_translation.h"
#include "api/speech/transcription.h"
#include "core/ascii.h"
#include "serve/translating.h"
#include "text/unicode.h"

namespace tolka::serve {
namespace {

// For the formats that have no place for it. A header may not be long.
Headers missed_header(const std::vector<TimeRange>& missed) {
  constexpr size_t kMaxRanges = 100;
  std::string ranges;
  for (size_t i = 0; i < std::min(missed.size(), kMaxRanges); ++i)
    ranges += fmt::format("{}{:.2f}-{:.2f}", i > 0 ? ", " : "", missed[i].start, missed[i].end);
  return ranges.empty() ? Headers() : Headers{{"Tolka-Missed", ranges}};
}

// What the two routes share.
class Speech {
 public:
  explicit Speech(const Call& call)
      : call_(call),
        model_(call.catalog.find(call.fields.text("model").value_or(""), api::ModelKind::kTranscriber)),
        file_(call.fields.take_file("file")),
        format_(call.fields.choice("response_format", {"json", "text", "srt", "vtt", "verbose_json"})) {
    options.from = call.fields.text("language").value_or("");
    options.prompt = call.fields.text("prompt").value_or("");
    options.temperature = static_cast<float>(call.fields.number("temperature", 0, 1).value_or(0));
    options.timestamps = format_ != "json" && format_ != "text";
    options.word_timestamps = format_ == "srt" || format_ == "vtt";
    options.is_cancelled = call.exchange.cancellation();
  }

  void take_granularities() {
    constexpr const char* kName = "timestamp_granularities[]";
    for (const std::string& word : call_.fields.texts(kName)) {
      require(word == "word" || word == "segment", "'{}' is '{}', but must be word or segment", kName,
              printable(word));
      lists_words_ = lists_words_ || word == "word";
    }
    require(!lists_words_ || format_ == "verbose_json", "'{}' needs the response_format verbose_json", kName);
    options.word_timestamps = options.word_timestamps || lists_words_;
  }

  Transcript transcribe() const {
    audio::SoundFile sound = audio::SoundFile::of_bytes(file_, "'file'");
    Pool::Lease lease(call_.pool, model_, call_.exchange);
    Transcript transcript = api::transcribe(lease.engine(), sound, options);
    for (const Segment& segment : transcript.segments) lease.count(segment.token_count);
    return transcript;
  }

  // `more` goes into an answer in JSON.
  Reply reply(const Transcript& transcript, const char* task, const Json& more = Json::object()) const {
    if (format_ == "json" || format_ == "verbose_json") {
      Json json = format_ == "json" ? brief_json(transcript) : verbose_json(transcript, task);
      json.update(more);
      return json_reply(json);
    }
    const std::string body = format_ == "text"
                                 ? api::text_of(transcript) + '\n'
                                 : format_transcript(transcript, format_ == "srt" ? TranscriptFormat::kSrt
                                                                                  : TranscriptFormat::kVtt);
    return {kOk, "text/plain; charset=utf-8", body, missed_header(transcript.missed)};
  }

  static Json brief_json(const Transcript& transcript) {
    Json json{{"text", api::text_of(transcript)}};
    for (const TimeRange& range : transcript.missed)
      json["missed"].push_back({{"start", range.start}, {"end", range.end}});
    return json;
  }

  TranscribeOptions options;

 private:
  // OpenAI lists the words apart from the segments, and without their spaces.
  Json verbose_json(const Transcript& transcript, const char* task) const {
    Json json(api::json_of(transcript));
    json["task"] = task;
    json["language"] = lower_case(api::language_name(transcript.language));
    Json words = Json::array();
    for (Json& segment : json["segments"]) {
      for (Json& word : segment["words"]) {
        word["word"] = std::string(text::trim(word["word"].get_ref<const std::string&>()));
        words.push_back(std::move(word));
      }
      segment.erase("words");
    }
    if (lists_words_) json["words"] = std::move(words);
    return json;
  }

  const Call& call_;
  const Listing& model_;
  std::string file_;
  std::string format_;
  bool lists_words_ = false;
};

}  // namespace

Reply transcribe(const Call& call) {
  Speech speech(call);
  speech.take_granularities();
  const bool streams = call.fields.flag("stream");
  require(!streams || !speech.options.timestamps, "'stream' needs the response_format json or text");
  call.fields.refuse_others();
  if (!streams) return speech.reply(speech.transcribe(), "transcribe");

  speech.options.on_segment = [&call, last = std::string()](const Segment& segment) mutable {
    const std::string delta = (api::needs_space(last, segment.text) ? " " : "") + segment.text;
    last = segment.text;
    call.exchange.send_event(to_text({{"type", "transcript.text.delta"}, {"delta", delta}}));
    return true;
  };
  Json done = Speech::brief_json(speech.transcribe());
  done["type"] = "transcript.text.done";
  call.exchange.send_event(to_text(done));
  return {};
}

Reply translate_speech(const Call& call) {
  Speech speech(call);
  const std::string target = call.fields.text("target").value_or("");
  call.fields.refuse_others();
  if (target.empty()) {
    speech.options.to = "en";
    Transcript transcript = speech.transcribe();
    transcript.language = "en";  // OpenAI names the language of the text.
    return speech.reply(transcript, "translate");
  }

  Translating translating(call, api::Wish{speech.options.from, target});
  const auto translate = [&](const Transcript& transcript) {
    return api::translate_transcript(translating, translating.wish, transcript, translating.options);
  };
  require(!call.catalog.routes().targets().empty(), "'target' needs a translator, and this server has none");
  translate({});  // Refuses a pair that no model has, before any work.
  speech.options.word_timestamps = speech.options.timestamps;
  TranslatedTranscript result = translate(speech.transcribe());
  // Subtitles and plain text could not tell of it.
  if (!result.missing_languages.empty()) {
    fail("there is speech in {}, and no model translates from that into '{}'",
         api::language_name(result.missing_languages.front()), printable(target));
  }
  result.transcript.language = target;
  return speech.reply(
      result.transcript, "translate",
      result.findings.empty() ? Json::object() : Json{{"findings", json_of(result.findings)}});
}

}  // namespace tolka::serve
