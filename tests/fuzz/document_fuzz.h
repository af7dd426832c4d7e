// What the fuzz targets of document formats share.
#pragma once

#include "documents/formats.h"
#include "fuzz/fuzz.h"
#include "support/fake_translation.h"

namespace tolka::fuzz {

inline void check_passage(const documents::Passage& passage) {
  std::vector<size_t> open;
  for (const documents::Inline& item : passage.content) {
    expect(text::is_valid_utf8(item.text));
    if (item.kind == documents::Inline::kOpen) open.push_back(item.id);
    if (item.kind != documents::Inline::kClose) continue;
    expect(!open.empty() && open.back() == item.id);
    open.pop_back();
  }
  expect(open.empty());
}

// Whatever the translations are, a file that was read can be written, and read again.
inline void use_document(const char* format, std::string_view bytes) {
  const documents::Reader read = documents::find_format(format, "").read;
  const documents::ReadOptions options{"", "de"};
  const auto document = read(bytes, options);
  std::mt19937 random(bytes.size());
  std::vector<documents::Inlines> translations;
  for (const documents::Passage& passage : document->passages) {
    check_passage(passage);
    translations.push_back(testing::scrambled(passage.content, random));
  }
  try {
    read(document->write(translations), options);
  } catch (const Error&) {
    std::abort();
  }
}

}  // namespace tolka::fuzz
