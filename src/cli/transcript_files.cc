#include "cli/transcript_files.h"

#include <sys/stat.h>

#include <map>

#include "core/destination.h"
#include "core/error.h"

namespace tolka::cli {

namespace fs = std::filesystem;

bool names_folder(const std::string& output, size_t input_count) {
  std::error_code ignored;
  if (output == "-" || output.empty()) return false;
  if (fs::exists(output, ignored)) return fs::is_directory(output, ignored);
  return output.back() == '/' || (input_count > 1 && !Path(output).has_extension());
}

std::vector<Path> transcript_paths(const Path& folder, const std::vector<std::string>& inputs,
                                   const std::string& extension) {
  std::vector<Path> paths;
  std::map<Path, std::string> owners;
  for (const std::string& input : inputs) {
    require<OptionError>(input != "-", "standard input has no name to write under; give -o a file");
    paths.push_back(folder / (Path(input).stem().string() + extension));
    const auto [owner, is_new] = owners.emplace(paths.back(), input);
    require<OptionError>(is_new, "{} and {} would both be written to {}; rename one, or run them apart",
                         printable(owner->second), printable(input), printable(paths.back().string()));
  }
  return paths;
}

void prepare_to_write(const std::vector<Path>& paths) {
  std::error_code error;
  const Path folder = paths.front().parent_path();
  fs::create_directories(folder, error);
  require(!error, "cannot make the folder {}: {}", folder.string(), error.message());
  // Asking each destination about every input would take quadratic time.
  std::map<std::pair<dev_t, ino_t>, std::string> read;
  struct stat status {};
  for (const std::string& file : ReadLog::files()) {
    if (stat(file.c_str(), &status) == 0) read[{status.st_dev, status.st_ino}] = file;
  }
  for (const Path& path : paths) {
    const auto same =
        stat(path.c_str(), &status) == 0 ? read.find({status.st_dev, status.st_ino}) : read.end();
    Destination(path).refuse_if_among(same == read.end() ? FileSet() : FileSet{same->second});
  }
}

}  // namespace tolka::cli
