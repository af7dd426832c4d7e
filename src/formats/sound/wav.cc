#include "formats/sound/wav.h"

#include <algorithm>
#include <cstring>

#include "formats/bad_file.h"

namespace tolka::formats {
namespace {

constexpr const char* kAdvice = "convert it, for example with `ffmpeg -i FILE sound.wav`";

enum Encoding { kInteger = 1, kFloat = 3, kALaw = 6, kMuLaw = 7, kExtensible = 0xFFFE };

template <typename T>
T field(std::string_view bytes, size_t offset) {
  if (offset + sizeof(T) > bytes.size())
    fail_damaged("a chunk of its header has only {} bytes", bytes.size());
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

double decode_integer(const char* bytes, size_t count) {
  if (count == 1) return (static_cast<unsigned char>(*bytes) - 128) / 128.0;
  uint32_t bits = 0;
  for (size_t i = 0; i < count; ++i) bits = bits >> 8 | static_cast<uint32_t>(bytes[i]) << 24;
  return static_cast<int32_t>(bits) / 2147483648.0;
}

double decode_float(const char* bytes, size_t count) {
  return count == 4 ? field<float>({bytes, count}, 0) : field<double>({bytes, count}, 0);
}

// These two are ITU-T G.711's: a sign, three bits of exponent and four of mantissa.
double decode_a_law(const char* bytes, size_t /*count*/) {
  const int code = static_cast<unsigned char>(*bytes) ^ 0x55;
  const int exponent = code >> 4 & 7;
  const int mantissa = (code & 15) * 16 + 8;
  return (exponent == 0 ? mantissa : (mantissa + 256) << (exponent - 1)) / (code < 128 ? -32768.0 : 32768.0);
}

double decode_mu_law(const char* bytes, size_t /*count*/) {
  constexpr int kBias = 132;
  const int code = static_cast<unsigned char>(*bytes) ^ 0xFF;
  return ((((code & 15) * 8 + kBias) << (code >> 4 & 7)) - kBias) / (code < 128 ? 32768.0 : -32768.0);
}

// A program that writes to a pipe cannot go back, and gives the largest size that it thinks safe.
bool is_placeholder(uint64_t size) {
  return (size >= 0x7FFF0000 && size <= 0x80000000) || (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

}  // namespace

WavReader::WavReader(text::ByteStream& bytes) : bytes_(bytes) {
  constexpr size_t kMostRead = 40;  // Of a chunk before the data.
  require(bytes.starts_with("RIFF") || bytes.starts_with("RF64"), "it is not a WAV file; {}", kAdvice);
  const std::string header = take(12);
  require(header.substr(8) == "WAVE", "it is not a WAV file; {}", kAdvice);
  uint64_t long_size = 0;
  for (uint64_t offset = header.size();;) {
    const std::string chunk = take(8);
    const std::string name = chunk.substr(0, 4);
    uint64_t size = field<uint32_t>(chunk, 4);
    if (name == "data") {
      if (decode_ == nullptr) fail_damaged("its samples come before their format");
      // Others give no size at all, and then none for the whole file either.
      const uint64_t file_size = field<uint32_t>(header, 4);
      const bool is_unknown =
          size == 0 ? file_size <= offset || is_placeholder(file_size) : is_placeholder(size);
      if (!is_unknown || long_size > 0)
        frames_ = (is_unknown ? long_size : size) / (channels_ * sample_bytes_);
      return;
    }
    const std::string start = take(std::min<uint64_t>(size, kMostRead));
    if (name == "fmt ") read_format(start);
    if (name == "ds64") long_size = field<uint64_t>(start, 8);
    size += size % 2;
    skip(size - start.size());
    offset += chunk.size() + size;
  }
}

std::optional<double> WavReader::seconds() const {
  if (!frames_) return std::nullopt;
  return static_cast<double>(*frames_) / rate_;
}

bool WavReader::read(std::vector<float>& samples) {
  const size_t frame_bytes = channels_ * sample_bytes_;
  if (frames_ == frames_read_) return false;
  if (bytes_.pending().size() < frame_bytes && !bytes_.fill()) {
    if (!frames_) return false;
    fail_truncated("it ends after {:.2f} of its {:.2f} seconds", static_cast<double>(frames_read_) / rate_,
                   static_cast<double>(*frames_) / rate_);
  }
  const uint64_t count =
      std::min<uint64_t>(bytes_.pending().size() / frame_bytes, frames_.value_or(UINT64_MAX) - frames_read_);
  const char* next = bytes_.pending().data();
  for (uint64_t frame = 0; frame < count; ++frame, ++frames_read_) {
    double sum = 0;
    for (size_t channel = 0; channel < channels_; ++channel, next += sample_bytes_)
      sum += decode_(next, sample_bytes_);
    const double mean = sum / static_cast<double>(channels_);
    if (!is_usable_sample(mean)) fail_damaged("sample {} is {}", frames_read_ + 1, mean);
    samples.push_back(static_cast<float>(mean));
  }
  bytes_.consume(count * frame_bytes);
  return true;
}

std::string WavReader::take(size_t count) {
  while (bytes_.pending().size() < count) {
    if (!bytes_.fill()) fail_truncated("it ends before its first sample");
  }
  std::string taken(bytes_.pending().substr(0, count));
  bytes_.consume(count);
  return taken;
}

void WavReader::skip(uint64_t count) {
  while (count > 0) count -= take(std::min<uint64_t>(count, 4096)).size();
}

void WavReader::read_format(std::string_view format) {
  int encoding = field<uint16_t>(format, 0);
  if (encoding == kExtensible) encoding = field<uint16_t>(format, 24);
  channels_ = field<uint16_t>(format, 2);
  const auto rate = field<uint32_t>(format, 4);
  const size_t frame_bytes = field<uint16_t>(format, 12);
  const size_t bits = field<uint16_t>(format, 14);
  sample_bytes_ = (bits + 7) / 8;

  decode_ = nullptr;
  if (encoding == kInteger && bits > 0 && bits <= 32) decode_ = decode_integer;
  if (encoding == kFloat && (bits == 32 || bits == 64)) decode_ = decode_float;
  if (encoding == kALaw && bits == 8) decode_ = decode_a_law;
  if (encoding == kMuLaw && bits == 8) decode_ = decode_mu_law;
  require(decode_ != nullptr,
          "its samples have format 0x{:04X} and {} bits, but only PCM, floats, A-law and mu-law are "
          "supported; {}",
          encoding, bits, kAdvice);
  if (channels_ == 0 || frame_bytes != channels_ * sample_bytes_) {
    fail_damaged("it has {} channels of {} bits in frames of {} bytes", channels_, bits, frame_bytes);
  }
  require(rate >= kMinSampleRate && rate <= kMaxSampleRate,
          "it has {} samples a second, but the limits are {} and {}; {}", rate, kMinSampleRate,
          kMaxSampleRate, kAdvice);
  rate_ = static_cast<int>(rate);
}

}  // namespace tolka::formats
