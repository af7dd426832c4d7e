#include <nlohmann/json.hpp>

#include "api/speech/transcript_formats.h"
#include "api/speech/transcript_translation.h"
#include "cli/commands.h"
#include "cli/good_models.h"
#include "cli/transcript_files.h"
#include "console/line_job.h"
#include "core/ascii.h"
#include "core/error.h"

namespace tolka::cli {
namespace {

using Format = TranscriptFormat;

struct Arguments {
  CommonArguments common;
  std::vector<std::string> models;
  std::vector<std::string> inputs;
  std::optional<Format> format;
  TranscribeOptions options;

  bool has_translator() const { return models.size() > 1; }
  bool writes_folder() const { return names_folder(common.output, inputs.size()); }
};

void declare(const Command& command, Arguments& arguments) {
  TranscribeOptions& options = arguments.options;
  command.add("-i,--input,input", "FILE", arguments.inputs, "Sound or video files, or - for standard input")
      .required();
  add_model_flags(command, arguments.common, &arguments.models);
  command.advise_model([&arguments] {
    return arguments.inputs.empty() ? good_transcriber().with({"speech.wav"}) : good_transcriber();
  });
  command.add("--from", "CODE", options.from, "The spoken language, such as de (default: detected)");
  command.add("--to", "CODE", options.to,
              "The language to translate into; any but en needs a translator as a second -m");
  command.add_choice<Format>(
      "--format", arguments.format,
      {{"text", Format::kText}, {"srt", Format::kSrt}, {"vtt", Format::kVtt}, {"json", Format::kJson}},
      "Plain text, subtitles or JSON (default: by the extension of -o, else text)");
  command.add_switch("--timestamps", options.timestamps, "Start each line of text with its times");
  command.add_switch("--word-timestamps", options.word_timestamps,
                     "Give each word its times: in JSON, or in text with a line for each");
  command.add("--prompt", "TEXT", options.prompt, "Names and terms that may be spoken, as they are spelled");
  command.add("--beam", "N", options.beam, "The beam's width (default: 1, which is greedy)");
  command.add("--temperature", "T", options.temperature, "Above 0, the text is sampled (default: 0)");
  command.add("--batch-size", "N", arguments.common.load.batch_size,
              "The most windows of 30 seconds decoded at once (default: by device)");
  command.add_switch("--raw", options.raw,
                     "Give the model the whole sound, pauses included, and take its first answer");
}

std::string output_extension(const Arguments& arguments) {
  return arguments.writes_folder() ? "" : lower_case(Path(arguments.common.output).extension().string());
}

Format format_of(const Arguments& arguments) {
  static const std::map<std::string, Format> by_extension{
      {".srt", Format::kSrt}, {".vtt", Format::kVtt}, {".json", Format::kJson}, {".jsonl", Format::kJson}};
  const auto named = by_extension.find(output_extension(arguments));
  const Format format =
      arguments.format.value_or(named == by_extension.end() ? Format::kText : named->second);
  if (format != Format::kText) return format;
  if (arguments.options.word_timestamps) return Format::kWords;
  return arguments.options.timestamps ? Format::kTimedText : Format::kText;
}

bool is_subtitles(Format format) {
  return format == Format::kSrt || format == Format::kVtt;
}

const char* extension_of(Format format) {
  if (is_subtitles(format)) return format == Format::kSrt ? ".srt" : ".vtt";
  return format == Format::kJson ? ".json" : ".txt";
}

void check_target(const Arguments& arguments) {
  const TranscribeOptions& options = arguments.options;
  if (options.to.empty() || arguments.has_translator()) return;
  const std::string target = api::usual_code(options.to);
  if (target == "en" || lower_case(options.to) == lower_case(options.from)) return;
  if (!options.from.empty() && target == api::usual_code(options.from)) return;
  std::string example = "TRANSLATOR";
  try {
    const Advice advice = good_translator(options.from.empty() ? "en" : options.from, options.to, false);
    example = fmt::format("{}, which {}", advice.words.at(1), advice.purpose);
  } catch (const OptionError&) {  // NOLINT(bugprone-empty-catch): no model is known for that language.
  }
  fail<OptionError>("a speech model translates only into English; for '{}', add a translator after it: -m {}",
                    printable(options.to), example);
}

void check(const Arguments& arguments) {
  const Format format = format_of(arguments);
  if (arguments.options.word_timestamps) {
    require<OptionError>(
        !is_subtitles(format),
        "--word-timestamps does not go with subtitles, which are timed by words in any case; "
        "leave it out, or give --format json");
    require<OptionError>(!arguments.has_translator(),
                         "--word-timestamps does not go with a translator, whose words were never spoken");
  }
  require<OptionError>(std::count(arguments.inputs.begin(), arguments.inputs.end(), "-") <= 1,
                       "only one of the files can be standard input");
  if (arguments.inputs.size() > 1 && !arguments.writes_folder()) {
    require<OptionError>(!is_subtitles(format), "the subtitles of several files need -o FOLDER/");
    require<OptionError>(format != Format::kJson || output_extension(arguments) != ".json",
                         "several files give a line of JSON each; give -o FILE.jsonl, or -o FOLDER/ with "
                         "--format json");
  }
  check_target(arguments);
}

// Takes the inputs' segments, in order, through the translator to where they are written.
class Job {
 public:
  // `files` has a path for each input, if the output is a folder.
  Job(const Arguments& arguments, Format format, std::vector<Path> files)
      : arguments_(arguments), format_(format), files_(std::move(files)), job_(arguments.common) {}

