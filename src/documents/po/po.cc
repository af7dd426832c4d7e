#include "documents/readers.h"

#include "core/ascii.h"
#include "core/error.h"
#include "documents/po/header.h"
#include "documents/po/message.h"
#include "documents/po/plural_forms.h"

namespace tolka::documents {
namespace po {
namespace {

bool has_translation(const Entry& entry) {
  return std::any_of(entry.translations.begin(), entry.translations.end(),
                     [](const Field& field) { return !field.value.empty(); });
}

// These ask the translator for a name or a setting, and programs take an empty one for the default.
bool asks_for_no_translation(const Entry& entry) {
  static const text::Pattern request = text::regex_pattern(
      R"(\A(?:(?i:translators?[-_ ]credits)\z|(?:_: )?(?:NAME|EMAIL|ROLES|CREDIT) (?:OF|FOR) TRANSLATORS)"
      R"(|(?:default|calendar):[\w:]+\z))");
  return entry.id.value.empty() || has_match(request, entry.id.value) ||
         (entry.context && has_match(request, entry.context->value));
}

// Empty in a template.
std::string stated_language(const Header& header) {
  const std::string language = header.get("Language");
  return language == "LANGUAGE" || language == "LL" || language == "LL_CC" ? "" : language;
}

void set_language(Header& header, const std::string& target) {
  const std::optional<LocaleName> wanted = parse_locale_name(target);
  if (!wanted) return;
  const std::string stated = stated_language(header);
  if (stated.empty()) return header.set("Language", wanted->posix());
  const std::optional<LocaleName> locale = parse_locale_name(stated);
  require(locale && !locale->conflicts_with(*wanted),
          "the catalogue's language is '{}', but the translation's is '{}'; translate into the catalogue's "
          "language, start from the template, or correct the header's Language",
          printable(stated), wanted->posix());
}

// Empty if no entry has a plural.
std::vector<FormUse> set_plural_forms(Header& header, const std::vector<Entry>& entries,
                                      const std::string& target) {
  const std::string language = stated_language(header).empty() ? target : stated_language(header);
  const std::optional<LocaleName> locale = parse_locale_name(language);
  const std::string_view usual = locale ? usual_plural_forms(*locale) : "";
  const std::string stated = header.get("Plural-Forms");
  const std::optional<std::vector<FormUse>> stated_forms = parse_plural_forms(stated);
  const bool is_template =
      stated_language(header).empty() && std::none_of(entries.begin(), entries.end(), [](const Entry& entry) {
        return entry.plural_id && has_translation(entry);
      });
  // Some tools give a template the rule of its source language.
  if (stated_forms && (!is_template || usual.empty())) return *stated_forms;

  const bool has_plurals =
      std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return entry.plural_id; });
  const bool is_unset = is_template || stated.empty() || stated.find("INTEGER") != std::string::npos;
  require(is_unset || !has_plurals, "the header's Plural-Forms is invalid: '{}'", printable(stated));
  if (usual.empty()) {
    require(!has_plurals,
            "the catalogue has plurals, but {}; state the rule in its header, as in "
            "\"Plural-Forms: nplurals=2; plural=(n != 1);\\n\"",
            language.empty() ? "the language of the translation is unknown"
                             : "the plural rule of '" + printable(language) + "' is unknown");
    return {};
  }
  header.set("Plural-Forms", usual);
  return *parse_plural_forms(usual);
}

class Catalogue final : public Document {
 public:
  Catalogue(std::string text, const std::string& target) : text_(std::move(text)) {
    const size_t line_end = text_.find_first_of("\r\n");
    if (line_end != std::string::npos) {
      line_end_ = text_.substr(line_end, text_.compare(line_end, 2, "\r\n") == 0 ? 2 : 1);
    }
    std::vector<Entry> entries = parse_entries(text_);
    const auto found = std::find_if(entries.begin(), entries.end(), std::mem_fn(&Entry::is_header));
    Header header(text_, found == entries.end() ? nullptr : &*found);
    set_language(header, target);
    const std::vector<FormUse> forms = set_plural_forms(header, entries, target);
    header.set_charset_to_utf8();
    header_ = header.replacements(line_end_);

    const AcceleratorFinder accelerators(entries);
    for (Entry& entry : entries) {
      if (!asks_for_no_translation(entry)) add_gaps(std::move(entry), forms, accelerators);
    }
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    std::vector<Replacement> replacements = header_;
    for (const Unfinished& unfinished : unfinished_) {
      mark_fuzzy(unfinished.entry, replacements);
      fill(unfinished, translations, replacements);
    }
    // The header need not be the first entry.
    std::stable_sort(
        replacements.begin(), replacements.end(),
        [](const Replacement& a, const Replacement& b) { return a.range.begin < b.range.begin; });
    return with_replacements(text_, replacements);
  }

