#pragma once

#include "formats/containers/file_bytes.h"
#include "formats/containers/zip.h"

namespace tolka::formats::ct2 {

// Files by name, in a folder on disk, in a zip archive or in memory.
class Bundle {
 public:
  explicit Bundle(Path folder) : folder_(std::move(folder)) {}
  // The archive's folder, or its top, that holds `landmark`.
  Bundle(FileBytes archive, const std::string& landmark);
  Bundle(Path label, std::map<std::string, std::string> files);

  Bundle subfolder(const std::string& name) const;
  // For messages.
  Path path() const;
  bool has(const std::string& name) const;
  FileBytes open(const std::string& name) const;

 private:
  Path folder_;
  FileBytes file_;
  std::shared_ptr<const ZipArchive> archive_;
  std::shared_ptr<const std::map<std::string, std::string>> files_;
};

}  // namespace tolka::formats::ct2
