#include "documents/xml/tree.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "core/ascii.h"
#include "core/error.h"
#include "text/unicode.h"

namespace tolka::documents {
namespace {

// Formats whose files have one vocabulary get no prefix.
constexpr std::pair<std::string_view, std::string_view> kNamespaces[] = {
    {"", ""},
    {"", "urn:oasis:names:tc:xliff:document:1.1"},
    {"", "urn:oasis:names:tc:xliff:document:1.2"},
    {"", "urn:oasis:names:tc:xliff:document:2.0"},
    {"", "urn:oasis:names:tc:xliff:document:2.1"},
    {"", "urn:oasis:names:tc:xliff:document:2.2"},
    {"", "urn:oasis:names:tc:opendocument:xmlns:container"},
    {"", "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"},
    {"", "http://www.idpf.org/2007/opf"},
    {"", "http://www.daisy.org/z3986/2005/ncx/"},
    {"", "http://www.w3.org/2001/04/xmlenc#"},
    {"", "http://schemas.openxmlformats.org/package/2006/relationships"},
    {"dc", "http://purl.org/dc/elements/1.1/"},
    {"a", "http://schemas.openxmlformats.org/drawingml/2006/main"},
    {"a", "http://purl.oclc.org/ooxml/drawingml/main"},
    {"c", "http://schemas.openxmlformats.org/drawingml/2006/chart"},
    {"c", "http://purl.oclc.org/ooxml/drawingml/chart"},
    {"m", "http://schemas.openxmlformats.org/officeDocument/2006/math"},
    {"m", "http://purl.oclc.org/ooxml/officeDocument/math"},
    {"mc", "http://schemas.openxmlformats.org/markup-compatibility/2006"},
    {"p", "http://schemas.openxmlformats.org/presentationml/2006/main"},
    {"p", "http://purl.oclc.org/ooxml/presentationml/main"},
    {"r", "http://schemas.openxmlformats.org/officeDocument/2006/relationships"},
    {"r", "http://purl.oclc.org/ooxml/officeDocument/relationships"},
    {"v", "urn:schemas-microsoft-com:vml"},
    {"w", "http://schemas.openxmlformats.org/wordprocessingml/2006/main"},
    {"w", "http://purl.oclc.org/ooxml/wordprocessingml/main"},
    {"w14", "http://schemas.microsoft.com/office/word/2010/wordml"},
    {"w15", "http://schemas.microsoft.com/office/word/2012/wordml"},
    {"wp", "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"},
    {"wp", "http://purl.oclc.org/ooxml/drawingml/wordprocessingDrawing"},
    {"field", "urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0"},
    {"fo", "urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"},
    {"office", "urn:oasis:names:tc:opendocument:xmlns:office:1.0"},
    {"officeooo", "http://openoffice.org/2009/office"},
    {"style", "urn:oasis:names:tc:opendocument:xmlns:style:1.0"},
    {"svg", "urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"},
    {"text", "urn:oasis:names:tc:opendocument:xmlns:text:1.0"},
};

struct Reference {
  size_t size = 0;    // 0 for a stray ampersand.
  char32_t code = 0;  // 0 for anything but a character that XML allows.
};

// `text` starts with an ampersand.
Reference reference_at(std::string_view text) {
  const size_t end = text.find_first_of("&;<> \t\r\n", 1);
  if (end == std::string_view::npos || text[end] != ';' || end == 1) return {};
  const std::string_view name = text.substr(1, end - 1);
  constexpr std::pair<std::string_view, char32_t> kPredefined[] = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  for (const auto& [known, code] : kPredefined) {
    if (name == known) return {end + 1, code};
  }
  if (name[0] != '#') return {end + 1};
  const bool hex = starts_with(name, "#x");
  uint32_t code = 0;
  const char* stop = std::from_chars(name.data() + (hex ? 2 : 1), &text[end], code, hex ? 16 : 10).ptr;
  return {end + 1, stop == &text[end] && is_xml_character(code) ? code : 0};
}

size_t line_at(std::string_view source, size_t offset) {
  const std::string_view before = source.substr(0, offset);
  return 1 + std::count(before.begin(), before.end(), '\n');
}

// pugixml keeps no positions but the starts of names, so this walks the source in step with its tree.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view source, size_t start) : source_(source), at_(start) {}

