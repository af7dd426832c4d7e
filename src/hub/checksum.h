// The hub's etag of a large file is its SHA-256, and that of a small one is Git's hash of the blob. A
// mirror's may be anything.
#pragma once

#include "core/files.h"

namespace tolka::hub {

bool is_checksum(std::string_view etag);

// True if the etag is no checksum.
bool matches_etag(const Path& file, std::string_view etag);

}  // namespace tolka::hub
