#include "documents/xml/paragraph.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "text/unicode.h"

namespace tolka::documents {
namespace {

constexpr size_t kNone = -1;

// An object's text is only for reports, and objects may nest.
std::string shortened(const std::string& text) {
  constexpr size_t kMaxBytes = 200;
  return text.size() <= kMaxBytes ? text : text.substr(0, text::character_start(text, kMaxBytes));
}

// Finds the style that has the most text, and the longest atom in it.
class StyleTally {
 public:
  void add(size_t index, const Atom& atom) {
    Style& style = styles_[atom.run.style];
    style.total += atom.text.size();
    if (atom.text.size() > style.longest) {
      style.longest = atom.text.size();
      style.atom = index;
    }
    if (style.total > most_) {
      most_ = style.total;
      dominant_ = style.atom;
    }
  }

  size_t dominant() const { return dominant_; }

 private:
  struct Style {
    size_t total = 0, longest = 0, atom = kNone;
  };

  std::map<size_t, Style> styles_;
  size_t most_ = 0;
  size_t dominant_ = kNone;
};

}  // namespace

// Opens and closes runs as their content needs, and joins neighbouring text of one run.
class Paragraph::RunWriter {
 public:
  RunWriter(const Paragraph& paragraph, XmlWriter& writer) : paragraph_(paragraph), writer_(writer) {}

  void text(const Run& run, std::string_view text) {
    if (text.empty()) return;
    enter(run);
    pending_ += text;
  }

  void copy(size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      flush();
      enter(paragraph_.atoms_[i].run);
      writer_.copy(paragraph_.atoms_[i].span);
    }
  }

  void mark(size_t index) {
    const Atom& atom = paragraph_.atoms_[index];
    copy(index, index + atom.count);
    if (atom.kind == Atom::kObject) after_word_ = true;
  }

  void end_passage() {
    flush();
    after_word_ = false;
  }

  void enter(const Run& run) {
    if (run.start.data() == run_.start.data()) return;
    flush();
    writer_.copy(run_.end);
    run_ = run;
    writer_.copy(run_.start);
  }

 private:
  void flush() {
    if (pending_.empty()) return;
    if (paragraph_.write_text_) {
      paragraph_.write_text_(writer_, pending_, after_word_);
    } else {
      writer_.text(pending_);
    }
    after_word_ = static_cast<unsigned char>(pending_.back()) > ' ';
    pending_.clear();
  }

  const Paragraph& paragraph_;
  XmlWriter& writer_;
  Run run_;
  std::string pending_;
  bool after_word_ = false;
};

Paragraph::Paragraph(std::vector<Atom> atoms, XmlDocument& document, Index line, WriteText write_text)
    : atoms_(std::move(atoms)), first_passage_(document.passages.size()), write_text_(std::move(write_text)) {
  match_pairs(line);
  std::vector<size_t> marks;
  for (size_t i = 0; i < atoms_.size(); i += atoms_[i].count) {
    if (atoms_[i].kind == Atom::kFixed) {
      add_passage(std::exchange(marks, {}), document, line);
    } else {
      marks.push_back(i);
    }
  }
  add_passage(std::move(marks), document, line);
  // The passages have the text now.
  for (Atom& atom : atoms_) std::string().swap(atom.text);
  atoms_.shrink_to_fit();
}

void Paragraph::match_pairs(Index line) {
  std::vector<size_t> open;  // Since the last fixed atom.
  const auto fix_open_pairs = [&] {
    for (const size_t index : open) atoms_[index].kind = Atom::kFixed;
    open.clear();
  };
  for (size_t i = 0; i < atoms_.size(); i += atoms_[i].count) {
    Atom::Kind& kind = atoms_[i].kind;
    if (kind == Atom::kClose && open.empty()) kind = Atom::kFixed;
    if (kind == Atom::kFixed) fix_open_pairs();
    if (kind == Atom::kOpen) open.push_back(i);
    // Fields and paired codes nest with no nested elements.
    require(open.size() <= kMaxXmlDepth, "line or paragraph {}: marks are nested more than {} deep", line,
            kMaxXmlDepth);
    if (kind != Atom::kClose) continue;
    pairs_[open.back()] = {i, kNone};
    open.pop_back();
  }
  fix_open_pairs();
}