  XmlNode element(pugi::xml_node parsed, int depth) {
    if (depth > kMaxXmlDepth) {
      fail("line {}: elements are nested more than {} deep", line_at(source_, at_), kMaxXmlDepth);
    }
    const size_t start = at_;
    at_ += 1 + std::string_view(parsed.name()).size();
    const std::vector<std::string_view> declared = declare_namespaces(parsed);
    XmlNode node;
    node.name = usual_name(parsed.name(), true);
    for (const pugi::xml_attribute& attribute : parsed.attributes()) {
      const size_t first = at_;
      const size_t value = source_.find_first_of("\"'", at_) + 1;
      at_ = source_.find(source_[value - 1], value) + 1;
      node.attributes.push_back(
          {usual_name(attribute.name(), false), source_.substr(value, at_ - 1 - value), since(first)});
    }
    pass(">");
    const bool empty = source_[at_ - 2] == '/';
    const size_t content = at_;
    node.children.reserve(std::distance(parsed.begin(), parsed.end()));
    for (const pugi::xml_node& child : parsed) add_child(child, node, depth);
    node.inner = since(content);
    if (!empty) pass(">");
    node.outer = since(start);
    for (const std::string_view prefix : declared) scopes_[prefix].pop_back();
    return node;
  }

 private:
  std::string_view since(size_t start) const { return source_.substr(start, at_ - start); }
  void pass(std::string_view end) { at_ = source_.find(end, at_) + end.size(); }

  void add_child(pugi::xml_node child, XmlNode& parent, int depth) {
    const auto add_delimited = [&](const char* name, std::string_view opening, std::string_view closing) {
      const size_t start = at_;
      at_ += opening.size();
      pass(closing);
      const std::string_view outer = since(start);
      parent.children.push_back({name,
                                 outer,
                                 outer.substr(opening.size(), outer.size() - opening.size() - closing.size()),
                                 {},
                                 {}});
    };
    switch (child.type()) {
      case pugi::node_element: parent.children.push_back(element(child, depth + 1)); break;
      case pugi::node_pcdata: add_text(parent); break;
      case pugi::node_cdata: add_delimited("#cdata", "<![CDATA[", "]]>"); break;
      case pugi::node_comment: add_delimited("#comment", "<!--", "-->"); break;
      default: add_delimited("#comment", "<?", "?>");
    }
  }

  void add_text(XmlNode& parent) {
    const auto add = [&](const char* name, std::string_view span) {
      if (!span.empty()) parent.children.push_back({name, span, span, {}, {}});
    };
    const std::string_view text = source_.substr(at_, source_.find('<', at_) - at_);
    at_ += text.size();
    size_t done = 0;
    for (size_t at = text.find('&'); at != std::string_view::npos; at = text.find('&', at + 1)) {
      const Reference reference = reference_at(text.substr(at));
      if (reference.size == 0 || reference.code != 0) continue;
      add("#text", text.substr(done, at - done));
      add("#entity", text.substr(at, reference.size));
      done = at + reference.size;
    }
    add("#text", text.substr(done));
  }

  std::vector<std::string_view> declare_namespaces(pugi::xml_node parsed) {
    std::vector<std::string_view> declared;
    for (const pugi::xml_attribute& attribute : parsed.attributes()) {
      const std::string_view name = attribute.name();
      if (name != "xmlns" && !starts_with(name, "xmlns:")) continue;
      declared.push_back(name.substr(std::min<size_t>(name.size(), 6)));
      scopes_[declared.back()].push_back(usual_prefix(attribute.value()));
    }
    return declared;
  }

  std::string usual_name(std::string_view name, bool of_element) const {
    const size_t colon = name.find(':');
    const bool bare = colon == std::string_view::npos;
    const auto scope = scopes_.find(name.substr(0, bare ? 0 : colon));
    if ((bare && !of_element) || scope == scopes_.end() || scope->second.empty()) return std::string(name);
    std::string usual(scope->second.back());
    if (!usual.empty()) usual += ':';
    return usual.append(bare ? name : name.substr(colon + 1));
  }

