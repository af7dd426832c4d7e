// The files that `tolka transcribe -o FOLDER` writes.
#pragma once

#include <vector>

#include "core/files.h"

namespace tolka::cli {

// It is one already, or ends in a slash, or is new, has no extension and is to hold several transcripts.
bool names_folder(const std::string& output, size_t input_count);

// For each input, its name with `extension`, in `folder`. Throws an OptionError if two would be the same.
std::vector<Path> transcript_paths(const Path& folder, const std::vector<std::string>& inputs,
                                   const std::string& extension);

// Makes their folder. Throws if one cannot be written, or is a file in this thread's ReadLog.
void prepare_to_write(const std::vector<Path>& paths);

}  // namespace tolka::cli
