// What the fuzz targets share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "core/stored_tensor.h"
#include "core/temporary_folder.h"
#include "text/file_set.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

// Defines libFuzzer's entry point. A reader may refuse its input with an Error, and in no other way.
#define TOLKA_FUZZ_TARGET(read)                                             \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    try {                                                                   \
      read(std::string_view(reinterpret_cast<const char*>(data), size));    \
    } catch (const tolka::Error&) {                                         \
      return 0;                                                             \
    }                                                                       \
    return 0;                                                               \
  }

namespace tolka::fuzz {

inline void expect(bool promise) {
  if (!promise) std::abort();
}

// Several files in one input, each after a line "==> NAME".
inline text::FileContents files_in(std::string_view input) {
  constexpr std::string_view kMark = "\n==> ";
  text::FileContents files;
  for (size_t at = input.find(kMark); at != std::string_view::npos;) {
    const size_t start = at + kMark.size();
    at = input.find(kMark, start);
    const std::string_view entry = input.substr(start, at - start);
    const size_t end = entry.find('\n');
    if (end != std::string_view::npos) files[std::string(entry.substr(0, end))] = entry.substr(end + 1);
  }
  return files;
}

inline const Path& scratch_folder() {
  static const TemporaryFolder folder(std::filesystem::temp_directory_path() / "tolka-fuzz");
  return folder.path();
}

// For a reader that takes a path.
inline Path as_file(std::string_view bytes, const std::string& name = "input") {
  Path file = scratch_folder() / name;
  std::filesystem::remove(file);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

inline void use(const text::Tokenizer& tokenizer, std::string_view text = {}) {
  text::Tokens tokens = tokenizer.encode("ab  Cats' 123 ä\u0301猫 <s></s> <think>\r\n");
  for (const int32_t id : tokenizer.encode_with_special(text)) tokens.push_back(id);
  for (const int32_t id : tokens) expect(id >= 0 && static_cast<size_t>(id) < tokenizer.pieces().size());
  for (int32_t id = -1; id < 300; ++id) tokens.push_back(id);
  expect(text::is_valid_utf8(tokenizer.decode(tokens)));
}

// Reads each one's first and last byte.
inline void use(const StoredTensors& tensors) {
  for (const auto& entry : tensors) {
    const StoredTensor& tensor = entry.second;
    if (std::count(tensor.shape.begin(), tensor.shape.end(), 0) > 0) continue;
    Index last = 0;
    for (size_t i = 0; i < tensor.shape.size(); ++i) last += (tensor.shape[i] - 1) * tensor.strides[i];
    const volatile char* bytes = tensor.data;
    [[maybe_unused]] const int sum = bytes[0] + bytes[(last + 1) * size_of(tensor.dtype) - 1];
  }
}

}  // namespace tolka::fuzz