  void run() {
    const auto transcriber = job_.load<Transcriber>();
    if (arguments_.has_translator()) load_translator();
    if (!files_.empty()) prepare_to_write(files_);
    transcriber.transcribe_files(arguments_.inputs, options());
    if (errors_.empty()) return job_.finish();
    // A lone input's failure leaves an old output in place.
    if (!has_several() && is_cut_short_) fail("{}", errors_.front());
    job_.finish();
    if (!has_several()) fail("{}", errors_.front());
    fail("{} of the {} files failed", errors_.size(), arguments_.inputs.size());
  }

 private:
  bool has_several() const { return arguments_.inputs.size() > 1; }
  const std::string& input() const { return arguments_.inputs.at(done_); }
  std::string name() const { return input() == "-" ? "standard input" : input(); }
  std::string about(const std::string& message) const {
    return has_several() && message.find(name()) == std::string::npos ? name() + ": " + message : message;
  }

  void load_translator() {
    LoadOptions load = arguments_.common.load;
    load.batch_size = 0;
    load.other_models.assign(arguments_.models.begin() + 2, arguments_.models.end());
    job_.status().follow_downloads(load);
    translator_.emplace(arguments_.models[1], load);
    job_.output().refuse_if_read();
    translating_.from = arguments_.options.from;
    translating_.to = arguments_.options.to;
    translator_->translate_transcript({}, translating_);  // Refuses a pair that no model has.
  }

  TranscribeOptions options() {
    TranscribeOptions options = arguments_.options;
    options.timestamps = format_ != Format::kText;
    // A translated sentence may start and end within a segment.
    if (!options.raw && (is_subtitles(format_) || (translator_ && options.timestamps)))
      options.word_timestamps = true;
    if (translator_) options.to.clear();
    options.on_segment = [this](const Segment& segment) {
      translator_ ? hold(segment) : write(segment);
      return true;
    };
    options.on_transcript = [this](size_t /*file*/, const Transcript& transcript) { end_file(transcript); };
    options.on_progress = [this](double done, double total) {
      if (!job_.status().wants_progress()) return;
      const std::string files = fmt::format("{} of {} files, ", done_, arguments_.inputs.size());
      job_.status().progress(total > 0 ? std::optional(done / total) : std::nullopt,
                             fmt::format("{}{:.0f} s of sound", has_several() ? files : "", done));
    };
    return options;
  }

  // A file's sentences wait until they fill a batch. Those of a pipe do not, as it may be live.
  void hold(const Segment& segment) {
    file_.held.segments.push_back(segment);
    const size_t batch = input() == "-" ? 1 : translator_->batch_size();
    const size_t count = file_.held.segments.size();
    constexpr size_t kMaxSegmentsOfSentence = 8;
    if (count >= batch + kMaxSegmentsOfSentence || (count >= batch && api::ends_sentence(segment)))
      translate_held();
  }

