// What the routes that translate share.
#pragma once

#include "api/translation/pipeline.h"
#include "serve/routes.h"

namespace tolka::serve {

// The pool's models, as one request has them.
class Translating final : public api::Translators {
 public:
  // Takes the fields `model`, `source` and `target`.
  Translating(const Call& call, bool needs_languages);
  Translating(const Call& call, api::Wish given);

  const api::Routes& routes() const override { return call_.catalog.routes(); }
  void use(size_t model, const Work& work) override;

  // Takes the field `glossary`.
  void take_glossary();
  api::Trip text_trip(std::string_view text) const;
  api::Trip document_trip(const documents::Format& format, std::string_view contents);
  // Refuses too many sentences, and texts of which none can be translated. `bytes` is their size, if it is
  // known.
  std::vector<Translation> run(std::vector<api::Trip> trips, std::optional<size_t> bytes);

  api::Wish wish;
  TranslateOptions options;

 private:
  const Call& call_;
};

void check_sentence_count(size_t count);

Json json_of(const std::vector<Finding>& findings);
Json detected_language(const Translation& translation);

}  // namespace tolka::serve
