#include "tolka/transcriber.h"

#include <algorithm>
#include <utility>

#include "api/speech_prompts.h"
#include "api/timed_spans.h"
#include "api/transcription.h"
#include "audio/resample.h"
#include "audio/speech_stretches.h"
#include "core/ranges.h"
#include "text/unicode.h"

namespace tolka {
namespace {

using audio::LogMelWindows;
using Features = std::shared_ptr<const std::vector<float>>;

double seconds_of(Index frames) {
  return static_cast<double>(frames * LogMelWindows::kHop) / LogMelWindows::kSampleRate;
}

// Transcribes one sound. Each window starts where the last whole segment of the one before it ended.
class Transcription {
 public:
  Transcription(api::LoadedModel& model, const TranscribeOptions& options)
      : model_(model),
        stored_(model.stored),
        options_(options),
        prompts_(stored_, options.from, options.to),
        search_(stored_.search) {
    search_.beam = options.beam.value_or(search_.beam);
    if (options.beam) search_.sampling = {};
    const int room = stored_.config.max_positions - static_cast<int>(kLongestPrompt);
    search_.max_length = std::min(search_.max_length, room);
    search_.min_length = std::min(search_.min_length, search_.max_length);
    decode::check_options(search_, room);
  }

  Transcript run(audio::SampleSource source, int sample_rate, double seconds) && {
    seconds_ = seconds;
    source = audio::resample(std::move(source), sample_rate, LogMelWindows::kSampleRate);
    if (options_.raw) {
      transcribe_stretch(std::move(source), 0);
    } else {
      transcribe_speech(source);
    }
    transcript_.language = prompts_.language();
    return std::move(transcript_);
  }

  Transcript run(audio::SoundFile& file) && {
    return std::move(*this).run([&](std::vector<float>& samples) { return file.read(samples); },
                                file.sample_rate(), file.seconds());
  }

 private:
  static constexpr size_t kLongestPrompt = 4;

  void transcribe_speech(const audio::SampleSource& source) {
    audio::SpeechStretches& speech = speech_.emplace([&](std::vector<float>& samples) {
      // A long pause makes no request, which would notice this.
      require(!options_.is_cancelled || !options_.is_cancelled(), "the request was cancelled");
      return source(samples);
    });
    while (is_wanted_) {
      const std::optional<Index> start = speech.next();
      if (!start) break;
      transcribe_stretch([&](std::vector<float>& samples) { return speech.read(samples); }, *start);
    }
  }

  // `offset` is its first frame in the whole sound.
  void transcribe_stretch(audio::SampleSource source, Index offset) {
    LogMelWindows windows(std::move(source), stored_.config.mel_bins,
                          Index{2} * stored_.config.sound_positions);
    for (Index start = 0, frames = 0; is_wanted_ && (frames = windows.frames_with_sound(start)) > 0;) {
      const audio::FrameRange window{offset + start, offset + start + frames};
      if (speech_) speech_->forget_before(window.start);
      if (speech_ && speech_->active_frames(window) == 0) {
        start += frames;
        continue;
      }
      const Features features = std::make_shared<const std::vector<float>>(windows.window(start));
      if (prompts_.needs_language()) detect_language(features);
      const bool timestamps = options_.timestamps || !windows.ends_in(0);
      const api::TimedSpans found =
          api::cut_at_timestamps(write(features, timestamps), prompts_.first_timestamp(), frames);
      for (const api::TimedSpan& span : found.spans) add(span, window.start);
      start += found.next_start;
      if (options_.on_progress) options_.on_progress(seconds_of(offset + start), seconds_);
    }
  }

  decode::Result ask(const Features& features, std::vector<int> prompt, const model::SearchOptions& search) {
    decode::Request request;
    request.sound = features;
    request.prompt = std::move(prompt);
    request.search = search;
    request.is_cancelled = options_.is_cancelled;
    return std::move(model_.replicas.least_busy().run_together({std::move(request)}).front());
  }

  void detect_language(const Features& features) {
    model::SearchOptions search;
    search.beam = search.min_length = search.max_length = 1;
    search.controls.shortlist = prompts_.languages();
    const std::vector<int> tokens = ask(features, {stored_.rules.start}, search).tokens;
    require(!tokens.empty(), "the model names no language for this sound; give the spoken language");
    prompts_.set_language(tokens.front());
  }

  std::vector<int> write(const Features& features, bool timestamps) {
    search_.controls.timestamps.first = timestamps ? prompts_.first_timestamp() : 0;
    decode::Result result = ask(features, prompts_.prompt(timestamps), search_);
    transcript_.reached_limit = transcript_.reached_limit || result.reached_limit;
    std::vector<int>& tokens = result.tokens;
    const auto is_stray = [&](int token) { return !timestamps && token >= prompts_.first_timestamp(); };
    tokens.erase(std::remove_if(tokens.begin(), tokens.end(), is_stray), tokens.end());
    return std::move(tokens);
  }

  void add(const api::TimedSpan& span, Index window_start) {
    std::string words = stored_.target_tokenizer->decode(span.tokens);
    if (!is_wanted_ || text::is_blank(words)) return;
    std::replace_if(
        words.begin(), words.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
    transcript_.segments.push_back({seconds_of(window_start + span.start),
                                    seconds_of(window_start + span.end), std::string(text::trim(words)),
                                    static_cast<Index>(span.tokens.size())});
    if (options_.on_segment) is_wanted_ = options_.on_segment(transcript_.segments.back());
  }

  api::LoadedModel& model_;
  const formats::StoredModel& stored_;
  const TranscribeOptions& options_;
  api::SpeechPrompts prompts_;
  model::SearchOptions search_;
  std::optional<audio::SpeechStretches> speech_;  // None for a raw pass.
  double seconds_ = 0;
  Transcript transcript_;
  bool is_wanted_ = true;
};

}  // namespace

Transcript api::transcribe(LoadedModel& model, audio::SoundFile& file, const TranscribeOptions& options) {
  return Transcription(model, options).run(file);
}

struct Transcriber::State : api::LoadedModel {
  State(const std::string& name, const LoadOptions& options)
      : LoadedModel(name, options, api::ModelKind::kTranscriber) {}
};

Transcriber::Transcriber(const std::string& model, const LoadOptions& options)
    : state_(api::load<State>(model, options)) {}

Transcriber::Transcriber(Transcriber&& other) noexcept = default;
Transcriber& Transcriber::operator=(Transcriber&& other) noexcept = default;
Transcriber::~Transcriber() = default;

Transcript Transcriber::transcribe(const std::vector<float>& samples, int sample_rate,
                                   const TranscribeOptions& options) const {
  check_range("the sample rate", sample_rate, audio::kMinSampleRate, audio::kMaxSampleRate);
  const auto bad = std::find_if_not(samples.begin(), samples.end(), audio::is_usable_sample);
  if (bad != samples.end()) fail("sample {} is {}, but full scale is 1", bad - samples.begin() + 1, *bad);
  auto source = [&, next = samples.begin()](std::vector<float>& output) mutable {
    const auto end = next + std::min<Index>(samples.end() - next, sample_rate);
    output.insert(output.end(), next, end);
    next = end;
    return end != samples.end();
  };
  return Transcription(*state_, options)
      .run(source, sample_rate, static_cast<double>(samples.size()) / sample_rate);
}

Transcript Transcriber::transcribe_file(const std::string& path, const TranscribeOptions& options) const {
  Transcription transcription(*state_, options);
  audio::SoundFile file = audio::SoundFile::open(path);
  return std::move(transcription).run(file);
}

std::string Transcriber::description() const {
  return state_->description();
}

int Transcriber::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