  void translate_held() {
    const Transcript speech = std::exchange(file_.held, {});
    TranslatedTranscript result = translator_->translate_transcript(speech, translating_);
    for (const Finding& finding : result.findings) {
      const Segment& segment = result.transcript.segments.at(finding.line - 1);
      const std::string message = api::times_of({segment.start, segment.end}) + ": " + finding.reason;
      job_.status().say("tolka: warning: " + about(message));
    }
    for (const std::string& language : result.missing_languages) {
      file_.error = fmt::format(
          "the speech in {} is not translated; add a translator for it with -m, or, if "
          "that is not what is spoken, give --from",
          api::language_name(language));
    }
    for (Segment& segment : result.transcript.segments) {
      if (!is_subtitles(format_)) segment.words.clear();
      write(segment);
      file_.translated.push_back(std::move(segment));
    }
  }

  void write(const Segment& segment) {
    job_.count(1, segment.token_count);
    send(writer_.add(segment));
  }

  void send(const std::string& text) {
    if (!files_.empty()) {
      file_.contents += text;
      return;
    }
    job_.status().clear();
    if (has_several() && format_ != Format::kJson && !std::exchange(file_.has_heading, true))
      job_.write_now(fmt::format("{}==> {} <==\n", std::exchange(has_written_, true) ? "\n" : "", name()));
    job_.write_now(text);
  }

  void end_file(Transcript transcript) {
    if (translator_) {
      translate_held();
      transcript.segments = std::move(file_.translated);
    }
    is_cut_short_ = !transcript.error.empty();
    if (format_ == Format::kJson && has_several() && files_.empty()) {
      nlohmann::ordered_json line{{"file", input()}};
      line.update(api::json_of(transcript));
      send(api::json_line(line));
    } else if (!is_cut_short_) {
      send(writer_.finish(transcript));
    }
    if (!files_.empty() && !is_cut_short_) {
      Destination file(files_[done_]);
      file.write(file_.contents);
      file.commit();
    }
    report(transcript);
    file_ = {};
    writer_ = TranscriptWriter(format_);
    ++done_;
  }

  void report(const Transcript& transcript) {
    const auto note = [&](const std::string& message) {
      job_.status().note(has_several() ? name() + ": " + message : message);
    };
    for (const TimeRange& range : transcript.missed)
      note("no text for what may be speech at " + api::times_of(range));
    if (transcript.segments.empty() && transcript.missed.empty() && !is_cut_short_)
      note("no speech was found");
    if (arguments_.options.from.empty() && !transcript.language.empty())
      note("the language is " + transcript.language);
    if (transcript.reached_limit)
      note("the model reached its length limit; some text may be missing or repeated");
    const std::string& error = is_cut_short_ ? transcript.error : file_.error;
    if (error.empty()) return;
    errors_.push_back(about(error));
    if (has_several()) job_.status().say("tolka: error: " + errors_.back());
  }

  // Of the input whose segments are coming.
  struct File {
    Transcript held;  // For the translator.
    std::vector<Segment> translated;
    std::string contents;  // For a file in a folder.
    bool has_heading = false;
    std::string error;
  };

  const Arguments& arguments_;
  Format format_;
  std::vector<Path> files_;
  LineJob job_;
  std::optional<Translator> translator_;
  TranslateOptions translating_;

  size_t done_ = 0;
  File file_;
  TranscriptWriter writer_{format_};
  bool has_written_ = false;
  bool is_cut_short_ = false;  // The last input could not be read to its end.
  std::vector<std::string> errors_;
};

void run(const Arguments& given) {
  for (const std::string& input : given.inputs) ReadLog::note(input);  // They are opened only later.
  const Format format = format_of(given);
  Arguments arguments = given;
  arguments.common.model = given.models.front();
  std::vector<Path> files;
  if (given.writes_folder()) {
    files = transcript_paths(given.common.output, given.inputs, extension_of(format));
    arguments.common.output = "-";
  }
  Job(arguments, format, std::move(files)).run();
}

}  // namespace

void add_transcribe(Program& program) {
  program.add("transcribe", "Write down speech, as text or subtitles, or translate it", declare, run, check);
}

}  // namespace tolka::cli
