#include "formats/stored_model.h"

#include "formats/bad_file.h"
#include "formats/ct2/folder.h"
#include "formats/hf/folder.h"
#include "formats/llmc/folder.h"
#include "formats/marian/folder.h"
#include "formats/own/folder.h"
#include "formats/settings.h"

namespace tolka::formats {
namespace {

// The files of another engine.
struct PeerFormat {
  bool (*is_file)(const Path&);
  bool (*is_folder)(const Path&);
  StoredModel (*read_file)(const Path&);
  StoredModel (*read_folder)(const Path&);
};

constexpr PeerFormat kPeerFormats[] = {
    {ct2::is_file, ct2::is_folder, ct2::read_file, ct2::read_folder},
    {llmc::is_file, llmc::is_folder, llmc::read_file, llmc::read_folder},
    {marian::is_file, marian::is_folder, marian::read_file, marian::read_folder}};

StoredModel read_folder(const Path& folder) {
  if (own::is_folder(folder)) return own::read_folder(folder, {});
  if (!Settings::read_optional(folder / "config.json").has("model_type")) {
    for (const PeerFormat& format : kPeerFormats) {
      if (format.is_folder(folder)) return format.read_folder(folder);
    }
    require(
        std::filesystem::exists(folder / "config.json"),
        "{} has no config.json, model.bin or .npz; give the folder or file of a Tolka, Hugging Face, Marian, "
        "CTranslate2 or llm.c model",
        folder.string());
  }
  return hf::read_folder(folder, {});
}

StoredModel read_file(const Path& file) {
  for (const PeerFormat& format : kPeerFormats) {
    if (format.is_file(file)) return format.read_file(file);
  }
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (file.filename() == "config.json") return read_folder(folder);
  if (!std::filesystem::exists(folder / "config.json") || ct2::is_folder(folder)) {
    refuse_placeholder(file, MappedFile(file).bytes());
    fail(
        "{} is not a Marian, CTranslate2 or llm.c model, and has no config.json of Tolka or Hugging Face "
        "beside it",
        file.string());
  }
  return own::is_folder(folder) ? own::read_folder(folder, file) : hf::read_folder(folder, file);
}

}  // namespace

StoredModel read_model(const std::string& name, const OnDownload& progress) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(name, error);
  if (std::filesystem::is_directory(status)) return read_folder(name);
  if (std::filesystem::exists(status)) return read_file(name);
  require(is_hub_name(name),
          "cannot open the model '{}': {}; give a folder, or a Hugging Face name (owner/name)",
          printable(name), error.message());
  return read_folder(hf::download(name, progress));
}

}  // namespace tolka::formats