 private:
  enum Source { kId, kPluralId };

  struct Unfinished {
    Entry entry;
    std::vector<std::optional<Source>> gaps;  // By form. Nothing for one that has a translation.
    std::optional<Message> messages[2];       // By source.
  };

  void add_gaps(Entry entry, const std::vector<FormUse>& forms, const AcceleratorFinder& accelerators) {
    const Directives directives(entry.flags);
    Unfinished unfinished;
    unfinished.gaps.resize(entry.plural_id ? forms.size() : 1);
    for (size_t i = 0; i < unfinished.gaps.size(); ++i) {
      if (i < entry.translations.size() && !entry.translations[i].value.empty()) continue;
      const bool singular =
          !entry.plural_id ||
          (forms[i] != FormUse::kPlural &&
           directives.can_stand_for(entry.id.value, entry.plural_id->value, forms[i] == FormUse::kOnlyOne));
      unfinished.gaps[i] = singular ? kId : kPluralId;
    }
    for (const Source source : {kId, kPluralId}) {
      if (std::count(unfinished.gaps.begin(), unfinished.gaps.end(), source) == 0) continue;
      unfinished.messages[source].emplace(source == kId ? entry.id : *entry.plural_id, directives,
                                          accelerators, passages);
    }
    if (!unfinished.messages[kId] && !unfinished.messages[kPluralId]) return;
    unfinished.entry = std::move(entry);
    unfinished_.push_back(std::move(unfinished));
  }

  void mark_fuzzy(const Entry& entry, std::vector<Replacement>& replacements) const {
    if (std::count(entry.flags.begin(), entry.flags.end(), "fuzzy") > 0) return;
    const size_t at = entry.flags_start.value_or(entry.start);
    replacements.push_back({{at, at},
                            !entry.flags_start    ? "#, fuzzy" + line_end_
                            : entry.flags.empty() ? " fuzzy"
                                                  : " fuzzy,"});
  }

  void fill(const Unfinished& unfinished, const std::vector<Inlines>& translations,
            std::vector<Replacement>& replacements) const {
    const std::vector<Field>& fields = unfinished.entry.translations;
    const size_t end = fields.back().range.end;
    for (size_t i = 0; i < unfinished.gaps.size(); ++i) {
      if (!unfinished.gaps[i]) continue;
      const std::string field = spell_field(
          unfinished.entry.plural_id ? fmt::format("msgstr[{}]", i) : "msgstr",
          unfinished.messages[*unfinished.gaps[i]]->translated(passages, translations), line_end_);
      replacements.push_back(i < fields.size() ? Replacement{fields[i].range, field}
                                               : Replacement{{end, end}, line_end_ + field});
    }
    // A template has two forms, which is one too many for some languages.
    size_t kept = fields.size();
    while (kept > unfinished.gaps.size() && fields[kept - 1].value.empty()) --kept;
    if (kept < fields.size()) replacements.push_back({{fields[kept - 1].range.end, end}, ""});
  }

  std::string text_;
  std::string line_end_ = "\n";
  std::vector<Replacement> header_;
  std::vector<Unfinished> unfinished_;
};

}  // namespace
}  // namespace po

std::unique_ptr<Document> read_po(std::string_view bytes, const ReadOptions& options) {
  const std::string encoding = options.encoding.empty() ? po::declared_encoding(bytes) : options.encoding;
  return std::make_unique<po::Catalogue>(decoded(bytes, encoding), options.target);
}

}  // namespace tolka::documents
