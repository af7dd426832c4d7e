// The transcriber and its results. python/tolka copies these records to and from its own classes.

#include <condition_variable>
#include <deque>

#include "api/speech/transcript_formats.h"
#include "bindings/models.h"
#include "text/unicode.h"

namespace tolka::python {
namespace {

// A file, or samples.
struct Sound {
  std::optional<std::string> path;
  std::shared_ptr<const std::vector<float>> samples = {};
  int rate = 0;

  Transcript transcribe(const Transcriber& transcriber, const TranscribeOptions& options) const {
    return path ? transcriber.transcribe_file(*path, options)
                : transcriber.transcribe(*samples, rate, options);
  }
};

// A transcription on a thread of its own, whose segments wait to be fetched. It ends the work when it goes.
class SegmentQueue {
 public:
  SegmentQueue(const Held<Transcriber>& transcriber, const Sound& sound, TranscribeOptions options) {
    options.is_cancelled = canceller_->question();
    options.on_segment = [this](const Segment& segment) {
      const std::lock_guard lock(mutex_);
      segments_.push_back(segment);
      changed_.notify_all();
      return true;
    };
    transcriber.get();
    result_ = std::async(std::launch::async, [transcriber, sound, own = std::move(options)] {
      return sound.transcribe(transcriber.get(), own);
    });
  }

  SegmentQueue(const SegmentQueue&) = delete;
  SegmentQueue& operator=(const SegmentQueue&) = delete;
  // The work may be reading a pipe that a Python thread feeds.
  ~SegmentQueue() {
    canceller_.reset();
    without_lock([this] { result_.wait(); });
  }

  // Nothing at the end.
  std::optional<Segment> next() const {
    std::optional<Segment> segment;
    keep_trying([&](Deadline /*deadline*/) {
      // The end gives no sign, so it is looked for often.
      const bool is_over = result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, std::chrono::milliseconds(is_over ? 0 : 5),
                             [&] { return !segments_.empty(); }))
        return is_over;
      segment = std::move(segments_.front());
      segments_.pop_front();
      return true;
    });
    return segment;
  }

  // After the end. Throws what the work did.
  const Transcript& transcript() const { return result_.get(); }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  mutable std::deque<Segment> segments_;
  std::shared_future<Transcript> result_;
  std::optional<Canceller> canceller_{std::in_place};
};

// A model's bytes, and a file's name, need not be UTF-8.
template <typename Bound>
void bind_text(nb::class_<Bound>& type, const char* name, std::string Bound::*member) {
  type.def_prop_rw(
      name, [member](const Bound& self) { return text::repair_utf8(self.*member); },
      [member](Bound& self, const std::string& text) { self.*member = text; });
}

template <typename Bound>
nb::class_<Bound> bind_timed(nb::module_& module, const char* name) {
  return nb::class_<Bound>(module, name).def(nb::init<>()).TOLKA_FIELD(start).TOLKA_FIELD(end);
}

void bind_segments(nb::module_& module) {
  bind_timed<TimeRange>(module, "TimeRange");
  auto word = bind_timed<TimedWord>(module, "TimedWord").def_rw("probability", &TimedWord::probability);
  bind_text(word, "text", &TimedWord::text);
  using Bound = Segment;
  auto segment = bind_timed<Bound>(module, "Segment")
                     .TOLKA_FIELD(words)
                     .TOLKA_FIELD(language)
                     .TOLKA_FIELD(tokens)
                     .TOLKA_FIELD(mean_log_probability)
                     .TOLKA_FIELD(no_speech_probability)
                     .TOLKA_FIELD(temperature);
  bind_text(segment, "text", &Bound::text);
}

nb::list cues_of(const Transcript& transcript) {
  nb::list cues;
  CueCutter cutter;
  for (const Segment& segment : transcript.segments) {
    for (const Cue& cue : cutter.add(segment)) cues.append(nb::make_tuple(cue.start, cue.end, cue.lines));
  }
  return cues;
}

void bind_transcript(nb::module_& module) {
  nb::enum_<TranscriptFormat>(module, "TranscriptFormat")
      .value("srt", TranscriptFormat::kSrt)
      .value("vtt", TranscriptFormat::kVtt)
      .value("json", TranscriptFormat::kJson);
  using Bound = Transcript;
  auto transcript = nb::class_<Bound>(module, "Transcript")
                        .def(nb::init<>())
                        .TOLKA_FIELD(segments)
                        .TOLKA_FIELD(language)
                        .TOLKA_FIELD(reached_limit)
                        .TOLKA_FIELD(missed)
                        .TOLKA_FIELD(seconds)
                        .def("text", [](const Bound& self) { return text::repair_utf8(api::text_of(self)); })
                        .def("cues", cues_of)
                        .def("format", format_transcript);
  bind_text(transcript, "error", &Bound::error);
}

void bind_transcriber(nb::module_& module) {
  using Samples = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Sound>(module, "Sound")
      .def("__init__", [](Sound* self, const std::string& path) { new (self) Sound{path}; })
      .def("__init__", [](Sound* self, const Samples& array, int rate) {
        new (self)
            Sound{{}, std::make_shared<std::vector<float>>(array.data(), array.data() + array.size()), rate};
      });
  using Bound = TranscribeOptions;
  nb::class_<Bound>(module, "TranscribeOptions")
      .def(nb::init<>())
      .def_rw("source_language", &Bound::from)
      .def_rw("target_language", &Bound::to)
      .TOLKA_FIELD(beam)
      .TOLKA_FIELD(timestamps)
      .TOLKA_FIELD(word_timestamps)
      .TOLKA_FIELD(prompt)
      .TOLKA_FIELD(temperature)
      .TOLKA_FIELD(raw);
  bind_model<Transcriber>(module, "Transcriber")
      .def("transcribe",
           [](const Held<Transcriber>& self, const Sound& sound, const Bound& options) {
             return interruptibly(options,
                                  [&](const Bound& own) { return sound.transcribe(self.get(), own); });
           })
      .def("transcribe_files",
           [](const Held<Transcriber>& self, const std::vector<std::string>& paths, const Bound& options) {
             return interruptibly(options,
                                  [&](const Bound& own) { return self.get().transcribe_files(paths, own); });
           });
  using Stream = Held<SegmentQueue>;
  nb::class_<Stream>(module, "SegmentStream")
      .def("__init__",
           [](Stream* self, const Held<Transcriber>& transcriber, const Sound& sound, const Bound& options) {
             new (self) Stream(std::make_unique<SegmentQueue>(transcriber, sound, options));
           })
      .def("next", [](const Stream& self) { return self.get().next(); })
      .def("transcript", [](const Stream& self) { return self.get().transcript(); });
}

}  // namespace

nb::tuple translate_transcript(const Held<Translator>& translator, const Transcript& transcript,
                               TranslateOptions options) {
  TranslatedTranscript result = interruptibly(std::move(options), [&](const TranslateOptions& own) {
    return translator.get().translate_transcript(transcript, own);
  });
  return nb::make_tuple(std::move(result.transcript), list_of(result.findings), result.missing_languages);
}

void bind_speech(nb::module_& module) {
  bind_segments(module);
  bind_transcript(module);
  bind_transcriber(module);
}

}  // namespace tolka::python
