#include "audio/decoder.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace tolka::audio {
namespace {

// libsndfile takes this for a stream's length, and so believes the header's.
constexpr sf_count_t kEndless = sf_count_t{1} << 50;
constexpr sf_count_t kMaxHeaderBytes = 1 << 20;

uint32_t size_at(std::string_view header, size_t offset) {
  uint32_t size = 0;
  std::memcpy(&size, header.data() + offset, sizeof size);
  return size;
}

// A program that writes to a pipe cannot go back, and gives the largest size that it thinks safe.
bool is_placeholder(uint32_t size) {
  return (size >= 0x7FFF0000 && size <= 0x80000000) || size >= 0xFFFF0000;
}

// `header` ends with the size of the samples. Some programs give 0, and then no size for the file either.
bool gives_no_length(std::string_view header) {
  const uint32_t size = size_at(header, header.size() - 4);
  const uint32_t file_size = size_at(header, 4);
  return size == 0 ? file_size <= header.size() - 8 || is_placeholder(file_size) : is_placeholder(size);
}

bool has_plain_samples(int format) {
  constexpr int kPlain[] = {SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32,
                            SF_FORMAT_FLOAT,  SF_FORMAT_DOUBLE, SF_FORMAT_ULAW,   SF_FORMAT_ALAW};
  return std::count(std::begin(kPlain), std::end(kPlain), format & SF_FORMAT_SUBMASK) > 0;
}

}  // namespace

std::unique_ptr<Decoder> Decoder::of_file(int descriptor) {
  auto decoder = std::make_unique<Decoder>();
  // libsndfile closes a descriptor when it fails, even if told not to.
  decoder->file_.reset(sf_open_fd(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), SFM_READ, &decoder->info_, SF_TRUE));
  if (!decoder->file_) return nullptr;
  if (decoder->info_.frames != SF_COUNT_MAX) decoder->frame_count_ = decoder->info_.frames;
  return decoder;
}

std::unique_ptr<Decoder> Decoder::of_wav_stream(text::ByteStream& bytes) {
  auto decoder = std::make_unique<Decoder>();
  decoder->bytes_ = &bytes;
  decoder->open_stream();
  const auto header_bytes = static_cast<size_t>(decoder->position_);
  if (!decoder->file_ || !has_plain_samples(decoder->info_.format) || header_bytes < 12 ||
      header_bytes > bytes.pending().size()) {
    return nullptr;
  }
  const bool has_long_size = bytes.starts_with("RF64") && decoder->info_.frames > 0;
  if (!has_long_size && gives_no_length(bytes.pending().substr(0, header_bytes))) {
    decoder->read_past_declared_length();
  } else {
    decoder->frame_count_ = decoder->info_.frames;
  }
  decoder->is_in_header_ = false;
  return decoder;
}

Index Decoder::read(float* frames, Index count) {
  const Index got = sf_readf_float(file_.get(), frames, count);
  if (stream_error_) std::rethrow_exception(stream_error_);
  frames_read_ += got;
  if (got < count && frames_read_ < frame_count_.value_or(0)) {
    fail("the file is truncated or damaged: it ends after {:.2f} of its {:.2f} seconds",
         static_cast<double>(frames_read_) / sample_rate(),
         static_cast<double>(frame_count_.value_or(0)) / sample_rate());
  }
  return got;
}

void Decoder::open_stream() {
  SF_VIRTUAL_IO io{};
  io.get_filelen = [](void*) { return kEndless; };
  io.tell = [](void* self) { return static_cast<Decoder*>(self)->position_; };
  io.seek = [](sf_count_t offset, int whence, void* self) {
    sf_count_t& position = static_cast<Decoder*>(self)->position_;
    if (whence == SEEK_SET) position = 0;
    if (whence == SEEK_END) position = kEndless;
    position = std::clamp<sf_count_t>(position + std::clamp(offset, -kEndless, kEndless), 0, kEndless);
    return position;
  };
  io.read = [](void* output, sf_count_t count, void* self) -> sf_count_t {
    Decoder& decoder = *static_cast<Decoder*>(self);
    try {
      return decoder.fetch(static_cast<char*>(output), count);
    } catch (...) {
      decoder.stream_error_ = std::current_exception();
      return 0;
    }
  };
  file_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
  if (stream_error_) std::rethrow_exception(stream_error_);
}

// libsndfile would stop at the placeholder, so the samples are opened anew, with no header.
void Decoder::read_past_declared_length() {
  file_.reset();
  bytes_->consume(position_);
  position_ = 0;
  info_.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (info_.format & SF_FORMAT_SUBMASK);
  open_stream();
  require(file_ != nullptr, "its samples cannot be read");
}

sf_count_t Decoder::fetch(char* output, sf_count_t count) {
  const sf_count_t offset = position_ - consumed_;
  const auto held = [&] { return static_cast<sf_count_t>(bytes_->pending().size()); };
  if (offset >= 0 && (!is_in_header_ || offset + count <= kMaxHeaderBytes)) {
    while (held() < offset + count && bytes_->fill()) {
    }
  }
  if (offset < 0 || offset >= held()) {
    if (is_in_header_) position_ = kEndless;  // Ends libsndfile's search for more chunks.
    return 0;
  }
  count = static_cast<sf_count_t>(bytes_->pending().copy(output, count, offset));
  position_ += count;
  if (!is_in_header_) {
    bytes_->consume(offset + count);
    consumed_ = position_;
  }
  return count;
}

}  // namespace tolka::audio
