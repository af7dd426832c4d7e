#include <gtest/gtest.h>

#include "support/wild_translation.h"

namespace tolka::testing {
namespace {

// Each protected span in brackets, and each separator in double ones.
std::string bracketed(std::string_view text) {
  std::string result;
  size_t done = 0;
  for (const auto& [span, kind] : api::find_protected_spans(text)) {
    const bool separates = kind == api::ProtectedSpan::kSeparator;
    result.append(text.substr(done, span.start - done)).append(separates ? "⟪" : "⟨");
    result.append(span.of(text)).append(separates ? "⟫" : "⟩");
    done = span.end;
  }
  return result.append(text.substr(done));
}

void expect_brackets(const std::vector<std::string>& cases) {
  for (const std::string& expected : cases) {
    std::string text = expected;
    for (const char* bracket : {"⟨", "⟩", "⟪", "⟫"}) text::replace_all(text, bracket, "");
    EXPECT_EQ(bracketed(text), expected);
  }
}

// What the model gets, with a bar between sentences.
std::string seen(std::string_view text, const Glossary& glossary = {}) {
  formats::StoredModel model;
  model.source_tokenizer = model.target_tokenizer = std::make_shared<CharacterTokenizer>();
  const api::Message message(marked(text));
  std::string result;
  for (const api::Inlines& part : message.parts()) {
    const api::PreparedText passage(part, glossary);
    for (const api::Span& sentence : passage.sentences) {
      const api::ModelInput input(passage, sentence, model);
      if (input.needs_model) result += (result.empty() ? "" : "|") + input.text;
    }
  }
  return result;
}

TEST(ProtectedSpans, Placeholders) {
  expect_brackets({"Open ⟨%s⟩: ⟨%s⟩.", "⟨%1$d⟩ of ⟨%-5.2lf⟩, ⟨%(name)s⟩ and ⟨%@⟩ or ⟨%1⟩",
                   "⟨%d/%d⟩ at ⟨%H:%M⟩, ⟨%d%%⟩",
                   "Hi ⟨{name}⟩, ⟨{{user.name}}⟩, ⟨${x}⟩, ⟨{0:N2}⟩, ⟨{}⟩, ⟨%{n}⟩ and ⟨{% if a %}⟩",
                   "⟨$HOME⟩, ⟨$USER$⟩, ⟨$t(key)⟩, ⟨%PATH%⟩, ⟨<%= a %>⟩ and ⟨<name>⟩",
                   "⟨{name}.txt⟩ is ⟨v{version}⟩.", "Up 50% or 5 % for $5, 10%off and #1 (see [1])."});
}

TEST(ProtectedSpans, ABraceThatIsNeverClosedIsText) {
  expect_brackets({"{a {" + std::string(300, 'b')});
}

TEST(ProtectedSpans, Addresses) {
  expect_brackets(
      {"See ⟨https://example.org/a?b=1&c=2#d⟩.", "(At ⟨www.example.org/a_(b)⟩), or ⟨example.org⟩!",
       "Write to ⟨first.last+tag@mail.example.org⟩.", "请看⟨https://example.org/a⟩。谢谢",
       "Copy ⟨C:\\Program Files\\App\\a.exe⟩ to ⟨~/backup⟩, ⟨/etc/hosts⟩ or ⟨\\\\server\\share⟩.",
       "Read ⟨docs/index.md⟩ and ⟨main.c⟩ in ⟨src/api/⟩.",
       "Drive 50 km/h and/or he/she/they, w/o 1/2 a.m. in D.C. or d.c.", "Ask ⟨@anna⟩ about ⟨#tolka⟩."});
}

TEST(ProtectedSpans, Code) {
  expect_brackets({"Run ⟨`make test`⟩ or ⟨<code>a b</code>⟩ with ⟨--force⟩, ⟨-f⟩ or ⟨--size=N⟩.",
                   "Set ⟨max_length⟩ in ⟨std::vector⟩ by ⟨open()⟩.", "A well-known `old' quote - and -5 &c.",
                   "a ⟨&amp;⟩ b⟪<br/>⟫c⟪</p>⟫"});
}

TEST(ProtectedSpans, Signs) {
  expect_brackets({"Add ⟨½⟩ cup, ⟨10²⟩ g, ⟨m²⟩ and ⟨H₂O⟩.", "Give ⟨2.5 µg ± 1⟩.", "Keep it ⟨< 5⟩ °C.",
                   "Buy ⟨Acme™⟩ now.", "I love my ⟨🐕⟩ and ⟨👨‍👩‍👧⟩ a lot",
                   "Great job ⟪🎉🎉⟫ You won ⟪✅⟫", "I ⟨❤️⟩ Oslo", "Press ⟨1️⃣⟩ now",
                   "Der 1º e ﬁm, 5 € “so” …"});
}

TEST(ModelInput, AModelSeesWholeSentences) {
  EXPECT_EQ(seen("Hello {name}, you have {count} new mails."), "Hello X1, you have 37 new mails.");
  EXPECT_EQ(seen("Press ‹Enter› to «open» ‹a.c›."), "Press X1 to open X2.");
  EXPECT_EQ(seen("From Łódź to 北京 for ¥500."), "From X1 to X2 for 37.");
  EXPECT_EQ(seen("X1 has 37 of %d and %s"), "X1 has 37 of 48 and X2");
  EXPECT_EQ(seen("Click <b>Save</b> or [the **red** one](a.md)."), "Click Save or the red one.");
  EXPECT_EQ(seen("It runs¶over ¤ two lines."), "It runs over two lines.");
}

TEST(ModelInput, WhatMeansTheSameIsRespelled) {
  EXPECT_EQ(seen("Don’t say “o\u0308” – ﬁne…"), "Don't say \"ö\" - fine...");
  EXPECT_EQ(seen("chil\u00addren\u200b \u200eplay\ufeff"), "children play");
}

TEST(ModelInput, OnlyProseIsTranslated) {
  EXPECT_EQ(seen("- One. Two\n\n2) Three\tfour    five"), "One.|Two|Three|four|five");
  EXPECT_EQ(seen("5\n---\n🌻 2024-03-01\nhttps://example.org/dog\n%s: %d\n北京"), "");
  EXPECT_EQ(seen("See `a. B` here. {a} is next."), "See X1 here.|X1 is next.");
  EXPECT_EQ(seen("{n, plural, one {# file} other {# files of {who}}} left"), "X1 left|1 file|37 files of X1");
}

TEST(ModelInput, CapitalsBecomeNormalCase) {
  EXPECT_EQ(seen("DON'T OPEN %s, I SAID."), "Don't open X1, I said.");
  EXPECT_EQ(seen("The NATO met."), "The NATO met.");
}

TEST(ModelInput, ATermThatCannotBeSpelledGetsAStandIn) {
  const Glossary glossary({{"cat", "кот"}, {"St. Ives", "Ives"}, {"dog", "Hund"}});
  EXPECT_EQ(seen("A cat and a dog of St. Ives.", glossary), "A X1 and a dog of St. Ives.");
  EXPECT_EQ(seen("Dog!", glossary), "");
}

}  // namespace
}  // namespace tolka::testing
