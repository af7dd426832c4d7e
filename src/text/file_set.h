#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tolka::text {

using FileContents = std::map<std::string, std::string>;  // By file name.

// Those of `names` that are in `folder`. Each may have 256 MB.
FileContents read_files(const Path& folder, const std::vector<std::string>& names);

// A tokenizer's files, in memory.
struct FileSet {
  const FileContents& contents;
  Path folder;  // For messages.

  bool has(const std::string& name) const { return contents.count(name) > 0; }
  Path path(const std::string& name) const { return folder / name; }
  // Throws if the file is missing, or is the note that Git LFS leaves in its place.
  std::string_view bytes(const std::string& name) const;
};

}  // namespace tolka::text
