#include "audio/sound_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "audio/decoder.h"
#include "audio/downmix.h"
#include "audio/ffmpeg.h"
#include "core/error.h"
#include "text/memory_stream.h"

namespace tolka::audio {
namespace {

constexpr const char* kNeedsFfmpeg =
    "it is damaged, or of a kind that needs the ffmpeg program, which is not installed; install ffmpeg";

Index unread_bytes(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? status.st_size - lseek(file.get(), 0, SEEK_CUR) : 0;
}

}  // namespace

struct SoundFile::State {
  std::string name;
  std::unique_ptr<text::ByteStream> bytes;
  text::InputFile* pipe = nullptr;     // `bytes`, if they can be read only once.
  std::function<Descriptor()> reopen;  // If they are not a pipe.

  Descriptor file;
  std::unique_ptr<Ffmpeg> ffmpeg;
  std::unique_ptr<Decoder> decoder;
  bool may_stop_early = false;
  Downmix downmix{1};
  Index frames_read = 0;

  template <typename Action>
  auto naming(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail("{}: {}", name, error.what());
    }
  }

  void open() {
    require(bytes->fill(), "the file is empty");
    if (bytes->starts_with("RIFF") || bytes->starts_with("RF64")) decoder = Decoder::of_wav_stream(*bytes);
    // libsndfile stops at its guess of an MP3's length, and after the first of an Ogg's chained streams.
    const bool prefers_ffmpeg =
        !decoder && (bytes->starts_with("ID3") || bytes->starts_with("\xFF") || bytes->starts_with("OggS"));
    if (!decoder && !prefers_ffmpeg) try_libsndfile();
    if (!decoder) try_ffmpeg();
    if (!decoder && prefers_ffmpeg) {
      try_libsndfile();
      may_stop_early = true;
    }
    require(decoder != nullptr, kNeedsFfmpeg);
    const int rate = decoder->sample_rate();
    require(rate >= kMinSampleRate && rate <= kMaxSampleRate,
            "it has {} samples a second, but the limits are {} and {}", rate, kMinSampleRate, kMaxSampleRate);
    downmix = Downmix(decoder->channels());
  }

  void try_libsndfile() {
    if (pipe != nullptr) return;
    file = reopen();
    decoder = Decoder::of_file(file.get());
  }

  void try_ffmpeg() {
    try {
      ffmpeg = pipe != nullptr ? std::make_unique<Ffmpeg>(*pipe) : std::make_unique<Ffmpeg>(reopen());
    } catch (const Ffmpeg::NotInstalled&) {
      return;
    }
    decoder = Decoder::of_wav_stream(*ffmpeg);
    require(decoder != nullptr, "ffmpeg finds no sound in it");
  }

  bool read(std::vector<float>& samples) {
    constexpr Index kMaxBlockSamples = 1 << 20;
    constexpr Index kMaxTagBytes = 4096;
    const Index channels = decoder->channels();
    const Index wanted = std::min<Index>(decoder->sample_rate() / 10, kMaxBlockSamples / channels);
    std::vector<float> frames(wanted * channels);
    const Index count = decoder->read(frames.data(), wanted);
    const float* bad = find_unusable(frames.data(), frames.data() + count * channels);
    if (bad != frames.data() + count * channels)
      fail("the file is damaged: sample {} is {}", frames_read + (bad - frames.data()) / channels + 1, *bad);
    downmix.append(frames.data(), count, samples);
    frames_read += count;
    if (count == wanted) return true;
    require(!may_stop_early || unread_bytes(file) <= kMaxTagBytes, kNeedsFfmpeg);
    return false;
  }
};

SoundFile SoundFile::open(const std::string& path) {
  auto state = std::make_unique<State>();
  auto input = std::make_unique<text::InputFile>(path);
  state->name = input->name();
  if (path == "-" || !input->is_regular()) state->pipe = input.get();
  state->bytes = std::move(input);
  state->reopen = [path] {
    Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0) fail("cannot read: {}", system_message(errno));
    return file;
  };
  return SoundFile(std::move(state));
}

SoundFile SoundFile::of_bytes(std::string_view bytes, const std::string& name) {
  auto state = std::make_unique<State>();
  state->name = name;
  state->bytes = std::make_unique<text::MemoryStream>(bytes);
  state->reopen = [bytes] { return memory_file(bytes); };
  return SoundFile(std::move(state));
}

SoundFile::SoundFile(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->naming([&] { state_->open(); });
}

SoundFile::SoundFile(SoundFile&& other) noexcept = default;
SoundFile::~SoundFile() = default;

int SoundFile::sample_rate() const {
  return state_->decoder->sample_rate();
}

double SoundFile::seconds() const {
  return static_cast<double>(state_->decoder->frame_count().value_or(0)) / sample_rate();
}

double SoundFile::seconds_read() const {
  return static_cast<double>(state_->frames_read) / sample_rate();
}

bool SoundFile::is_pipe() const {
  return state_->pipe != nullptr;
}

void SoundFile::interrupt() {
  if (is_pipe()) state_->pipe->interrupt();
}

bool SoundFile::read(std::vector<float>& samples) {
  return state_->naming([&] { return state_->read(samples); });
}

}  // namespace tolka::audio
