#include "formats/ct2/bundle.h"

namespace tolka::formats::ct2 {

Bundle::Bundle(FileBytes archive, const std::string& landmark)
    : file_(std::move(archive)),
      archive_(file_.read([&] { return std::make_shared<const ZipArchive>(file_.bytes); })) {
  if (archive_->contains(landmark)) return;
  for (const std::string_view name : archive_->names()) {
    const size_t slash = name.find('/');
    if (slash == std::string_view::npos || name.substr(slash + 1) != landmark) continue;
    folder_ = name.substr(0, slash);
    return;
  }
  fail("{} has no {}; download it again", file_.name, landmark);
}

Bundle::Bundle(Path label, std::map<std::string, std::string> files)
    : folder_(std::move(label)),
      files_(std::make_shared<const std::map<std::string, std::string>>(std::move(files))) {}

Bundle Bundle::subfolder(const std::string& name) const {
  Bundle inner = *this;
  inner.folder_ /= name;
  return inner;
}

Path Bundle::path() const {
  return archive_ ? Path(file_.name) / printable(folder_.string()) : folder_;
}

bool Bundle::has(const std::string& name) const {
  if (files_) return files_->count(name) > 0;
  std::error_code ignored;
  const Path file = folder_ / name;
  return archive_ ? archive_->contains(file.string())
                  : std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
}

FileBytes Bundle::open(const std::string& name) const {
  if (files_) {
    require(has(name), "the files of {} include no {}", folder_.string(), name);
    return {(folder_ / name).string(), files_->at(name), nullptr, files_};
  }
  if (!archive_) return FileBytes::open(folder_ / name);
  return file_.read([&] { return file_.entry(*archive_, (folder_ / name).string()); });
}

}  // namespace tolka::formats::ct2
