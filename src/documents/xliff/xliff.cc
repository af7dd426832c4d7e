#include "documents/readers.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/po/plural_forms.h"
#include "documents/xliff/inline_codes.h"

namespace tolka::documents {
namespace {

using xliff::is_segment;

// What an element inherits.
struct Context {
  bool translates = true;
  bool preserves_space = false;
  std::string_view language = {};  // Of the targets.

  Context within(const XmlNode& node) const {
    const std::string translate = node.attribute("translate");
    const std::string space = node.attribute("xml:space");
    return {translate.empty() ? translates : translate != "no",
            space.empty() ? preserves_space : space == "preserve", language};
  }
};

bool is_empty(const XmlNode& content) {
  return std::all_of(content.children.begin(), content.children.end(), [](const XmlNode& node) {
    if (node.is({"g", "mrk", "pc", "#comment"})) return is_empty(node);
    return node.is_text() && trim(node.text()).empty();
  });
}

void find_segments(const XmlNode& content, std::vector<const XmlNode*>& segments) {
  for (const XmlNode& node : content.children) {
    if (is_segment(node)) {
      segments.push_back(&node);
    } else {
      find_segments(node, segments);
    }
  }
}

// The line end and indentation before a child.
std::string_view indentation_of(const XmlNode& child, const XmlNode& parent) {
  if (&child == parent.children.data()) return {};
  const std::string_view before = (&child - 1)->outer;
  const size_t feed = before.rfind('\n');
  if (feed == std::string_view::npos || !trim(before).empty()) return {};
  return before.substr(feed > 0 && before[feed - 1] == '\r' ? feed - 1 : feed);
}

// The source that a unit of XLIFF 1.2 is translated from.
const XmlNode& source_of(const XmlNode& unit) {
  const XmlNode& segmented = unit.child("seg-source");
  return segmented.inner.empty() ? unit.child("source") : segmented;
}

// As in "One file" and "%d files", where the first will not do for 21.
bool lacks_number(const XmlNode& singular, const XmlNode& plural) {
  const auto placeholders = [](const XmlNode& source) {
    return std::count_if(source.inner.begin(), source.inner.end(),
                         [](char c) { return c == '%' || c == '{' || c == '<'; });
  };
  return placeholders(singular) < placeholders(plural);
}

class XliffReader {
 public:
  XliffReader(XmlDocument& document, const std::string& target) : document_(document), target_(target) {}

  void read(const XmlNode& root) {
    require(root.name == "xliff", "the file is not XLIFF: its main element is <{}>",
            printable(root.written_name()));
    is_version_2_ = starts_with(root.attribute("version"), "2");
    visit(root, {});
  }

 private:
  static constexpr std::string_view kReviewAttributes =
      R"( state="needs-review-translation" state-qualifier="mt-suggestion")";

  void visit(const XmlNode& node, Context context) {
    context = context.within(node);
    std::string language;
    if (node.name == (is_version_2_ ? "xliff" : "file")) context.language = language = settle_language(node);
    if (node.name == "trans-unit") {
      fill_unit(node, source_of(node), context);
    } else if (node.name == "segment") {
      fill_segment(node, context);
    } else if (node.name != "group" || !fill_plural_group(node, context)) {
      for (const XmlNode& child : node.children) {
        if (child.is({"bin-unit", "body", "file", "group", "segment", "trans-unit", "unit"}))
          visit(child, context);
      }
    }
  }

  std::string settle_language(const XmlNode& node) {
    const std::string_view name = is_version_2_ ? "trgLang" : "target-language";
    std::string stated = node.attribute(name);
    if (stated.empty() || stated == "und") {
      // Version 2 requires a language of a file with targets, and "und" is BCP 47 for an unknown one.
      if (!target_.empty() || is_version_2_)
        document_.set_attribute(node, name, target_.empty() ? "und" : target_);
      return target_;
    }
    const std::optional<po::LocaleName> theirs = po::parse_locale_name(stated);
    const std::optional<po::LocaleName> ours = po::parse_locale_name(target_);
    if (theirs && ours && theirs->conflicts_with(*ours)) {
      fail(
          "line {}: the file's {} is '{}', but the translation is into '{}'; correct or remove that "
          "attribute",
          document_.line_of(node), name, printable(stated), target_);
    }
    return stated;
  }

  XmlDocument::Write translation_of(const XmlNode& source, const Context& context) {
    Paragraph paragraph(xliff::atoms_of(source, context.within(source).preserves_space), document_,
                        document_.line_of(source));
    return [paragraph = std::move(paragraph)](XmlWriter& writer) { paragraph.write(writer); };
  }

  XmlDocument::Write new_target(const XmlNode& source, std::string_view indentation, const Context& context) {
    const std::string_view written = source.written_name();
    const std::string name = fmt::format("{}target", written.substr(0, written.find(':') + 1));
    std::string start = fmt::format("{}<{}", indentation, name);
    for (const XmlAttribute& attribute : source.attributes) {
      if (attribute.name == "xml:space" || starts_with(attribute.name, "xmlns")) start += attribute.outer;
    }
    start.append(is_version_2_ ? "" : kReviewAttributes).append(">");
    return [start, end = "</" + name + ">", content = translation_of(source, context)](XmlWriter& writer) {
      writer.markup(start);
      content(writer);
      writer.markup(end);
    };
  }

