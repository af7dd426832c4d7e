#include "documents/document.h"

#include <algorithm>

#include "core/error.h"
#include "text/encoding.h"
#include "text/memory_stream.h"
#include "text/unicode.h"

namespace tolka::documents {

std::string decoded(std::string_view bytes, const std::string& encoding) {
  text::MemoryStream stream(bytes);
  const std::unique_ptr<text::ByteStream> decoder = text::open_decoder(stream, encoding);
  const auto line_after = [](std::string_view text) {
    return 1 + std::count(text.begin(), text.end(), '\n');
  };
  try {
    while (decoder && decoder->fill()) {
    }
  } catch (const Error& error) {
    fail("line {}: {}", line_after(decoder->pending()), error.what());
  }
  const std::string_view text = decoder ? decoder->pending() : bytes;
  const size_t valid = std::min(text::valid_utf8_length(text), text.find('\0'));
  if (valid < text.size()) {
    fail("line {}: the text is not UTF-8; name the file's real encoding with --encoding",
         line_after(text.substr(0, valid)));
  }
  return std::string(text);
}

}  // namespace tolka::documents
