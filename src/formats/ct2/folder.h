// CTranslate2's model folders, and the Argos Translate packages that hold one.
#pragma once

#include "formats/containers/file_bytes.h"
#include "formats/settings.h"
#include "formats/stored_model.h"

namespace tolka::formats::ct2 {

// Where sentence-transformers says how to pool. The converter does not copy it, but some publishers do.
constexpr const char* kPoolingFile = "1_Pooling/config.json";

// From config.json and the first bytes of model.bin. Refuses what those show not to be supported.
ModelKind kind_of(const Settings& config, std::string_view start);

// Whether this is a model.bin, or a package in a zip archive.
bool is_file(const Path& file);
bool is_folder(const Path& folder);

StoredModel read_file(const Path& file);
StoredModel read_folder(const Path& folder);
StoredModel read_package(const FileBytes& archive);

}  // namespace tolka::formats::ct2
