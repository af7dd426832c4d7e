#include "text/file_set.h"

#include "core/error.h"

namespace tolka::text {

FileContents read_files(const Path& folder, const std::vector<std::string>& names) {
  constexpr Index kMaxBytes = 256 << 20;
  FileContents contents;
  for (const std::string& name : names) {
    std::error_code ignored;
    if (std::filesystem::exists(folder / name, ignored)) contents[name] = read_file(folder / name, kMaxBytes);
  }
  return contents;
}

std::string_view FileSet::bytes(const std::string& name) const {
  require(has(name), "{} is missing; copy it from the model that this one was made from",
          path(name).string());
  const std::string& text = contents.at(name);
  require(text.rfind("version https://git-lfs", 0) != 0,
          "{} is a Git LFS pointer and not the file itself; run `git lfs pull` in its folder",
          path(name).string());
  return text;
}

}  // namespace tolka::text
