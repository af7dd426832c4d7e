#pragma once

#include <memory>

#include "text/byte_stream.h"

namespace tolka::text {

// The contents of the gzip members in `source`, one after another; null if it does not start with one.
std::unique_ptr<ByteStream> open_gzip(ByteStream& source);

}  // namespace tolka::text
