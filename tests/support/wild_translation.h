// Takes a passage through all of the pipeline but the search, with a model that writes anything.
#pragma once

#include <random>

#include "api/translation/message.h"
#include "api/translation/placing.h"
#include "api/translation/restoring.h"
#include "text/piece_table.h"
#include "text/unicode.h"

namespace tolka::testing {

// A token for each of a few characters. Token 0 is the unknown one.
class CharacterTokenizer final : public text::Tokenizer {
 public:
  CharacterTokenizer() {
    std::vector<std::string> pieces{"<unk>", "ö"};
    for (const char c :
         std::string_view(" .,!?'\"-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
      pieces.emplace_back(1, c);
    table_ = text::PieceTable(pieces);
  }

  text::Tokens encode(std::string_view text) const override {
    text::Tokens tokens;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = text::character_at(text, at).size;
      tokens.push_back(find(text.substr(at, size)).value_or(0));
    }
    return tokens;
  }
  std::string decode(const text::Tokens& tokens) const override {
    std::string text;
    for (const int32_t token : tokens) text += bytes_of(token);
    return text;
  }
  std::string_view bytes_of(int32_t id) const override { return id == 0 ? std::string_view() : pieces()[id]; }
  std::optional<int32_t> find(std::string_view piece) const override { return table_.find(piece); }
  const std::vector<std::string>& pieces() const override { return table_.pieces(); }

 private:
  text::PieceTable table_;
};

// The source's words in any order, some left out and some twice, with attention anywhere.
inline api::Hypothesis wild_hypothesis(const api::ModelInput& input, const text::Tokenizer& tokenizer,
                                       std::mt19937& random) {
  const std::vector<api::Word> words = api::words_of(input.text);
  std::string text = "w";
  for (size_t count = random() % (2 * words.size() + 1); count > 0; --count) {
    const size_t first = random() % words.size();
    text += random() % 4 > 0 ? " " : "";
    for (size_t i = first; i < std::min(first + 2, words.size()); ++i)
      text += (i > first ? words[i].gap : "") + words[i].text;
  }
  api::Hypothesis hypothesis;
  hypothesis.ids = tokenizer.encode(text);
  hypothesis.text = tokenizer.decode(hypothesis.ids);
  for (const int32_t token : input.tokens) hypothesis.source_pieces.push_back(tokenizer.pieces()[token]);
  for (size_t i = 0; i < hypothesis.ids.size() && !input.tokens.empty(); ++i) {
    hypothesis.tokens.push_back(
        {tokenizer.pieces()[hypothesis.ids[i]], 0, {1}, static_cast<int>(random() % input.tokens.size())});
  }
  return hypothesis;
}

inline api::Inlines wild_translation(const api::Inlines& source, const Glossary& glossary,
                                     std::mt19937& random) {
  static const auto tokenizer = std::make_shared<CharacterTokenizer>();
  static const api::MissingCapitals capitals(*tokenizer);
  formats::StoredModel model;
  model.source_tokenizer = model.target_tokenizer = tokenizer;
  const api::Message message(source);
  std::vector<api::Inlines> translations;
  for (const api::Inlines& part : message.parts()) {
    const api::PreparedText passage(part, glossary);
    std::vector<std::vector<api::Word>> words;
    for (const api::Span& sentence : passage.sentences) {
      const api::ModelInput input(passage, sentence, model);
      const api::Restorer restorer{passage, sentence, input, {*tokenizer, *tokenizer, 0}, "de"};
      const api::Checker checker(input, model, capitals, 0);
      words.push_back(input.needs_model
                          ? restorer.words(checker.check(wild_hypothesis(input, *tokenizer, random)))
                          : restorer.words_of_source());
    }
    translations.push_back(api::place_marks(passage, passage.sentences, std::move(words)));
  }
  return message.assemble(std::move(translations));
}

// Each mark's id with its kind and its parent's id, and then the wraps in their order. Empty if the pairs are
// not well nested. No translation may change it.
inline std::vector<std::string> outline_of(const api::Inlines& inlines) {
  std::vector<std::string> marks{"marks"};
  std::string wraps = "wraps";
  std::vector<size_t> open{0};
  for (const api::Inline& item : inlines) {
    if (item.kind == api::Inline::kWrap) {
      wraps += " " + std::to_string(item.id);
    } else if (item.kind == api::Inline::kClose) {
      if (open.back() != item.id) return {};
      open.pop_back();
    } else if (item.kind != api::Inline::kText) {
      marks.push_back(std::to_string(item.id) + " " + std::to_string(item.kind) + " in " +
                      std::to_string(open.back()));
      if (item.kind == api::Inline::kOpen) open.push_back(item.id);
    }
  }
  std::sort(marks.begin(), marks.end());
  marks.push_back(wraps);
  return open.size() == 1 ? marks : std::vector<std::string>();
}

// From "a «b» ‹c› ¤ d¶e": pairs, objects, anchors and wraps, with ids from 1. What is left open is closed.
inline api::Inlines marked(std::string_view text) {
  constexpr size_t kMaxDepth = 32;
  api::Inlines inlines;
  std::vector<size_t> open;
  size_t id = 0;
  const auto close = [&] {
    inlines.push_back({api::Inline::kClose, "", open.back()});
    open.pop_back();
  };
  for (size_t at = 0, size = 0; at < text.size(); at += size) {
    const char32_t code = text::character_at(text, at).code;
    size = text::character_at(text, at).size;
    const size_t object_end = code == U'‹' ? text.substr(at, 32).find("›") : std::string_view::npos;
    if (code == U'«' && open.size() < kMaxDepth) {
      inlines.push_back({api::Inline::kOpen, "", open.emplace_back(++id)});
    } else if (code == U'»' && !open.empty()) {
      close();
    } else if (object_end != std::string_view::npos) {
      inlines.push_back({api::Inline::kObject, std::string(text.substr(at + size, object_end - size)), ++id});
      size += object_end;
    } else if (code == U'¤' || code == U'¶') {
      inlines.push_back({code == U'¤' ? api::Inline::kAnchor : api::Inline::kWrap, "", ++id});
    } else {
      documents::append_text(inlines, text.substr(at, size));
    }
  }
  while (!open.empty()) close();
  return inlines;
}

}  // namespace tolka::testing
