#include "distill/stage_files.h"

#include <algorithm>

namespace tolka::distill {
namespace {

namespace fs = std::filesystem;

bool holds(const Path& output, const Path& input) {
  std::error_code ignored;
  for (Path place = fs::weakly_canonical(input, ignored); place.has_relative_path();
       place = place.parent_path()) {
    if (fs::equivalent(place, output, ignored)) return true;
  }
  return false;
}

}  // namespace

void prepare_folder(const Path& folder, const std::vector<std::string>& outputs,
                    const std::vector<std::string>& inputs) {
  for (const std::string& name : outputs) {
    for (const std::string& input : inputs) {
      require(input.empty() || !holds(folder / name, input),
              "{} is an input of this stage, and writing would destroy it; choose another folder", input);
    }
  }
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot create {}: {}", folder.string(), error.message());
  fs::remove(folder / kSummaryFile, error);
  remove_unfinished_files(folder, outputs);
  remove_unfinished_files(folder, {kSummaryFile});
}

void move_files(const Path& draft, const Path& folder) {
  fs::create_directories(folder);
  for (const Path& file : std::vector<Path>(fs::directory_iterator(draft), {}))
    fs::rename(file, folder / file.filename());
}

void require_regular_files(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code error;
    const bool is_regular = path.empty() || fs::is_regular_file(path, error);
    require(
        is_regular && path != "-", "cannot read {}: {}", path,
        error && path != "-" ? error.message() : "it is read more than once, so it must be a regular file");
  }
}

void LineWriter::write(std::string_view line) {
  constexpr size_t kBufferBytes = 256 << 10;
  buffer_.append(line).push_back('\n');
  if (buffer_.size() < kBufferBytes) return;
  file_.write(buffer_);
  buffer_.clear();
}

void LineWriter::commit() {
  file_.write(buffer_);
  file_.commit();
}

void PairWriter::write(std::string_view source, std::string_view target) {
  sources_.write(source);
  targets_.write(target);
  ++pairs_;
}

Index PairWriter::commit() {
  require(pairs_ > 0, "no pair is left to write");
  sources_.commit();
  targets_.commit();
  return pairs_;
}

}  // namespace tolka::distill