  std::string_view source_;
  size_t at_;
  std::map<std::string_view, std::vector<std::string_view>> scopes_;  // The file's prefixes, and the usual.
};

void append_descendants(const XmlNode& node, std::string& text) {
  if (node.name == "#cdata") {
    std::string lines(node.inner);
    text::replace_all(lines, "\r\n", "\n");
    text += lines;
  } else if (node.name == "#text" || node.name == "#entity") {
    text += unescape_xml(node.inner);
  }
  for (const XmlNode& child : node.children) append_descendants(child, text);
}

}  // namespace

bool XmlNode::is(std::initializer_list<std::string_view> names) const {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool XmlNode::is_plain_text() const {
  return std::all_of(children.begin(), children.end(), [](const XmlNode& node) { return node.is_text(); });
}

const XmlNode& XmlNode::child(std::string_view wanted) const {
  static const XmlNode none;
  const auto found = std::find_if(children.begin(), children.end(),
                                  [&](const XmlNode& node) { return node.name == wanted; });
  return found == children.end() ? none : *found;
}

const XmlAttribute* XmlNode::find_attribute(std::string_view wanted) const {
  for (const XmlAttribute& candidate : attributes) {
    if (candidate.name == wanted) return &candidate;
  }
  return nullptr;
}

std::string XmlNode::attribute(std::string_view wanted) const {
  const XmlAttribute* found = find_attribute(wanted);
  if (found == nullptr) return {};
  std::string written(found->value);
  text::replace_all(written, "\r\n", " ");
  std::replace_if(
      written.begin(), written.end(), [](char c) { return c == '\r' || c == '\n' || c == '\t'; }, ' ');
  return unescape_xml(written);
}

std::string XmlNode::text() const {
  std::string all;
  append_descendants(*this, all);
  return all;
}

XmlNode parse_xml(std::string_view source, size_t max_items) {
  const size_t items =
      std::count_if(source.begin(), source.end(), [](char c) { return c == '<' || c == '='; });
  require(items <= max_items, "the XML has more than {} tags and attributes", max_items);
  constexpr unsigned kEveryNode = pugi::parse_cdata | pugi::parse_comments | pugi::parse_declaration |
                                  pugi::parse_pi | pugi::parse_ws_pcdata;
  pugi::xml_document parsed;
  const pugi::xml_parse_result result =
      parsed.load_buffer(source.data(), source.size(), kEveryNode, pugi::encoding_utf8);
  if (!result) {
    fail("line {}: the XML is not well-formed: {}", line_at(source, result.offset),
         lower_case(result.description()));
  }
  const pugi::xml_node root = parsed.document_element();
  for (pugi::xml_node next = root.next_sibling(); !next.empty(); next = next.next_sibling()) {
    if (next.type() != pugi::node_element) continue;
    fail("line {}: the XML has a second root element", line_at(source, next.offset_debug()));
  }
  return TreeBuilder(source, root.offset_debug() - 1).element(root, 1);
}

std::string unescape_xml(std::string_view written) {
  std::string text;
  for (size_t at = 0; at < written.size();) {
    const Reference reference = written[at] == '&' ? reference_at(written.substr(at)) : Reference{};
    if (reference.code != 0) {
      text::append_utf8(reference.code, text);
      at += reference.size;
    } else if (written[at] == '\r') {
      text += '\n';
      at += written.compare(at, 2, "\r\n") == 0 ? 2 : 1;
    } else {
      text += written[at++];
    }
  }
  return text;
}

bool is_xml_character(char32_t code) {
  if (code < ' ') return code == '\t' || code == '\n' || code == '\r';
  return code < 0xD800 || (code >= 0xE000 && code <= 0xFFFD) || (code >= 0x10000 && code <= 0x10FFFF);
}

std::string_view usual_prefix(std::string_view uri) {
  for (const auto& [prefix, known] : kNamespaces) {
    if (known == uri) return prefix;
  }
  return "?";
}

std::string_view namespace_uri(std::string_view prefix) {
  for (const auto& [known, uri] : kNamespaces) {
    if (known == prefix) return uri;
  }
  return {};
}

}  // namespace tolka::documents
