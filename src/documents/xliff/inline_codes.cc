#include "documents/xliff/inline_codes.h"

#include <algorithm>

namespace tolka::documents::xliff {
namespace {

bool is_protected(const XmlNode& node) {
  return node.attribute("translate") == "no" || node.attribute("mtype") == "protected";
}

// What a start code and its end code have in common.
std::string range_of(const XmlNode& code) {
  std::string kind = code.is({"sm", "em"}) ? "marker " : "code ";
  for (const char* name : {"startRef", "rid", "id"}) {
    if (code.find_attribute(name) != nullptr) return kind + code.attribute(name);
  }
  return kind;
}

Atom object(const XmlNode& code) {
  Atom atom{Atom::kObject, code.outer, {}, code.text()};
  for (const char* name : {"equiv-text", "equiv", "disp"}) {
    if (atom.text.empty()) atom.text = code.attribute(name);
  }
  const std::string reorder = code.attribute("canReorder");
  if (reorder == "no" || reorder == "firstNo") atom.range = "order";
  return atom;
}

class AtomList {
 public:
  explicit AtomList(bool preserves_space) : preserves_space_(preserves_space) {}

  std::vector<Atom> take() { return std::move(atoms_); }

  void add_children(const XmlNode& parent) {
    OpenCodes open;
    for (const XmlNode& node : parent.children) {
      if (node.name == "#text" && !preserves_space_) {
        add_wrapped_text(node.outer);
      } else if (node.is_text()) {
        atoms_.push_back({Atom::kText, node.outer, {}, node.text()});
      } else if (node.is({"g", "mrk", "pc"}) && !node.inner.empty() && !is_protected(node)) {
        atoms_.push_back({is_segment(node) ? Atom::kFixed : Atom::kOpen, node.start_tag()});
        add_children(node);
        atoms_.push_back({is_segment(node) ? Atom::kFixed : Atom::kClose, node.end_tag()});
      } else if (node.is({"bpt", "bx", "sc", "sm", "ec", "em", "ept", "ex"})) {
        add_paired_code(node, open);
      } else if (is_segment(node) || node.attribute("ctype") == "lb" ||
                 node.attribute("subType") == "xlf:lb") {
        atoms_.push_back({Atom::kFixed, node.outer});
      } else if (node.is({"#comment", "it"}) || (node.is({"g", "mrk", "pc"}) && node.inner.empty())) {
        atoms_.push_back({Atom::kAnchor, node.outer, {}, "", node.name == "it" ? "isolated" : ""});
      } else {
        atoms_.push_back(object(node));
      }
    }
  }

 private:
  struct OpenCodes {
    std::vector<std::pair<size_t, const XmlNode*>> stack;  // With their atoms' indexes.
    std::map<std::string, size_t> depths;                  // By range.
  };

  // Codes that nest well become a pair. Those that overlap, or end elsewhere, stay anchors.
  void add_paired_code(const XmlNode& code, OpenCodes& open) {
    const std::string range = range_of(code);
    atoms_.push_back({Atom::kAnchor, code.outer, {}, "", range});
    if (code.is({"bpt", "bx", "sc", "sm"})) {
      open.depths[range] = open.stack.size();
      open.stack.emplace_back(atoms_.size() - 1, &code);
      return;
    }
    const auto found = open.depths.find(range);
    if (found == open.depths.end()) return;
    const size_t depth = found->second;
    const auto [first, start] = open.stack[depth];
    for (; open.stack.size() > depth; open.stack.pop_back())
      open.depths.erase(atoms_[open.stack.back().first].range);
    if (is_protected(*start)) {
      std::string shown;
      for (size_t i = first; i < atoms_.size(); ++i) {
        if (atoms_[i].kind == Atom::kText) shown += atoms_[i].text;
      }
      atoms_.resize(first);
      atoms_.push_back({Atom::kObject, up_to(start->outer, end_of(code.outer)), {}, std::move(shown)});
    } else {
      atoms_[first].kind = Atom::kOpen;
      atoms_.back().kind = Atom::kClose;
    }
  }

  void add_wrapped_text(std::string_view written) {
    constexpr std::string_view kSpace = " \t\r\n";
    size_t done = 0;
    const auto add_text_up_to = [&](size_t end) {
      const std::string_view span = written.substr(done, end - done);
      if (!span.empty()) atoms_.push_back({Atom::kText, span, {}, unescape_xml(span)});
    };
    for (size_t start = written.find_first_of(kSpace); start != std::string_view::npos;) {
      const size_t end = std::min(written.find_first_not_of(kSpace, start), written.size());
      const std::string_view space = written.substr(start, end - start);
      if (std::count(space.begin(), space.end(), '\n') == 1 && space.back() != '\n') {
        add_text_up_to(start);
        atoms_.push_back({Atom::kWrap, space});
        done = end;
      }
      start = written.find_first_of(kSpace, end);
    }
    add_text_up_to(written.size());
  }

  bool preserves_space_;
  std::vector<Atom> atoms_;
};

}  // namespace

std::vector<Atom> atoms_of(const XmlNode& source, bool preserves_space) {
  AtomList list(preserves_space);
  list.add_children(source);
  return list.take();
}

bool is_segment(const XmlNode& node) {
  return node.name == "mrk" && node.attribute("mtype") == "seg";
}

}  // namespace tolka::documents::xliff
