#include "api/language_pairs.h"
#include "api/speech/subtitles.h"
#include "api/speech/transcription.h"
#include "formats/ascii.h"
#include "serve/routes.h"
#include "text/spacing.h"

namespace tolka::serve {
namespace {

Reply reply_in(const std::string& format, const Transcript& transcript, const std::string& text,
               double seconds) {
  if (format == "json") return json_reply({{"text", text}});
  if (format == "text") return {kOk, "text/plain; charset=utf-8", text + '\n'};
  std::string subtitles = format == "vtt" ? std::string(api::kVttHeader) + '\n' : "";
  Json segments = Json::array();
  for (const Segment& segment : transcript.segments) {
    const auto number = static_cast<Index>(segments.size());
    subtitles += (format == "vtt" ? api::vtt_entry(segment) : api::srt_entry(segment, number + 1)) + '\n';
    segments.push_back(
        {{"id", number}, {"start", segment.start}, {"end", segment.end}, {"text", segment.text}});
  }
  if (format != "verbose_json") return {kOk, "text/plain; charset=utf-8", subtitles};
  return json_reply({{"task", "transcribe"},
                     {"language", formats::lower_case(api::language_name(transcript.language))},
                     {"duration", seconds},
                     {"text", text},
                     {"segments", segments}});
}

}  // namespace

Reply transcribe(const Call& call) {
  Fields& fields = call.fields;
  const Listing& model = call.catalog.find(fields.text("model").value_or(""), api::ModelKind::kTranscriber);
  const std::string file = fields.take_file("file");
  const std::string format = fields.choice("response_format", {"json", "text", "srt", "vtt", "verbose_json"});
  const bool streams = fields.flag("stream");
  TranscribeOptions options;
  options.from = fields.text("language").value_or("");
  options.timestamps = format != "json" && format != "text";
  require(!streams || !options.timestamps, "'stream' needs the response_format json or text");
  fields.allow_only("temperature", 0);
  fields.allow_only("prompt", nullptr);
  fields.choice("timestamp_granularities[]", {"segment"});
  fields.refuse_others();

  audio::SoundFile sound = audio::SoundFile::of_bytes(file, "'file'");
  Pool::Lease lease(call.pool, model, call.exchange);
  std::string text;
  options.is_cancelled = call.exchange.cancellation();
  options.on_segment = [&](const Segment& segment) {
    const std::string delta = (text.empty() || text::ends_without_space(text) ? "" : " ") + segment.text;
    text += delta;
    lease.count(segment.token_count);
    if (streams) call.exchange.send_event(to_text({{"type", "transcript.text.delta"}, {"delta", delta}}));
    return true;
  };
  const Transcript transcript = api::transcribe(lease.engine(), sound, options);
  if (!streams) return reply_in(format, transcript, text, sound.seconds_read());
  call.exchange.send_event(to_text({{"type", "transcript.text.done"}, {"text", text}}));
  return {};
}

}  // namespace tolka::serve