void Paragraph::add_passage(std::vector<size_t> marks, XmlDocument& document, Index line) {
  const auto words = std::find_if(marks.begin(), marks.end(), [&](size_t i) {
    return atoms_[i].kind == Atom::kText && !text::is_blank(atoms_[i].text);
  });
  if (words == marks.end()) return;
  const size_t first_words = *words;

  // What stands before or after all the words, or around them, needs no translator to place it.
  const auto is_silent = [&](size_t i) {
    const Atom::Kind kind = atoms_[i].kind;
    return kind == Atom::kAnchor || kind == Atom::kDisposable || kind == Atom::kWrap;
  };
  auto first = marks.begin();
  auto last = marks.end();
  for (;; ++first, --last) {
    while (is_silent(*first)) ++first;
    while (is_silent(last[-1])) --last;
    if (atoms_[*first].kind != Atom::kOpen || pairs_.at(*first).close != last[-1]) break;
  }
  marks = std::vector<size_t>(first, last);

  const size_t dominant = choose_bases(marks);
  const size_t base = dominant == kNone ? first_words : dominant;
  segments_.push_back({marks.front(), marks.back() + atoms_[marks.back()].count, base});
  document.passages.push_back({content_of(marks, base), line});
}

// Each pair has a base style of its own, so that a link's blue text is one pair and not two.
size_t Paragraph::choose_bases(const std::vector<size_t>& marks) {
  std::vector<std::pair<size_t, StyleTally>> levels(1);
  for (const size_t i : marks) {
    if (atoms_[i].kind == Atom::kText) levels.back().second.add(i, atoms_[i]);
    if (atoms_[i].kind == Atom::kOpen) levels.emplace_back(i, StyleTally());
    if (atoms_[i].kind != Atom::kClose) continue;
    pairs_.at(levels.back().first).base = levels.back().second.dominant();
    levels.pop_back();
  }
  return levels.front().second.dominant();
}

Inlines Paragraph::content_of(const std::vector<size_t>& marks, size_t base) const {
  Inlines content;
  Inlines waiting;        // Marks since the last text. They are within its style only if that goes on.
  size_t styled = kNone;  // The atom that began a style other than the base.
  const auto flush = [&](bool ends_style) {
    if (ends_style && styled != kNone) content.push_back({Inline::kClose, "", std::exchange(styled, kNone)});
    content.insert(content.end(), waiting.begin(), waiting.end());
    waiting.clear();
  };
  std::vector<size_t> open;
  for (const size_t i : marks) {
    const Atom& atom = atoms_[i];
    if (atom.kind == Atom::kObject) waiting.push_back({Inline::kObject, shortened(atom.text), i});
    if (atom.kind == Atom::kAnchor) waiting.push_back({Inline::kAnchor, "", i});
    if (atom.kind == Atom::kWrap) waiting.push_back({Inline::kWrap, "", i});
    if (atom.kind == Atom::kOpen) {
      flush(true);
      content.push_back({Inline::kOpen, "", open.emplace_back(i)});
    } else if (atom.kind == Atom::kClose) {
      flush(true);
      content.push_back({Inline::kClose, "", open.back()});
      open.pop_back();
    } else if (atom.kind == Atom::kText && !atom.text.empty()) {
      flush(styled != kNone && atoms_[styled].run.style != atom.run.style);
      const Atom& plain = atoms_[open.empty() ? base : pairs_.at(open.back()).base];
      if (styled == kNone && atom.run.style != plain.run.style) {
        styled = i;
        content.push_back({Inline::kOpen, "", i});
      }
      append_text(content, atom.text);
    }
  }
  flush(true);
  return content;
}

