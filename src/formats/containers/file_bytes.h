#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/stored_tensor.h"

namespace tolka::formats {

class ZipArchive;

// The contents of a file or of an archive's entry: mapped where they lie, or unpacked into memory.
struct FileBytes {
  std::string name;  // For messages.
  std::string_view bytes;
  std::shared_ptr<const MappedFile> file = {};
  std::shared_ptr<const void> owner = {};

  // Unpacks a gzipped file, and refuses what a failed download leaves.
  static FileBytes open(const Path& path);
  // Its first few bytes; none if it is not a regular file.
  static std::string start_of(const Path& path);

  // `archive` is made of these bytes.
  FileBytes entry(const ZipArchive& archive, std::string_view entry_name) const;

  // A dense tensor over `data`, which lies in these bytes and has been checked to be long enough.
  StoredTensor tensor(std::string_view data, DType dtype, std::vector<Index> shape) const;

  // Runs `parse`, and puts the name before any error's message.
  template <typename Parse>
  auto read(const Parse& parse) const {
    try {
      return parse();
    } catch (const Error& error) {
      fail("cannot read {}: {}", name, error.what());
    }
  }
};

// The product of the dimensions. Throws unless each is positive and the product is at most `room`.
Index count_within(std::string_view tensor, const std::vector<Index>& shape, size_t room);

// `data` holds 16-bit integers.
std::vector<float> widen_int16(std::string_view data, float factor);

// A folder's regular files, and links to such, in order.
std::vector<Path> files_in(const Path& folder);
// Their names without the folder, with commas between.
std::string list_names(const std::vector<Path>& files);

// Takes the text before the next line feed, or all of it, off `text`.
std::string_view take_line(std::string_view& text);

}  // namespace tolka::formats
