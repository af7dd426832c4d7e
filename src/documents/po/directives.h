// The format strings that flags such as c-format declare.
#pragma once

#include "documents/passage.h"
#include "documents/source_text.h"

namespace tolka::documents::po {

struct DirectiveSyntax;

class Directives {
 public:
  explicit Directives(const std::vector<std::string>& flags);

  // Appends text with its escapes undone, and an object for each directive, whose id is its place in
  // `inlines`.
  void parse(std::string_view text, Inlines& inlines) const;

  // The format string of a translation that has only text and objects. It has the directives of `source` and
  // no others, in the source's order unless each names its argument.
  std::string spell(const Inlines& translation, const Inlines& source) const;

  // Whether a plural form may be made of `singular`, although it is given the arguments of `plural`. Only a
  // form that serves one number may leave some out.
  bool can_stand_for(std::string_view singular, std::string_view plural, bool serves_one_number) const;

 private:
  std::vector<TextRange> find(std::string_view text) const;
  bool is_escape(std::string_view match) const;
  std::string escaped(std::string_view text) const;
  std::vector<std::string_view> list(std::string_view text) const;

  std::vector<const DirectiveSyntax*> syntaxes_;
};

}  // namespace tolka::documents::po
