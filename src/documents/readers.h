// The reader of each format. formats.cc chooses among them.
#pragma once

#include "documents/document.h"

namespace tolka::documents {

// Each line is a passage.
std::unique_ptr<Document> read_plain_text(std::string_view bytes, const ReadOptions& options);
// A page or a fragment. A page that starts with an XML declaration, or names XHTML's namespace, is XHTML.
std::unique_ptr<Document> read_html(std::string_view bytes, const ReadOptions& options);

// What is well-formed XML stays so.
std::unique_ptr<Document> read_xhtml(std::string_view bytes, const ReadOptions& options);
// In GitHub's dialect.
std::unique_ptr<Document> read_markdown(std::string_view bytes, const ReadOptions& options);
// Each sentence is a passage, whatever lines and cues it runs over.
std::unique_ptr<Document> read_srt(std::string_view bytes, const ReadOptions& options);
std::unique_ptr<Document> read_vtt(std::string_view bytes, const ReadOptions& options);
// A gettext catalogue or template. Its empty translations are filled, and marked fuzzy.
std::unique_ptr<Document> read_po(std::string_view bytes, const ReadOptions& options);
// A program's messages in JSON, as i18next, vue-i18n, FormatJS, Chrome or Flutter keeps them.
std::unique_ptr<Document> read_json_messages(std::string_view bytes, const ReadOptions& options);
// XLIFF 1.2 or 2.x. Its passages are the sources that have no translation yet.
std::unique_ptr<Document> read_xliff(std::string_view bytes, const ReadOptions& options);
// Office Open XML, in its transitional and strict forms.
std::unique_ptr<Document> read_docx(std::string_view bytes, const ReadOptions& options);
std::unique_ptr<Document> read_pptx(std::string_view bytes, const ReadOptions& options);
// OpenDocument text.
std::unique_ptr<Document> read_odt(std::string_view bytes, const ReadOptions& options);
// EPUB 2 or 3.
std::unique_ptr<Document> read_epub(std::string_view bytes, const ReadOptions& options);

}  // namespace tolka::documents
