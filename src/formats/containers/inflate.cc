#include "formats/containers/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "core/ascii.h"
#include "formats/bad_file.h"

namespace tolka::formats {
namespace {

constexpr int kBareWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr size_t kChunkBytes = 1 << 16;

class Inflater {
 public:
  explicit Inflater(int window) : is_gzip_(window == kGzipWindow) {
    if (inflateInit2(&stream_, window) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // Stops at the end of the stream, or when `output` has `most` bytes.
  void run(std::string_view input, std::uint64_t most, std::string& output) {
    while (output.size() < most) {
      const size_t offered = std::min(input.size(), kChunkBytes);
      const size_t room = std::min<std::uint64_t>(most - output.size(), kChunkBytes);
      output.resize(output.size() + room);
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = static_cast<uInt>(offered);
      stream_.next_out = reinterpret_cast<Bytef*>(output.data() + output.size() - room);
      stream_.avail_out = static_cast<uInt>(room);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      input.remove_prefix(offered - stream_.avail_in);
      output.resize(output.size() - stream_.avail_out);
      if (status == Z_STREAM_END) {
        if (!is_gzip_ || !is_gzip(input)) return;
        inflateReset(&stream_);
      } else if (status == Z_BUF_ERROR) {
        fail_truncated("the compressed data stops after giving {} bytes", output.size());
      } else if (status != Z_OK) {
        fail_damaged("the compressed data is invalid ({})",
                     stream_.msg != nullptr ? stream_.msg : zError(status));
      }
    }
  }

 private:
  z_stream stream_{};
  bool is_gzip_;
};

}  // namespace

bool is_gzip(std::string_view bytes) {
  return starts_with(bytes, "\x1f\x8b\x08");
}

std::uint64_t max_unpacked_bytes(std::uint64_t file_bytes) {
  return std::max<std::uint64_t>(128 << 20, 32 * file_bytes);
}

std::string gunzip(std::string_view bytes) {
  const std::uint64_t limit = max_unpacked_bytes(bytes.size());
  std::string output;
  Inflater(kGzipWindow).run(bytes, limit + 1, output);
  require(output.size() <= limit, "it unpacks to more than {} MB; if that is right, unpack it first",
          limit >> 20);
  return output;
}

std::string gunzip_start(std::string_view bytes, size_t count) {
  std::string output;
  try {
    Inflater(kGzipWindow).run(bytes, count, output);
  } catch (const Error&) {
    return output;  // Whoever reads the whole file reports it.
  }
  return output;
}

std::string inflate_exactly(std::string_view bytes, std::uint64_t size) {
  std::string output;
  Inflater(kBareWindow).run(bytes, size + 1, output);
  if (output.size() != size) fail_damaged("a zip entry does not unpack to the {} bytes that it claims", size);
  return output;
}

std::uint32_t crc32_of(std::string_view bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace tolka::formats
