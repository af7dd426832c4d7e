#pragma once

#include <memory>
#include <string>

#include "text/byte_stream.h"

namespace tolka::text {

// Throws an OptionError unless `encoding` is empty or known.
void check_encoding(const std::string& encoding);

// The text of `source` in UTF-8; null if it is UTF-8 already. A byte-order mark decides, else `encoding`.
// The mark is passed on as U+FEFF.
std::unique_ptr<ByteStream> open_decoder(ByteStream& source, const std::string& encoding);

}  // namespace tolka::text
