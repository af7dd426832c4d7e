#include "formats/stored_model.h"

#include "core/error.h"
#include "formats/hf/folder.h"

namespace tolka::formats {

StoredModel read_model(const std::string& name,
                       const std::function<void(const DownloadProgress&)>& progress) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name, error);
  if (std::filesystem::is_directory(status)) return hf::read_folder(name);
  if (std::filesystem::exists(status)) return hf::read_folder_of(name);
  require(is_hub_name(name),
          "cannot open the model '{}': {}; give a folder, or a Hugging Face name (owner/name)",
          printable(name), error.message());
  return hf::read_folder(hf::download(name, progress));
}

}  // namespace tolka::formats
