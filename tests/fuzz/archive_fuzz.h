// What the fuzz targets of zipped document formats share.
#pragma once

#include <zip.h>

#include "fuzz/document_fuzz.h"

namespace tolka::fuzz {

inline std::string zipped(const text::FileContents& files) {
  zip_source_t* source = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_t* zip = zip_open_from_source(source, ZIP_TRUNCATE, nullptr);
  zip_source_keep(source);
  for (const auto& [name, contents] : files) {
    zip_source_t* entry = zip_source_buffer(zip, contents.data(), contents.size(), 0);
    const zip_int64_t index = zip_file_add(zip, name.c_str(), entry, 0);
    if (index < 0) {
      zip_source_free(entry);
    } else {
      zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
    }
  }
  if (zip_close(zip) != 0) zip_discard(zip);
  std::string bytes;
  if (zip_stat_t stat; zip_source_stat(source, &stat) == 0 && zip_source_open(source) == 0) {
    bytes.resize(stat.size);
    zip_source_read(source, bytes.data(), bytes.size());
    zip_source_close(source);
  }
  zip_source_free(source);
  return bytes;
}

// The input is an archive, or its entries as files_in() reads them. Only the second gets changed XML past the
// checksums.
inline void use_archive(const char* format, std::string_view input) {
  const text::FileContents files = files_in(input);
  use_document(format, files.empty() ? std::string(input) : zipped(files));
}

}  // namespace tolka::fuzz
