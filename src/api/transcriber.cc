#include "tolka/transcriber.h"

#include <list>
#include <utility>

#include "api/speech/batched_transcription.h"
#include "api/speech/raw_transcription.h"
#include "api/speech/transcription.h"

namespace tolka {
namespace {

api::Sound open_sound(const std::string& path) {
  return api::Sound(std::make_shared<audio::SoundFile>(audio::SoundFile::open(path)));
}

Transcript transcribe_sound(const api::SpeechTask& task, api::Sound sound, const TranscribeOptions& options) {
  Transcript transcript =
      options.raw ? api::transcribe_raw(task, sound, options)
                  : api::BatchedTranscription(task, [&] { return std::move(sound); }).finish(options);
  if (!transcript.error.empty()) throw Error(transcript.error);
  return transcript;
}

Transcript transcribe_raw_file(const api::SpeechTask& task, const std::string& path,
                               const TranscribeOptions& options) {
  std::optional<api::Sound> sound;
  try {
    sound = open_sound(path);
  } catch (const Error& error) {
    Transcript failed;
    failed.error = error.what();
    return failed;
  }
  return api::transcribe_raw(task, *sound, options);
}

}  // namespace

Transcript api::transcribe(LoadedModel& model, audio::SoundFile& file, const TranscribeOptions& options) {
  const std::shared_ptr<audio::SoundFile> borrowed(&file, [](audio::SoundFile* /*file*/) {});
  return transcribe_sound({model, options}, Sound(borrowed), options);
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
  return transcribe_sound({*state_, options}, {samples, sample_rate}, options);
}

Transcript Transcriber::transcribe_file(const std::string& path, const TranscribeOptions& options) const {
  const api::SpeechTask task(*state_, options);
  return transcribe_sound(task, open_sound(path), options);
}

std::vector<Transcript> Transcriber::transcribe_files(const std::vector<std::string>& paths,
                                                      const TranscribeOptions& options) const {
  const api::SpeechTask task(*state_, options);
  // Each open file may have a process of ffmpeg and a few descriptors.
  const auto most_open = static_cast<size_t>(std::min(batch_size(), 32));
  std::list<api::BatchedTranscription> open;
  std::vector<Transcript> transcripts;
  for (size_t file = 0; file < paths.size(); ++file) {
    if (options.raw) {
      transcripts.push_back(transcribe_raw_file(task, paths[file], options));
    } else {
      while (open.size() < std::min(most_open, paths.size() - file))
        open.emplace_back(task, [&path = paths[file + open.size()]] { return open_sound(path); });
      transcripts.push_back(open.front().finish(options));
      open.pop_front();
    }
    if (options.on_transcript) options.on_transcript(file, transcripts.back());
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
