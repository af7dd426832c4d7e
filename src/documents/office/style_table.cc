#include "documents/office/style_table.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::documents::office {
namespace {

// What editors note about languages, spelling and editing sessions.
bool is_invisible(const XmlAttribute& attribute) {
  constexpr std::string_view kNames[] = {"altLang",  "dirty", "err",    "lang",          "noProof",
                                         "smtClean", "smtId", "w:hint", "officeooo:rsid"};
  constexpr std::string_view kPrefixes[] = {"fo:country",    "fo:language",    "fo:script",
                                            "style:country", "style:language", "style:rfc-language-tag",
                                            "xmlns"};
  return std::count(std::begin(kNames), std::end(kNames), attribute.name) > 0 ||
         std::any_of(std::begin(kPrefixes), std::end(kPrefixes),
                     [&](std::string_view prefix) { return starts_with(attribute.name, prefix); });
}

bool is_invisible(const XmlNode& property) {
  if (property.name != "w:spacing") return !property.is_element() || property.is({"w:lang", "w:noProof"});
  // A file made from a PDF moves single letters by less than a point, which would cut words into pieces.
  constexpr Index kTwipsInPoint = 20;
  const std::optional<Index> twips = parse_count(trim(property.attribute("w:val"), "-"));
  return twips && *twips < kTwipsInPoint;
}

std::string description(const XmlNode& properties) {
  std::vector<std::string> items;
  for (const XmlAttribute& attribute : properties.attributes) {
    if (!is_invisible(attribute)) items.push_back(attribute.name + "=" + std::string(attribute.value));
  }
  for (const XmlNode& child : properties.children) {
    if (is_invisible(child)) continue;
    const std::string within = description(child);
    if (!within.empty() || child.name != "w:rFonts") items.push_back(child.name + "<" + within + ">");
  }
  std::sort(items.begin(), items.end());
  std::string all;
  for (const std::string& item : items) all.append(item).append("<>");
  return all;
}

}  // namespace

size_t StyleTable::number(const XmlNode& properties, std::string parent_style) {
  if (!parent_style.empty()) parent_style += "<>";
  return numbers_.try_emplace(parent_style + description(properties), numbers_.size()).first->second;
}

}  // namespace tolka::documents::office
