// XML as a tree of views into its source, so that a file can be changed in place.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tolka::documents {

constexpr int kMaxXmlDepth = 256;

struct XmlAttribute {
  std::string name;
  std::string_view value;  // As written, between its quotes.
  std::string_view outer;  // With its name, and the white space before that.
};

struct XmlNode {
  // Has the usual prefix of its namespace, such as "w:p", whatever the file calls it. Other nodes than
  // elements are "#text", "#cdata", "#comment" (a processing instruction too) and "#entity", which is never
  // expanded.
  std::string name;
  std::string_view outer;
  std::string_view inner;
  std::vector<XmlAttribute> attributes;
  std::vector<XmlNode> children;

  explicit operator bool() const { return !name.empty(); }
  bool is(std::initializer_list<std::string_view> names) const;
  bool is_element() const { return !name.empty() && name[0] != '#'; }
  bool is_text() const { return name == "#text" || name == "#cdata"; }

  // Whether all its children are text.
  bool is_plain_text() const;

  std::string_view start_tag() const { return outer.substr(0, inner.data() - outer.data()); }
  // Empty for <a/>.
  std::string_view end_tag() const { return outer.substr(start_tag().size() + inner.size()); }
  // The element's name as the file has it.
  std::string_view written_name() const { return outer.substr(1, outer.find_first_of(" \t\r\n/>") - 1); }

  // The first of that name, or a node that is false.
  const XmlNode& child(std::string_view wanted) const;
  const XmlAttribute* find_attribute(std::string_view wanted) const;
  // Empty if there is none.
  std::string attribute(std::string_view wanted) const;
  // Of all descendants.
  std::string text() const;
};

// The root element. `source` is UTF-8, and must outlive it.
// `max_items` is of tags and attributes together.
XmlNode parse_xml(std::string_view source, size_t max_items);

// With character references replaced, and line feeds for line ends.
std::string unescape_xml(std::string_view written);

bool is_xml_character(char32_t code);

// The namespaces that XmlNode knows, and their usual prefixes. An unknown one has the prefix "?".
std::string_view usual_prefix(std::string_view uri);
std::string_view namespace_uri(std::string_view prefix);

// From the start of `first` to the start of `last`, which lies in the same text.
inline std::string_view up_to(std::string_view first, std::string_view last) {
  return {first.data(), static_cast<size_t>(last.data() - first.data())};
}

// The empty view at the end of `span`.
inline std::string_view end_of(std::string_view span) {
  return span.substr(span.size());
}

}  // namespace tolka::documents
