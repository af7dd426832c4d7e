#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tolka::formats {

bool is_gzip(std::string_view bytes);

// The most that a file of this size may unpack to. Weights and vocabularies shrink far less.
std::uint64_t max_unpacked_bytes(std::uint64_t file_bytes);

// The contents of all members. Memory is taken as they appear, whatever the file claims.
std::string gunzip(std::string_view bytes);
// Their first `count` bytes, or as many as can be had.
std::string gunzip_start(std::string_view bytes, size_t count);
// The contents of a bare deflate stream, as in a zip entry, which must be `size` bytes.
std::string inflate_exactly(std::string_view bytes, std::uint64_t size);

std::uint32_t crc32_of(std::string_view bytes);

}  // namespace tolka::formats