  void fill(const XmlNode& parent, const XmlNode& source, const Context& context) {
    if (const XmlNode& target = parent.child("target")) {
      document_.replace_content(target, translation_of(source, context));
      return;
    }
    const XmlNode& last = parent.child(parent.child("seg-source") ? "seg-source" : "source");
    document_.replace(end_of(last.outer), new_target(source, indentation_of(last, parent), context));
  }

  // Of a target that has a translation for some of its segments.
  bool fill_empty_segments(const XmlNode& source, const XmlNode& target, const Context& context) {
    std::vector<const XmlNode*> segments;
    find_segments(source, segments);
    std::map<std::string, const XmlNode*> sources;
    for (const XmlNode* segment : segments) sources[segment->attribute("mid")] = segment;
    segments.clear();
    find_segments(target, segments);
    bool filled = false;
    for (const XmlNode* segment : segments) {
      const auto found = sources.find(segment->attribute("mid"));
      if (found == sources.end() || !is_empty(*segment) || is_empty(*found->second)) continue;
      document_.replace_content(*segment, translation_of(*found->second, context));
      sources.erase(found);
      filled = true;
    }
    return filled;
  }

  void fill_unit(const XmlNode& unit, const XmlNode& source, const Context& context) {
    const XmlNode& target = unit.child("target");
    const std::string state = target.attribute("state");
    if (!context.translates || is_empty(unit.child("source")) || is_empty(source)) return;
    if (state == "final" || state == "signed-off") return;
    if (is_empty(target) || state == "new" || state == "needs-translation") {
      fill(unit, source, context);
    } else if (!fill_empty_segments(source, target, context)) {
      return;
    }
    if (unit.attribute("approved") == "yes") document_.set_attribute(unit, "approved", "no");
    if (!target) return;
    document_.set_attribute(target, "state", "needs-review-translation");
    document_.set_attribute(target, "state-qualifier", "mt-suggestion");
    if (target.find_attribute("xml:lang") != nullptr && !context.language.empty()) {
      document_.set_attribute(target, "xml:lang", context.language);
    }
  }

  void fill_segment(const XmlNode& segment, const Context& context) {
    const XmlNode& source = segment.child("source");
    const XmlNode& target = segment.child("target");
    const std::string state = segment.attribute("state");
    if (!context.translates || is_empty(source) || (target && state == "final")) return;
    // Some tools start a target as a copy of its source.
    if (!is_empty(target) && (state != "initial" || target.inner != source.inner)) return;
    fill(segment, source, context);
    document_.set_attribute(segment, "state", "translated");
    document_.set_attribute(segment, "subState", "tolka:needs-review");
  }

  // gettext's forms are the units "ID[0]", "ID[1]" and so on. The first has the singular as its source, and
  // the others the plural. A template has two, whatever the language needs.
  bool fill_plural_group(const XmlNode& group, const Context& context) {
    if (group.attribute("restype") != "x-gettext-plurals") return false;
    std::vector<const XmlNode*> units;
    for (const XmlNode& child : group.children) {
      if (child.name == "group") return false;
      if (child.name == "trans-unit") units.push_back(&child);
    }
    const std::optional<po::LocaleName> locale = po::parse_locale_name(context.language);
    const auto forms = po::parse_plural_forms(locale ? po::usual_plural_forms(*locale) : "");
    if (units.size() < 2 || !forms) return false;

    const XmlNode& last = *units.back();
    const XmlNode& singular = source_of(*units.front());
    const XmlNode& plural = source_of(last);
    const auto source_for = [&](po::FormUse use) -> const XmlNode& {
      const bool takes_singular =
          use == po::FormUse::kOnlyOne || (use == po::FormUse::kSingular && !lacks_number(singular, plural));
      return takes_singular ? singular : plural;
    };
    for (size_t i = 0; i < units.size(); ++i) {
      const XmlNode& source = i < forms->size() ? source_for((*forms)[i]) : source_of(*units[i]);
      fill_unit(*units[i], source, context.within(*units[i]));
    }
    if (!context.within(last).translates || is_empty(plural)) return true;
    for (size_t i = units.size(); i < forms->size(); ++i) {
      add_form(group, last, i, source_for((*forms)[i]), context.within(last));
    }
    return true;
  }

  void add_form(const XmlNode& group, const XmlNode& last, size_t form, const XmlNode& source,
                const Context& context) {
    const std::string id = last.attribute("id");
    const XmlNode& plural = last.child("source");
    std::string start = fmt::format("{}<{} id=\"{}[{}]\"", indentation_of(last, group), last.written_name(),
                                    escape_attribute(id.substr(0, id.rfind('['))), form);
    for (const XmlAttribute& attribute : last.attributes) {
      if (attribute.name != "id" && attribute.name != "approved") start += attribute.outer;
    }
    const std::string_view indentation = plural ? indentation_of(plural, last) : "";
    start += fmt::format(">{}{}", indentation, plural.outer);
    std::string end =
        fmt::format("{}{}", indentation.empty() ? "" : indentation_of(last, group), last.end_tag());
    document_.replace(end_of(last.outer),
                      [start = std::move(start), end = std::move(end),
                       target = new_target(source, indentation, context)](XmlWriter& writer) {
                        writer.markup(start);
                        target(writer);
                        writer.markup(end);
                      });
  }

  XmlDocument& document_;
  const std::string& target_;
  bool is_version_2_ = false;
};

}  // namespace

std::unique_ptr<Document> read_xliff(std::string_view bytes, const ReadOptions& options) {
  auto document = std::make_unique<XmlDocument>(bytes, options);
  XliffReader(*document, options.target).read(document->parse());
  return document;
}

}  // namespace tolka::documents
