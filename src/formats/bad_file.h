#pragma once

#include <string_view>

#include "core/error.h"
#include "core/files.h"

namespace tolka::formats {

// Throws if `bytes`, the contents of `file`, are the note that Git LFS leaves in a large file's place.
void refuse_lfs_pointer(const Path& file, std::string_view bytes);

// The same, and also for the other things that a failed download leaves: an empty file or a web page.
void refuse_placeholder(const Path& file, std::string_view bytes);

// For parsers, which see only bytes. Their caller puts the file's name before the message.
template <typename... Args>
[[noreturn]] void fail_damaged(fmt::string_view format, const Args&... args) {
  fail("the file is damaged: {}; download or save it again",
       fmt::vformat(format, fmt::make_format_args(args...)));
}

template <typename... Args>
[[noreturn]] void fail_truncated(fmt::string_view format, const Args&... args) {
  fail("the file is truncated: {}; download or copy it again",
       fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace tolka::formats
