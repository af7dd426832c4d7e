#include "api/speech/subtitles.h"
#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/line_job.h"
#include "core/error.h"
#include "formats/ascii.h"
#include "tolka/transcriber.h"

namespace tolka::cli {
namespace {

enum class Format { kByExtension, kText, kSrt, kVtt };

struct Arguments {
  CommonArguments common;
  std::string audio;
  Format format = Format::kByExtension;
  TranscribeOptions options;
};

void declare(const Command& command, Arguments& arguments) {
  TranscribeOptions& options = arguments.options;
  command.add("-i,--input,input", "FILE", arguments.audio, "A sound or video file, or - for standard input")
      .required();
  add_model_flags(command, arguments.common);
  command.advise_model([&arguments] {
    return arguments.audio.empty() ? good_transcriber().with({"speech.wav"}) : good_transcriber();
  });
  arguments.common.load.batch_size = 1;
  command.add("--from", "CODE", options.from, "The spoken language, such as de (default: detected)");
  command.add("--to", "CODE", options.to, "en translates the speech into English");
  command.add_choice<Format>("--format", arguments.format,
                             {{"text", Format::kText}, {"srt", Format::kSrt}, {"vtt", Format::kVtt}},
                             "Plain text, or subtitles (default: by the extension of -o, else text)");
  command.add_switch("--timestamps", options.timestamps, "Start each line of text with its times");
  command.add("--beam", "N", options.beam, "The beam's width (default: 1, which is greedy)");
  command.add_switch("--raw", options.raw,
                     "Give the model the whole sound, pauses included, and take its first answer");
}

Format format_of(const Arguments& arguments) {
  if (arguments.format != Format::kByExtension) return arguments.format;
  const std::string extension = formats::lower_case(Path(arguments.common.output).extension().string());
  if (extension == ".srt") return Format::kSrt;
  return extension == ".vtt" ? Format::kVtt : Format::kText;
}

// Without the last line's end.
std::string entry(const Segment& segment, Index number, Format format, bool timestamps) {
  if (format == Format::kSrt) return api::srt_entry(segment, number);
  if (format == Format::kVtt)
    return (number == 1 ? std::string(api::kVttHeader) + "\n" : "") + api::vtt_entry(segment);
  return timestamps ? "[" + api::times_of(segment) + "] " + segment.text : segment.text;
}

void run(const Arguments& arguments) {
  ReadLog::note(arguments.audio);  // It is opened only once the model is loaded.
  LineJob job(arguments.common);
  const auto transcriber = job.load<Transcriber>();
  TranscribeOptions options = arguments.options;
  const Format format = format_of(arguments);
  options.timestamps = options.timestamps || format != Format::kText;
  Index count = 0;
  options.on_segment = [&](const Segment& segment) {
    job.status().clear();
    job.write_now(entry(segment, ++count, format, options.timestamps));
    job.end_line(segment.token_count);
    return true;
  };
  options.on_progress = [&](double done, double total) {
    if (!job.status().wants_progress()) return;
    job.status().progress(total > 0 ? std::optional(done / total) : std::nullopt,
                          fmt::format("{:.0f} s of sound", done));
  };
  const Transcript transcript = transcriber.transcribe_file(arguments.audio, options);
  if (count == 0 && format == Format::kVtt) job.write_now(api::kVttHeader);
  for (const TimeRange& range : transcript.missed)
    job.status().note("no text for what may be speech at " + api::times_of({range.start, range.end, "", 0}));
  if (count == 0 && transcript.missed.empty()) job.status().note("no speech was found");
  if (options.from.empty() && !transcript.language.empty())
    job.status().note("the language is " + transcript.language);
  if (transcript.reached_limit)
    job.status().note("the model reached its length limit; some text may be missing or repeated");
  job.finish();
}

}  // namespace

void add_transcribe(Program& program) {
  program.add("transcribe", "Write down speech, or translate it into English", declare, run);
}

}  // namespace tolka::cli