// A range may start or end within another mark, such as a field. Its free marks must stay on their side of
// that, and those that crossed go to the passage's start or end.
Inlines Paragraph::with_ranges_around_their_holders(const Inlines& translation) const {
  std::map<std::string_view, const Inline*> holders;
  for (const Inline& item : translation) {
    if (item.kind == Inline::kText || item.kind == Inline::kClose) continue;
    for (size_t i = item.id; i < item.id + atoms_[item.id].count; ++i) {
      if (i > item.id && !atoms_[i].range.empty()) holders[atoms_[i].range] = &item;
      for (const std::string& range : atoms_[i].inner_ranges) holders[range] = &item;
    }
  }
  Inlines before, middle, after;
  for (const Inline& item : translation) {
    const auto found = item.kind == Inline::kAnchor ? holders.find(atoms_[item.id].range) : holders.end();
    const Inline& holder = found == holders.end() ? item : *found->second;
    const bool crossed = (item.id < holder.id) != (&item < &holder);
    (!crossed ? middle : item.id < holder.id ? before : after).push_back(item);
  }
  before.insert(before.end(), middle.begin(), middle.end());
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

Inlines Paragraph::with_ranges_in_order(Inlines translation) const {
  std::map<std::string_view, std::vector<Inline*>> ranges;
  for (Inline& item : translation) {
    if (item.kind != Inline::kAnchor && item.kind != Inline::kObject) continue;
    if (!atoms_[item.id].range.empty()) ranges[atoms_[item.id].range].push_back(&item);
  }
  for (const auto& [range, places] : ranges) {
    std::vector<size_t> ids;
    for (const Inline* place : places) ids.push_back(place->id);
    std::sort(ids.begin(), ids.end());
    for (size_t i = 0; i < ids.size(); ++i) places[i]->id = ids[i];
  }
  return translation;
}

void Paragraph::write_translation(const Inlines& translation, size_t base, RunWriter& runs) const {
  std::vector<size_t> bases{base};
  for (const Inline& item : with_ranges_in_order(with_ranges_around_their_holders(translation))) {
    const auto pair = pairs_.find(item.id);
    const bool is_style = pair == pairs_.end();
    if (item.kind == Inline::kText) {
      runs.text(atoms_[bases.back()].run, item.text);
    } else if (item.kind == Inline::kOpen) {
      const size_t own = is_style ? item.id : pair->second.base;
      bases.push_back(own == kNone ? bases.back() : own);
      if (!is_style) runs.mark(item.id);
    } else if (item.kind == Inline::kClose) {
      bases.pop_back();
      if (!is_style) runs.mark(pair->second.close);
    } else {
      runs.mark(item.id);
    }
  }
  runs.end_passage();
}

bool Paragraph::is_changed(const XmlWriter& writer) const {
  return writer.is_changed(first_passage_, first_passage_ + segments_.size());
}

void Paragraph::write(XmlWriter& writer) const {
  RunWriter runs(*this, writer);
  size_t done = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const size_t passage = first_passage_ + i;
    if (!writer.is_changed(passage, passage + 1)) continue;
    runs.copy(done, segments_[i].first);
    write_translation(writer.translation(passage), segments_[i].base, runs);
    done = segments_[i].last;
  }
  runs.copy(done, atoms_.size());
  runs.enter({});
}

void translate_content(XmlDocument& document, const XmlNode& element, std::vector<Atom> atoms, Index line,
                       WriteText write_text) {
  Paragraph paragraph(std::move(atoms), document, line, std::move(write_text));
  if (!paragraph.has_passages()) return;
  document.replace(element.inner,
                   [paragraph = std::move(paragraph), span = element.inner](XmlWriter& writer) {
                     if (paragraph.is_changed(writer)) {
                       paragraph.write(writer);
                     } else {
                       writer.copy(span);
                     }
                   });
}

void translate_text(XmlDocument& document, const XmlNode& element, Index line) {
  std::vector<Atom> atoms;
  for (const XmlNode& child : element.children) {
    const Atom::Kind other = child.name == "#comment" ? Atom::kAnchor : Atom::kObject;
    atoms.push_back({child.is_text() ? Atom::kText : other, child.outer, {}, child.text()});
  }
  translate_content(document, element, std::move(atoms), line);
}

}  // namespace tolka::documents
