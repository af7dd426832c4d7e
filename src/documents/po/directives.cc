#include "documents/po/directives.h"

#include "core/ascii.h"
#include "text/unicode.h"

namespace tolka::documents::po {

struct DirectiveSyntax {
  std::string_view languages;  // As in their flags, with a space on each side of each.
  text::Pattern pattern;       // Matches directives and escapes.
  std::string_view doubled;    // The characters that are escaped by doubling.
  // Pairs of a character that text cannot hold, and its substitute.
  std::vector<std::pair<std::string_view, std::string_view>> substitutes = {};
  bool needs_every_unnamed_argument = false;
};

namespace {

// `special` is tried first, after the percent sign.
text::Pattern printf_pattern(const std::string& special) {
  return text::regex_pattern(
      "%(?:%|" + special +
      R"((?:[0-9]{1,3}\$)?(?>[-+ #0'I]{0,8})(?:\*(?:[0-9]{1,3}\$)?|[0-9]{1,9})?)"
      R"((?:\.(?:\*(?:[0-9]{1,3}\$)?|[0-9]{0,9}))?(?:<PRI[a-zA-Z0-9]{1,12}>|[hlLqjzZtv]{0,2}[a-zA-Z@%])))");
}

const std::vector<DirectiveSyntax>& all_syntaxes() {
  const auto regex = text::regex_pattern;
  static const std::vector<DirectiveSyntax> all{
      {" awk c d elisp javascript librep lua modula2 objc perl tcl ", printf_pattern(""), "%"},
      {" python ", printf_pattern(R"(\([^()]{0,100}\)[-+ #0-9.]{0,20}[hlL]?[a-zA-Z]|)"), "%", {}, true},
      {" php ", printf_pattern(R"((?:[0-9]{1,3}\$)?[-+]?'.[-0-9.]{0,20}[a-zA-Z]|)"), "%"},
      {" gcc-internal gfc-internal ",
       printf_pattern(R"([<>'{}]|(?:[0-9]{1,3}\$)?[q+#wl]{1,5}(?:\.\*|\.[0-9]{1,9})?[a-zA-Z]|)"), "%"},
      {" go ", printf_pattern(R"([-+ #0-9.*]{0,20}\[[0-9]{1,3}\][a-zA-Z]|)"), "%"},
      {" ruby ", printf_pattern(R"([-+ #0-9.]{0,20}(?:\{\w{1,99}\}|<\w{1,99}>[-+ #0-9.]{0,20}[a-zA-Z])|)"),
       "%"},
      {" boost ", printf_pattern(R"([0-9]{1,3}%|\|[^|%]{1,30}\||)"), "%"},
      {" java-printf ", printf_pattern(R"((?:[0-9]{1,3}\$|<)?[-+ #,(0-9.]{0,20}[tT]?[a-zA-Z]|)"), "%"},
      {" object-pascal ", printf_pattern(R"([0-9*]{0,3}:[-0-9.*]{0,20}[a-zA-Z]|)"), "%"},
      {" smalltalk ycp ", regex("%[%1-9]"), "%"},
      {" kde kde-kuit qt qt-plural ", regex("%L?(?:[0-9]{1,9}|n)"), ""},
      {" c++ csharp python-brace rust ",
       regex(R"(\{\{|\}\}|\{[^{}]{0,200}(?:\{[^{}]{0,99}\}[^{}]{0,20}){0,3}\})"), "{}"},
      {" java ",
       regex(R"(''|'[{}](?>(?:[^']|''){0,200})'?|\{[0-9][^{}]{0,200}(?:\{[^{}]{0,99}\}[^{}]{0,200}){0,9}\})"),
       "'",
       {{"{", "("}, {"}", ")"}}},
      {" perl-brace ", regex(R"(\{[a-zA-Z_][a-zA-Z0-9_]{0,99}\})"), ""},
      {" sh ", regex(R"(\$(?:[a-zA-Z_][a-zA-Z0-9_]*|\{[a-zA-Z0-9_]{1,99}\}))"), "", {{"$", "＄"}}},
      {" lisp scheme ", regex(R"(~(?>(?:[-+0-9,#vV]|'.){0,20})[:@]{0,2}(?:\n[ \t]*|.))"), "~"},
  };
  return all;
}

bool names_its_argument(std::string_view directive) {
  static const text::Pattern named =
      text::regex_pattern(R"(\A(?:%L?[0-9]+(?:[$%]|\z)|%[(<{]\w{1,99}[)>}]|\{\w|\$))");
  return has_match(named, directive);
}

}  // namespace

Directives::Directives(const std::vector<std::string>& flags) {
  constexpr std::string_view kPossible = "possible-";
  constexpr std::string_view kFormat = "-format";
  for (std::string_view flag : flags) {
    if (!ends_with(flag, kFormat)) continue;
    flag.remove_suffix(kFormat.size());
    if (starts_with(flag, kPossible)) flag.remove_prefix(kPossible.size());
    for (const DirectiveSyntax& syntax : all_syntaxes()) {
      if (syntax.languages.find(" " + std::string(flag) + " ") == std::string_view::npos) continue;
      if (std::count(syntaxes_.begin(), syntaxes_.end(), &syntax) == 0) syntaxes_.push_back(&syntax);
    }
  }
}

std::vector<TextRange> Directives::find(std::string_view text) const {
  std::vector<TextRange> all;
  for (const DirectiveSyntax* syntax : syntaxes_) {
    for (const TextRange& match : find_matches(syntax->pattern, text)) all.push_back(match);
  }
  std::stable_sort(all.begin(), all.end(), [](TextRange a, TextRange b) { return a.begin < b.begin; });
  std::vector<TextRange> merged;
  for (const TextRange& match : all) {
    if (merged.empty() || match.begin >= merged.back().end) merged.push_back(match);
    merged.back().end = std::max(merged.back().end, match.end);
  }
  return merged;
}

bool Directives::is_escape(std::string_view match) const {
  return match.size() == 2 && match[0] == match[1] &&
         std::any_of(syntaxes_.begin(), syntaxes_.end(), [&](const DirectiveSyntax* syntax) {
           return syntax->doubled.find(match[0]) != std::string_view::npos;
         });
}

void Directives::parse(std::string_view text, Inlines& inlines) const {
  size_t done = 0;
  for (const TextRange& match : find(text)) {
    append_text(inlines, TextRange{done, match.begin}.of(text));
    if (is_escape(match.of(text))) {
      append_text(inlines, text.substr(match.begin, 1));
    } else {
      inlines.push_back({Inline::kObject, std::string(match.of(text)), inlines.size()});
    }
    done = match.end;
  }
  append_text(inlines, text.substr(done));
}

std::string Directives::escaped(std::string_view text) const {
  std::string result;
  for (const char c : text) result.append(is_escape(std::string(2, c)) ? 2 : 1, c);
  for (const DirectiveSyntax* syntax : syntaxes_) {
    for (const auto& [character, substitute] : syntax->substitutes) {
      text::replace_all(result, character, substitute);
    }
  }
  // A syntax with no escape has only a space to keep "%" and "1" from being a directive.
  std::vector<Replacement> spaces;
  for (const TextRange& match : find(result)) {
    if (!is_escape(match.of(result))) spaces.push_back({{match.begin + 1, match.begin + 1}, " "});
  }
  return with_replacements(result, spaces);
}

std::string Directives::spell(const Inlines& translation, const Inlines& source) const {
  std::vector<std::string_view> in_order;
  for (const Inline& item : source) {
    if (item.kind == Inline::kObject) in_order.push_back(item.text);
  }
  const bool may_move = std::all_of(in_order.begin(), in_order.end(), names_its_argument);
  std::string result;
  std::string last_directive;
  size_t count = 0;
  for (const Inline& item : translation) {
    const bool is_directive = item.kind == Inline::kObject;
    const std::string piece = !is_directive ? escaped(item.text)
                              : may_move    ? item.text
                                            : std::string(in_order.at(count++));
    if (!last_directive.empty()) {
      // "%1" must not run on into "2", nor "$name" into "s".
      const std::vector<TextRange> matches = find(last_directive + piece);
      if (!matches.empty() && matches[0].end > last_directive.size()) result += ' ';
    }
    result += piece;
    last_directive = is_directive ? piece : "";
  }
  return result;
}

std::vector<std::string_view> Directives::list(std::string_view text) const {
  // Many catalogues have placeholders and no flag.
  static const text::Pattern any =
      text::regex_pattern(R"(%[0-9]{1,3}\$?[a-z]?|%(?:\(\w{1,99}\))?[a-z]|\{\w{0,99}\}|[$@:][a-z]{1,99})");
  std::vector<std::string_view> directives;
  for (const TextRange& match : syntaxes_.empty() ? find_matches(any, text) : find(text)) {
    if (!is_escape(match.of(text))) directives.push_back(match.of(text));
  }
  return directives;
}

bool Directives::can_stand_for(std::string_view singular, std::string_view plural,
                               bool serves_one_number) const {
  std::vector<std::string_view> used = list(singular);
  std::vector<std::string_view> given = list(plural);
  if (syntaxes_.empty() && serves_one_number) return true;
  if (std::all_of(given.begin(), given.end(), names_its_argument)) {
    for (std::vector<std::string_view>* set : {&used, &given}) {
      std::sort(set->begin(), set->end());
      set->erase(std::unique(set->begin(), set->end()), set->end());
    }
    return serves_one_number ? std::includes(given.begin(), given.end(), used.begin(), used.end())
                             : used == given;
  }
  const bool needs_all = std::any_of(syntaxes_.begin(), syntaxes_.end(), [](const DirectiveSyntax* syntax) {
    return syntax->needs_every_unnamed_argument;
  });
  if (serves_one_number && !needs_all && used.size() < given.size()) given.resize(used.size());
  return used == given;
}

}  // namespace tolka::documents::po
