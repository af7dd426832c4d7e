#include "documents/office/word_paragraphs.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::documents::office {
namespace {

constexpr std::string_view kNoBreakHyphen = "\u2011";
constexpr std::string_view kSoftHyphen = "\u00AD";

bool has_text_result(std::string_view instruction) {
  instruction = trim(instruction);
  const std::string name = lower_case(instruction.substr(0, instruction.find_first_of(" \\\"")));
  return name == "hyperlink" || name == "toc" || name == "formtext" || name == "includetext";
}

bool is_on(const XmlNode& property) {
  const std::string value = property.attribute("w:val");
  return property && value != "0" && value != "false" && value != "off";
}

void append_shown(const XmlNode& node, std::string& text) {
  if (node.is({"w:t", "m:t"})) {
    text += node.text();
    return;
  }
  for (const XmlNode& child : node.children) append_shown(child, text);
}

// Empty unless it starts or ends a range, or refers to a comment.
std::string range_of(const XmlNode& node) {
  for (const char* kind :
       {"w:bookmark", "w:comment", "w:customXml", "w:moveFromRange", "w:moveToRange", "w:perm"}) {
    if (starts_with(node.name, kind)) return kind + node.attribute("w:id");
  }
  return {};
}

// A text box is a story of its own.
void find_ranges(const XmlNode& parent, std::vector<std::string>& ranges) {
  for (const XmlNode& node : parent.children) {
    if (std::string range = range_of(node); !range.empty()) ranges.push_back(std::move(range));
    if (node.name != "w:txbxContent") find_ranges(node, ranges);
  }
}

Atom object(const XmlNode& node, const Run& run = {}) {
  Atom atom{Atom::kObject, node.outer, run};
  append_shown(node, atom.text);
  find_ranges(node, atom.inner_ranges);
  return atom;
}

Atom anchor(const XmlNode& node, const Run& run = {}) {
  Atom atom{Atom::kAnchor, node.outer, run, "", range_of(node)};
  find_ranges(node, atom.inner_ranges);
  // Deletions keep their order, since one field may be spread over several.
  if (node.is({"w:del", "w:moveFrom"})) atom.range = "deleted";
  return atom;
}

Atom run_content(const XmlNode& node, const Run& run) {
  if (node.name == "w:t") {
    if (!node.is_plain_text()) return object(node, run);
    std::string text = node.text();
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    const Atom::Kind kind = text.empty() ? Atom::kDisposable : Atom::kText;
    return {kind, node.outer, run, std::move(text)};
  }
  if (node.name == "w:noBreakHyphen") return {Atom::kText, node.outer, run, std::string(kNoBreakHyphen)};
  if (node.name == "w:softHyphen") return {Atom::kText, node.outer, run, std::string(kSoftHyphen)};
  if (node.name == "w:lastRenderedPageBreak") return {Atom::kDisposable, node.outer, run};
  if (node.is({"w:br", "w:cr", "w:ptab", "w:tab"})) return {Atom::kFixed, node.outer, run};
  // Word writes emoji as alternate content, with a w:t to fall back on.
  if (node.is({"w:object", "w:pgNum", "w:ruby", "w:sym"}) || node.child("mc:Fallback").child("w:t")) {
    return object(node, run);
  }
  return anchor(node, run);
}

void write_text(XmlWriter& writer, std::string_view text, const std::string& prefix) {
  constexpr std::pair<std::string_view, std::string_view> kElements[] = {
      {"\t", "tab/>"}, {"\n", "br/>"}, {kNoBreakHyphen, "noBreakHyphen/>"}, {kSoftHyphen, "softHyphen/>"}};
  size_t done = 0;
  const auto write_up_to = [&](size_t end) {
    if (end == done) return;
    writer.markup("<" + prefix + "t xml:space=\"preserve\">");
    writer.text(text.substr(done, end - done));
    writer.markup("</" + prefix + "t>");
  };
  for (size_t at = 0; at < text.size(); ++at) {
    for (const auto& [character, element] : kElements) {
      if (!starts_with(text.substr(at), character)) continue;
      write_up_to(at);
      writer.markup("<" + prefix + std::string(element));
      done = at + character.size();
    }
  }
  write_up_to(text.size());
}

}  // namespace

bool is_computed_control(const XmlNode& control) {
  const std::vector<XmlNode>& properties = control.child("w:sdtPr").children;
  return std::any_of(properties.begin(), properties.end(), [](const XmlNode& property) {
    return property.is({"w:bibliography", "w:citation", "w:comboBox", "w:date", "w:dropDownList",
                        "w:equation", "w14:checkbox"});
  });
}

