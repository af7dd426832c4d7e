#include "documents/xml/editor.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::documents {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The name in <?xml ... encoding="NAME"?>.
std::string_view declared_encoding(std::string_view source) {
  if (starts_with(source, kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  source = trim(source);
  if (!starts_with(source, "<?xml")) return {};
  const std::string_view declaration = source.substr(0, source.find("?>"));
  const size_t open = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (open == std::string_view::npos) return {};
  return declaration.substr(open + 1, declaration.find(declaration[open], open + 1) - open - 1);
}

std::string encoding_of(std::string_view bytes, const ReadOptions& options) {
  if (!options.encoding.empty()) return options.encoding;
  // A declaration that reads as ASCII is not in UTF-16, whatever it says.
  const std::string declared = lower_case(declared_encoding(bytes));
  return starts_with(declared, "utf") ? "" : declared;
}

std::string_view attributes_end(const XmlNode& element) {
  return end_of(element.attributes.empty() ? element.written_name() : element.attributes.back().outer);
}

void append_escaped(std::string_view text, bool in_attribute, std::string_view line_end,
                    std::string& output) {
  for (size_t at = 0; at < text.size();) {
    const text::Character c = text::character_at(text, at);
    at += c.size;
    switch (c.code) {
      case '&': output += "&amp;"; break;
      case '<': output += "&lt;"; break;
      case '>': output += "&gt;"; break;
      case '\r': output += "&#13;"; break;
      case '\n': output += line_end; break;
      case '\t': output += in_attribute ? "&#9;" : "\t"; break;
      case '"': output += in_attribute ? "&quot;" : "\""; break;
      case '\'': output += in_attribute ? "&apos;" : "'"; break;
      default:
        if (is_xml_character(c.code)) text::append_utf8(c.code, output);
    }
  }
}

}  // namespace

XmlDocument::XmlDocument(std::string_view bytes, const ReadOptions& options)
    : source_(decoded(bytes, encoding_of(bytes, options))), max_bytes_(options.max_bytes) {
  const std::string_view declared = declared_encoding(source_);
  if (!declared.empty() && lower_case(declared) != "utf-8") {
    source_.replace(declared.data() - source_.data(), declared.size(), "UTF-8");
  }
}

XmlNode XmlDocument::parse() {
  // A node takes far more memory than its tag, so their number is limited along with the bytes.
  constexpr Index kBytesPerItem = 32;
  XmlNode root = parse_xml(source_, max_bytes_ / kBytesPerItem);
  root_attributes_end_ = attributes_end(root);
  for (const XmlAttribute& attribute : root.attributes) {
    if (!starts_with(attribute.name, "xmlns:")) continue;
    const std::string prefix = attribute.name.substr(6);
    // pugixml accepts a prefix that cannot start a name.
    if (text::is_letter(text::character_at(prefix, 0).code))
      prefixes_.emplace(usual_prefix(attribute.value), prefix);
  }
  return root;
}

Index XmlDocument::line_of(const XmlNode& node) {
  const size_t offset = node.outer.data() - source_.data();
  const auto [first, last] = std::minmax(offset, counted_bytes_);
  const Index lines = std::count(source_.begin() + first, source_.begin() + last, '\n');
  counted_lines_ += offset > counted_bytes_ ? lines : -lines;
  counted_bytes_ = offset;
  return counted_lines_;
}

void XmlDocument::replace(std::string_view span, Write write) {
  edits_.push_back({span, std::move(write)});
}

void XmlDocument::replace(std::string_view span, std::string markup) {
  replace(span, [markup = std::move(markup)](XmlWriter& writer) { writer.markup(markup); });
}

void XmlDocument::replace_content(const XmlNode& element, Write write) {
  if (!element.end_tag().empty()) {
    replace(element.inner, std::move(write));
    return;
  }
  replace(element.outer.substr(element.outer.size() - 2),
          [write = std::move(write), name = element.written_name()](XmlWriter& writer) {
            writer.markup(">");
            write(writer);
            writer.markup(fmt::format("</{}>", name));
          });
}

void XmlDocument::prepend_child(const XmlNode& element, const std::string& markup) {
  if (element.end_tag().empty()) {
    replace_content(element, [markup](XmlWriter& writer) { writer.markup(markup); });
  } else {
    replace(element.inner.substr(0, 0), markup);
  }
}

void XmlDocument::set_attribute(const XmlNode& element, std::string_view name, std::string_view value) {
  const XmlAttribute* attribute = element.find_attribute(name);
  if (attribute == nullptr) {
    replace(attributes_end(element), fmt::format(" {}=\"{}\"", spelling(name), escape_attribute(value)));
  } else if (attribute->value != value) {
    replace(attribute->value, escape_attribute(value));
  }
}

void XmlDocument::remove_attribute(const XmlNode& element, std::string_view name) {
  if (const XmlAttribute* attribute = element.find_attribute(name)) replace(attribute->outer, std::string());
}

void XmlDocument::translate_attribute(const XmlNode& element, std::string_view name, Index line) {
  std::string value = element.attribute(name);
  if (text::is_blank(value)) return;
  const std::string_view span = element.find_attribute(name)->value;
  replace(span, [span, passage = passages.size()](XmlWriter& writer) {
    if (!writer.is_changed(passage, passage + 1)) {
      writer.markup(span);
      return;
    }
    for (const Inline& run : writer.translation(passage)) writer.markup(escape_attribute(run.text));
  });
  passages.push_back({{{Inline::kText, std::move(value)}}, line});
}

std::string XmlDocument::spelling(std::string_view name) {
  const size_t colon = name.find(':');
  const std::string_view usual = name.substr(0, colon);
  if (colon == std::string_view::npos || usual == "xml") return std::string(name);
  auto found = prefixes_.find(usual);
  if (found == prefixes_.end()) {
    found = prefixes_.emplace(usual, fmt::format("tolka-{}", usual)).first;
    replace(root_attributes_end_, fmt::format(" xmlns:{}=\"{}\"", found->second, namespace_uri(usual)));
  }
  return found->second + std::string(name.substr(colon));
}

std::string XmlDocument::write(const std::vector<Inlines>& translations) const {
  XmlWriter writer(*this, translations);
  writer.copy(source_);
  return writer.take();
}

XmlWriter::XmlWriter(const XmlDocument& document, const std::vector<Inlines>& translations)
    : translations_(translations), changed_(1), max_bytes_(document.source_.size() + document.max_bytes_) {
  for (size_t i = 0; i < document.passages.size(); ++i) {
    changed_.push_back(changed_.back() + (translations[i] != document.passages[i].content ? 1 : 0));
  }
  for (const XmlDocument::Edit& edit : document.edits_) edits_.push_back(&edit);
  std::stable_sort(edits_.begin(), edits_.end(), [](const auto* a, const auto* b) {
    if (a->span.data() != b->span.data()) return a->span.data() < b->span.data();
    if (a->span.empty() != b->span.empty()) return a->span.empty();
    return a->span.size() > b->span.size();
  });
  const size_t feed = document.source_.find('\n');
  line_end_ = feed != std::string::npos && feed > 0 && document.source_[feed - 1] == '\r' ? "\r\n" : "\n";
}

void XmlWriter::copy(std::string_view span) {
  if (span.empty()) return;
  const auto first_from = [&](size_t index, std::string_view rest) -> size_t {
    return std::partition_point(edits_.begin() + index, edits_.end(),
                                [&](const auto* edit) { return edit->span.data() < rest.data(); }) -
           edits_.begin();
  };
  const size_t outer = first_nested_;
  const char* const end = end_of(span).data();
  for (size_t i = first_from(outer, span); i < edits_.size() && edits_[i]->span.data() < end;
       i = first_from(i + 1, span)) {
    const XmlDocument::Edit& edit = *edits_[i];
    if (end_of(edit.span).data() > end) continue;
    output_ += up_to(span, edit.span);
    first_nested_ = i + 1;
    edit.write(*this);
    span = up_to(end_of(edit.span), end_of(span));
  }
  first_nested_ = outer;
  output_ += span;
  // A run's properties are repeated for each piece of it, so a crafted file could grow quadratically.
  require(output_.size() <= max_bytes_, "the translated XML would be larger than {} bytes", max_bytes_);
}

void XmlWriter::text(std::string_view text) {
  append_escaped(text, false, line_end_, output_);
}

std::string escape_attribute(std::string_view value) {
  std::string escaped;
  append_escaped(value, true, "&#10;", escaped);
  return escaped;
}

}  // namespace tolka::documents
