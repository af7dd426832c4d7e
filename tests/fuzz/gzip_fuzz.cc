#include "fuzz/fuzz.h"
#include "text/gzip_stream.h"
#include "text/memory_stream.h"

namespace tolka::fuzz {
namespace {

void read(std::string_view input) {
  text::MemoryStream source(input, 1 + input.size() % 13);
  const std::unique_ptr<text::ByteStream> stream = text::open_gzip(source);
  while (stream && stream->fill()) stream->consume(stream->pending().size());
}

}  // namespace
}  // namespace tolka::fuzz

TOLKA_FUZZ_TARGET(tolka::fuzz::read)
