// Whole texts, through one model or two.
#pragma once

#include "serve/pool.h"

namespace tolka::serve {

struct TextJob {
  std::vector<Leg> route;
  bool is_html = false;
  int alternatives = 0;  // Only for plain text.
  std::vector<Glossary::Term> glossary = {};
};

struct TranslatedText {
  std::string text;
  std::vector<std::string> alternatives = {};  // None equals the text or another.
};

std::vector<TranslatedText> translate_texts(Pool& pool, Exchange& exchange, const TextJob& job,
                                            std::vector<std::string> texts);

// Refuses a request of too many.
void check_sentence_count(size_t count);

constexpr size_t kMaxLineBytes = 16 << 10;

// Each line as one sentence. `options` apply to the last model.
std::vector<Translation> translate_lines(Pool& pool, Exchange& exchange, const std::vector<Leg>& route,
                                         std::vector<std::string> lines,
                                         const TranslateOptions& options = {});

}  // namespace tolka::serve
