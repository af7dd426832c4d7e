#include "documents/readers.h"

#include <algorithm>

#include "documents/markdown/parser.h"
#include "documents/markdown/writer.h"
#include "text/unicode.h"

namespace tolka::documents {
namespace markdown {
namespace {

// Of all that looks like a link's definition.
std::set<std::string> defined_labels(std::string_view source) {
  std::set<std::string> labels;
  for (size_t open = skip_to(source, 0, "["); open < source.size();) {
    const size_t close = skip_to(source, open + 1, "[]");
    if (source.substr(close, 2) == "]:") labels.insert(label_key(TextRange{open + 1, close}.of(source)));
    open = skip_to(source, close, "[");
  }
  return labels;
}

class MarkdownFile final : public Document {
 public:
  explicit MarkdownFile(std::string source)
      : source_(std::move(source)),
        labels_(defined_labels(source_)),
        spells_nbsp_(source_.find("&nbsp;") != std::string::npos) {
    Parsed parsed = parse(source_);
    blocks_ = std::move(parsed.blocks);
    layout_ = html::lay_out(parsed.view, std::move(parsed.tokens), passages, std::move(parsed.titles));
    find_linked_headings(parsed.fragments);
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    html::Splicer splicer(source_);
    std::map<const Block*, Changes> changes;
    for (size_t i = passages.size(); i-- > 0;) {
      if (translations[i] == passages[i].content) continue;
      const html::Segment& segment = layout_.segments[i];
      const Block* block = block_of(segment.tokens.first);
      if (block != nullptr && !segment.is_attribute) {
        changes[block][segment.tokens.first] = {&translations[i], segment.tokens.last};
        continue;
      }
      if (segment.is_attribute && layout_.tokens[segment.tokens.first].is_markdown) {
        std::string title;
        for (const Inline& run : translations[i]) title += run.text;
        splicer.replace(segment.span, escaped_title(title, segment.quote));
      } else {
        html::splice(layout_, i, translations[i], false, splicer);
      }
      if (block == nullptr || !block->is_cell) continue;
      std::string value = splicer.text_of(segment.span);
      text::replace_all(value, "|", "&#124;");
      splicer.replace(segment.span, std::move(value));
    }
    for (const auto& [block, changed] : changes) {
      InlineWriter writer;
      add_tokens(block->tokens, changed, splicer, writer);
      std::string text = std::move(writer).finish(context_of(*block));
      if (const auto id = heading_ids_.find(block); id != heading_ids_.end())
        text += "<a id=\"" + id->second + "\"></a>";
      splicer.replace(layout_.span_of(block->tokens), std::move(text));
    }
    return splicer.text();
  }

 private:
  struct Change {
    const Inlines* translation;
    size_t last_token;
  };
  using Changes = std::map<size_t, Change>;  // By their first token.

  // Null within a block of HTML.
  const Block* block_of(size_t token) const {
    const auto block = std::partition_point(blocks_.begin(), blocks_.end(),
                                            [&](const Block& other) { return other.tokens.last < token; });
    return block != blocks_.end() && block->tokens.first <= token ? &*block : nullptr;
  }

  // A heading's id follows from its text, so one that the file links to needs its old id spelt out.
  void find_linked_headings(const std::set<std::string>& fragments) {
    std::map<std::string, size_t> counts;
    for (const Block& block : blocks_) {
      if (!block.is_heading) continue;
      std::string text;
      bool has_own_id = false;
      for (size_t at = block.tokens.first; at <= block.tokens.last; ++at) {
        const Token& token = layout_.tokens[at];
        has_own_id = has_own_id || (token.kind == Token::kBreak && token.text == "id");
        if (token.kind == Token::kOpen && token.text == "img") at = layout_.elements[at].last;
        if (token.kind == Token::kText || token.kind == Token::kSpace ||
            (token.kind == Token::kObject && source_[token.span.begin] != '&'))
          text += token.text;
      }
      std::string id = slug_of(text);
      if (const size_t earlier = counts[id]++) id += "-" + std::to_string(earlier);
      if (!has_own_id && !id.empty() && fragments.count(id) > 0) heading_ids_[&block] = id;
    }
  }

  Context context_of(const Block& block) const {
    size_t at = layout_.tokens[block.tokens.first].span.begin;
    while (at > 0 && is_any_of(source_[at - 1], " \t")) --at;
    const char before = byte_at(source_, at - 1);
    const bool is_atx_heading = block.is_heading && before == '#';
    return {!is_atx_heading && before != '|', block.is_heading, block.is_cell, spells_nbsp_, &labels_};
  }

  // The depth of this recursion is bounded by kMaxInlineDepth.
  void add_tokens(html::Range range, const Changes& changes, const html::Splicer& splicer,
                  InlineWriter& writer, bool is_mark = false) const {
    for (size_t at = range.first; at <= range.last; ++at) {
      const auto change = is_mark && at == range.first ? changes.end() : changes.find(at);
      if (change == changes.end()) {
        writer.add_token(source_, layout_.tokens[at], splicer.text_of(layout_.tokens[at].span));
        continue;
      }
      for (const Inline& item : *change->second.translation) {
        item.kind == Inline::kText ? writer.add_text(item.text)
                                   : add_tokens(layout_.range_of(item), changes, splicer, writer, true);
      }
      at = change->second.last_token;
    }
  }

  std::string source_;
  std::set<std::string> labels_;
  bool spells_nbsp_;
  std::vector<Block> blocks_;
  html::Layout layout_;
  std::map<const Block*, std::string> heading_ids_;
};

}  // namespace
}  // namespace markdown

std::unique_ptr<Document> read_markdown(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<markdown::MarkdownFile>(decoded(bytes, options.encoding));
}

}  // namespace tolka::documents