void WordStory::translate(const XmlNode& paragraph, Index number) {
  add_children(paragraph);
  translate_content(document_, paragraph, std::move(atoms_), number,
                    [prefix = document_.spelling("w:")](XmlWriter& writer, std::string_view text, bool) {
                      write_text(writer, text, prefix);
                    });
  atoms_.clear();
}

void WordStory::add(Atom atom) {
  if (is_frozen() && atom.kind != Atom::kOpen && atom.kind != Atom::kClose) atom.kind = Atom::kFixed;
  atoms_.push_back(std::move(atom));
}

void WordStory::add_children(const XmlNode& parent) {
  for (const XmlNode& node : parent.children) {
    if (node.name == "w:r") {
      add_run(node, parent);
    } else if (node.is({"w:bdo", "w:customXml", "w:dir", "w:hyperlink", "w:ins", "w:moveTo", "w:smartTag"}) ||
               (node.name == "w:fldSimple" && has_text_result(node.attribute("w:instr")))) {
      add_pair(node, node);
    } else if (node.name == "w:sdt" && node.child("w:sdtContent") && !is_computed_control(node)) {
      add_pair(node, node.child("w:sdtContent"));
    } else if (node.is({"m:oMath", "m:oMathPara", "mc:AlternateContent", "w:fldSimple", "w:sdt"})) {
      add(object(node));
    } else if (node.name == "w:proofErr") {
      add({Atom::kDisposable, node.outer});
    } else if (node.is({"w:customXmlPr", "w:fldData", "w:smartTagPr"}) && !atoms_.empty() &&
               atoms_.back().kind == Atom::kOpen) {
      atoms_.back().span = up_to(atoms_.back().span, end_of(node.outer));
    } else if (node.is_text()) {
      if (!trim(node.outer).empty()) add({Atom::kFixed, node.outer});
    } else {
      add(node.name == "w:pPr" ? Atom{Atom::kFixed, node.outer} : anchor(node));
    }
  }
}

void WordStory::add_pair(const XmlNode& element, const XmlNode& content) {
  if (content.inner.empty()) {
    add({Atom::kAnchor, element.outer});
    return;
  }
  add({Atom::kOpen, up_to(element.outer, content.inner)});
  add_children(content);
  add({Atom::kClose, up_to(end_of(content.inner), end_of(element.outer))});
}

void WordStory::add_run(const XmlNode& element, const XmlNode& parent) {
  const XmlNode& properties = element.child("w:rPr");
  const Run run{properties ? up_to(element.outer, end_of(properties.outer)) : element.start_tag(),
                element.end_tag(), styles_.number(properties)};
  const bool hidden = is_on(properties.child("w:vanish"));
  const size_t first = atoms_.size();
  for (const XmlNode& node : element.children) {
    if (node.outer.data() < end_of(run.start).data() || node.is_text()) continue;
    if (node.name == "w:fldChar") {
      add_field_mark(node, run, parent);
    } else if (node.name == "w:instrText") {
      if (!fields_.empty()) fields_.back().instruction += node.text();
      add({Atom::kFixed, node.outer, run});
    } else {
      add(hidden ? anchor(node, run) : run_content(node, run));
    }
  }
  if (atoms_.size() == first) add({Atom::kDisposable, element.outer});
}

// A field's atoms are fixed, until it proves to end in the element in which it began.
void WordStory::add_field_mark(const XmlNode& mark, const Run& run, const XmlNode& parent) {
  const std::string type = mark.attribute("w:fldCharType");
  const size_t index = atoms_.size();
  add({Atom::kFixed, mark.outer, run});
  if (type == "begin") fields_.push_back({&parent, index, is_frozen()});
  if (fields_.empty()) return;
  Field& field = fields_.back();
  if (type == "separate" && !field.is_separated) {
    field.is_separated = true;
    field.separator = index;
    field.is_frozen = field.is_nested_in_frozen || !has_text_result(field.instruction);
    if (field.parent != &parent) field.parent = nullptr;
  }
  if (type == "end") end_field(parent);
}

void WordStory::end_field(const XmlNode& parent) {
  const Field field = std::move(fields_.back());
  fields_.pop_back();
  if (field.parent != &parent || field.is_nested_in_frozen) return;
  Atom& start = atoms_[field.start];
  if (!field.is_frozen) {
    start.kind = Atom::kOpen;
    start.count = field.separator + 1 - field.start;
    atoms_.back().kind = Atom::kClose;
    return;
  }
  start.count = atoms_.size() - field.start;
  if (field.is_separated) {
    for (size_t i = field.separator + 1; i < atoms_.size(); ++i) start.text += atoms_[i].text;
  }
  // Index entries and their like have no result.
  start.kind = field.is_separated ? Atom::kObject : Atom::kAnchor;
}

}  // namespace tolka::documents::office
