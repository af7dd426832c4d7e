#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tolka/error.h"

namespace tolka {

/// Source terms, each with the translation that must then appear. Copies share their contents, which never
/// change.
///
/// A term matches whole words. Its lower-case letters match capitals too, and its spaces match any white
/// space. Where terms overlap, the one that starts first wins, then the longest, then the one that is spelled
/// just so.
class TOLKA_API Glossary {
 public:
  struct Term {
    std::string source;
    std::string target;
  };
  struct Match {
    size_t offset = 0;  ///< In bytes.
    size_t size = 0;
    std::string target;
  };

  Glossary() = default;
  /// Throws an Error for a side that is blank or not UTF-8, and for a term with two translations.
  explicit Glossary(const std::vector<Term>& terms);
  /// Reads CSV or TSV as spreadsheets save them: a term, its translation and any notes in each row.
  ///
  /// The first row may be a header, which names languages ("English", "de-CH") or sides ("source", "target").
  /// `from` and `to`, the languages of the translation, then choose the columns. Throws an Error, which names
  /// the line, if the header contradicts them or leaves the choice open.
  static Glossary read(const std::string& path, const std::string& from = "", const std::string& to = "");
  /// The same, for such a file's text in UTF-8.
  static Glossary parse(std::string_view text, const std::string& from = "", const std::string& to = "");

  /// In the order of the text.
  std::vector<Match> find(std::string_view text) const;

 private:
  struct Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace tolka
