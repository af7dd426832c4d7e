#include "formats/stored_model.h"

#include "core/error.h"
#include "formats/hf/folder.h"
#include "formats/own/folder.h"

namespace tolka::formats {
namespace {

StoredModel read_folder(const Path& folder, const Path& weights_file) {
  return own::is_folder(folder) ? own::read_folder(folder, weights_file)
                                : hf::read_folder(folder, weights_file);
}

}  // namespace

StoredModel read_model(const std::string& name,
                       const std::function<void(const DownloadProgress&)>& progress) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name, error);
  if (std::filesystem::is_directory(status)) return read_folder(name, {});
  if (std::filesystem::exists(status)) {
    const Path file = name;
    return read_folder(file.has_parent_path() ? file.parent_path() : ".",
                       file.filename() == "config.json" ? Path() : file);
  }
  require(is_hub_name(name),
          "cannot open the model '{}': {}; give a folder, or a Hugging Face name (owner/name)",
          printable(name), error.message());
  return read_folder(hf::download(name, progress), {});
}

}  // namespace tolka::formats
