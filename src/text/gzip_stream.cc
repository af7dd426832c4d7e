#include "text/gzip_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <vector>

#include "core/error.h"

namespace tolka::text {
namespace {

constexpr std::string_view kMagic = "\x1f\x8b";

class GzipStream : public ByteStream {
 public:
  explicit GzipStream(ByteStream& source) : source_(source), chunk_(kChunkBytes) {
    constexpr int kExpectGzipHeader = 16;
    require(inflateInit2(&zlib_, MAX_WBITS + kExpectGzipHeader) == Z_OK, "not enough memory to read gzip");
  }
  ~GzipStream() override { inflateEnd(&zlib_); }

 private:
  bool produce(std::string& output) override {
    if (status_ == Z_STREAM_END && !start_member()) return false;
    if (status_ == Z_BUF_ERROR) {
      require(source_.fill(), "the gzip data is truncated; copy or download the file again");
    } else if (status_ != Z_OK) {
      fail("the gzip data is corrupt ({}); copy or download the file again",
           zlib_.msg != nullptr ? zlib_.msg : zError(status_));
    }
    const std::string_view input = source_.pending();
    zlib_.next_in = reinterpret_cast<const Bytef*>(input.data());
    zlib_.avail_in = input.size();
    zlib_.next_out = reinterpret_cast<Bytef*>(chunk_.data());
    zlib_.avail_out = chunk_.size();
    status_ = inflate(&zlib_, Z_SYNC_FLUSH);
    source_.consume(input.size() - zlib_.avail_in);
    output.append(chunk_.data(), chunk_.size() - zlib_.avail_out);
    return true;
  }

  bool start_member() {
    // Block devices and tapes pad a member with zeros.
    do {
      source_.consume(std::min(source_.pending().find_first_not_of('\0'), source_.pending().size()));
    } while (source_.pending().empty() && source_.fill());
    if (source_.pending().empty()) return false;
    require(source_.starts_with(kMagic), "the gzip data is corrupt (other bytes follow its end)");
    status_ = inflateReset(&zlib_);
    return true;
  }

  ByteStream& source_;
  std::vector<char> chunk_;
  z_stream zlib_{};
  int status_ = Z_OK;  // Z_BUF_ERROR means that zlib has nothing more to give without input.
};

}  // namespace

std::unique_ptr<ByteStream> open_gzip(ByteStream& source) {
  if (!source.starts_with(kMagic)) return nullptr;
  return std::make_unique<GzipStream>(source);
}

}  // namespace tolka::text
