#include "formats/bad_file.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::formats {
namespace {

bool is_web_page(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (starts_with(bytes, kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  const std::string start = lower_case(trim(bytes.substr(0, 256)));
  const auto tags = {"<!doctype html", "<html", "<head", "<body", "<?xml"};
  return std::any_of(tags.begin(), tags.end(), [&](const char* tag) { return starts_with(start, tag); });
}

}  // namespace

void refuse_lfs_pointer(const Path& file, std::string_view bytes) {
  require(
      !starts_with(bytes, "version https://git-lfs"),
      "{} is a Git LFS pointer, not the file itself; install Git LFS and run `git lfs pull` in its folder",
      file.string());
}

void refuse_placeholder(const Path& file, std::string_view bytes) {
  refuse_lfs_pointer(file, bytes);
  require(!bytes.empty(), "{} is empty; download or copy it again", file.string());
  require(!is_web_page(bytes),
          "{} is an HTML page, not the file itself; download it again from its direct link (on Hugging Face, "
          "the one with /resolve/ and not /blob/)",
          file.string());
}

}  // namespace tolka::formats
