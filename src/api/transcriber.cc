#include "tolka/transcriber.h"

#include <algorithm>
#include <utility>

#include "api/speech/timed_spans.h"
#include "api/speech/transcription.h"
#include "api/speech/window_decoder.h"
#include "audio/resample.h"
#include "audio/speech_stretches.h"
#include "core/ranges.h"
#include "text/unicode.h"

namespace tolka {
namespace {

using audio::LogMelWindows;

// The active frames without text that are reported. Beside text it takes more, since timestamps are rough.
constexpr Index kMissedAlone = 30;
constexpr Index kMissedBesideText = 200;

double seconds_of(Index frames) {
  return static_cast<double>(frames * LogMelWindows::kHop) / LogMelWindows::kSampleRate;
}

// Transcribes one sound. Each window starts where the last whole segment of the one before it ended.
class Transcription {
 public:
  Transcription(api::LoadedModel& model, const TranscribeOptions& options)
      : stored_(model.stored), options_(options), decoder_(model, options) {}

  Transcript run(audio::SampleSource source, int sample_rate, double seconds) && {
    seconds_ = seconds;
    source = audio::resample(std::move(source), sample_rate, LogMelWindows::kSampleRate);
    if (options_.raw) {
      transcribe_stretch(std::move(source), 0);
    } else {
      transcribe_speech(source);
    }
    if (transcript_.language.empty()) transcript_.language = decoder_.language();
    return std::move(transcript_);
  }

  Transcript run(audio::SoundFile& file) && {
    return std::move(*this).run([&](std::vector<float>& samples) { return file.read(samples); },
                                file.sample_rate(), file.seconds());
  }

 private:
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
      if (speech_ && speech_->activity_in(window).frames == 0) {
        start += frames;
        continue;
      }
      const api::WindowDecoder::Answer answer = decoder_.decode(
          {windows.window(start), seconds_of(frames), options_.timestamps || !windows.ends_in(0)});
      if (transcript_.language.empty()) transcript_.language = decoder_.language();
      transcript_.reached_limit = transcript_.reached_limit || answer.reached_limit;
      const api::TimedSpans found = api::cut_at_timestamps(answer.tokens, decoder_.first_timestamp(), frames);
      Index written_until = window.start;
      for (const api::TimedSpan& span : found.spans) {
        if (!add(span, window.start)) continue;
        note_if_missed({written_until, window.start + span.start}, kMissedBesideText);
        written_until = window.start + span.end;
      }
      const audio::FrameRange rest{written_until, window.start + found.next_start};
      if (written_until == window.start) {
        note_if_missed(rest, kMissedAlone);
        start += found.next_start;
      } else if (speech_ && speech_->activity_in(rest).frames >= kMissedBesideText) {
        start = written_until - offset;  // The model stopped before the speech did.
      } else {
        start += found.next_start;
      }
      if (options_.on_progress) options_.on_progress(seconds_of(offset + start), seconds_);
    }
  }

  void note_if_missed(audio::FrameRange without_text, Index min_frames) {
    if (!speech_ || !is_wanted_) return;
    const audio::SpeechStretches::Activity activity = speech_->activity_in(without_text);
    if (activity.frames < min_frames) return;
    const TimeRange range{seconds_of(activity.extent.start), seconds_of(activity.extent.end)};
    std::vector<TimeRange>& missed = transcript_.missed;
    if (!missed.empty() && missed.back().end == range.start) {
      missed.back().end = range.end;
    } else {
      missed.push_back(range);
    }
  }

  // False if it is blank.
  bool add(const api::TimedSpan& span, Index window_start) {
    std::string words = stored_.target_tokenizer->decode(span.tokens);
    if (!is_wanted_ || text::is_blank(words)) return false;
    std::replace_if(
        words.begin(), words.end(), [](char c) { return c == '\r' || c == '\n'; }, ' ');
    transcript_.segments.push_back({seconds_of(window_start + span.start),
                                    seconds_of(window_start + span.end), std::string(text::trim(words)),
                                    static_cast<Index>(span.tokens.size())});
    if (options_.on_segment) is_wanted_ = options_.on_segment(transcript_.segments.back());
    return true;
  }

  const formats::StoredModel& stored_;
  const TranscribeOptions& options_;
  api::WindowDecoder decoder_;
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

std::vector<Transcript> Transcriber::transcribe_files(const std::vector<std::string>& paths,
                                                      const TranscribeOptions& options) const {
  std::vector<Transcript> transcripts;
  for (const std::string& path : paths) {
    transcripts.push_back(transcribe_file(path, options));
    if (options.on_transcript) options.on_transcript(transcripts.size() - 1, transcripts.back());
  }
  return transcripts;
}

std::string Transcriber::description() const {
  return state_->description();
}

int Transcriber::batch_size() const {
  return static_cast<int>(state_->replicas.batch_size());
}

}  // namespace tolka
