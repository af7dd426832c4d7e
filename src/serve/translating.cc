#include "serve/translating.h"

namespace tolka::serve {
namespace {

constexpr size_t kMaxSentences = 1 << 17;
constexpr size_t kMaxTerms = 10000;
// Of all that an uploaded archive unpacks to, as a multiple of the limit on its size.
constexpr Index kMaxUnpacking = 4;
constexpr size_t kMaxPromptBytes = 8192;

void attach(const Call& call, TranslateOptions& options) {
  options.is_cancelled = call.exchange.cancellation();
  options.cache_key =
      call.exchange.request.header("authorization") + "\n" + call.fields.text("api_key").value_or("");
}

}  // namespace

Translating::Translating(const Call& call, bool needs_languages) : call_(call) {
  const std::string model = call.fields.text("model").value_or("");
  const auto code = [&](const char* name) {
    return needs_languages && model.empty() ? call.fields.required_text(name)
                                            : call.fields.text(name).value_or("");
  };
  wish.from = code("source");
  wish.to = code("target");
  if (!model.empty() || (wish.from.empty() && wish.to.empty()))
    wish.model = call.catalog.find_translator(model).index;
  options.prompt = call.fields.text("prompt").value_or("");
  require(options.prompt.size() <= kMaxPromptBytes, "'prompt' may have up to {} bytes", kMaxPromptBytes);
  attach(call, options);
}

Translating::Translating(const Call& call, api::Wish given) : wish(std::move(given)), call_(call) {
  attach(call, options);
}

void Translating::use(size_t model, const Work& work) {
  Pool::Lease lease(call_.pool, call_.catalog.models()[model], call_.exchange);
  try {
    lease.count(work(lease.engine(), {[&] { return lease.share(); }}));
  } catch (const api::SearchFailed& error) {
    call_.exchange.stop_if_over();
    throw Refusal(kFailed, error.what());
  }
}

void Translating::take_glossary() {
  const Json given = call_.fields.typed("glossary");
  if (given.is_null()) return;
  if (given.is_string()) {
    const std::string table = *call_.fields.text("glossary");
    require(static_cast<size_t>(std::count(table.begin(), table.end(), '\n')) <= kMaxTerms + 1,
            "'glossary' may have up to {} terms", kMaxTerms);
    options.glossary = Glossary::parse(table, routes().source_of(wish), routes().target_of(wish));
    return;
  }
  require(given.is_object() && given.size() <= kMaxTerms,
          "'glossary' must be an object of up to {} terms, each with its translation, or the text of a table",
          kMaxTerms);
  std::vector<Glossary::Term> terms;
  for (const auto& item : given.items()) {
    require(item.value().is_string(), "the glossary's translation of '{}' must be text",
            printable(item.key()));
    terms.push_back({item.key(), item.value().get<std::string>()});
  }
  options.glossary = Glossary(terms);
}

api::Trip Translating::text_trip(std::string_view text) const {
  return {text, routes().find(wish, text)};
}

api::Trip Translating::document_trip(const documents::Format& format, std::string_view contents) {
  documents::ReadOptions reading;
  reading.max_bytes = std::min(kMaxUnpacking * call_.settings.max_file_bytes, documents::kMaxDocumentBytes);
  return api::document_trip(*this, wish, format, contents, reading, options);
}

std::vector<Translation> Translating::run(std::vector<api::Trip> trips, std::optional<size_t> bytes) {
  const auto is_missing = [](const api::Trip& trip) { return trip.route().is_missing; };
  if (!trips.empty() && std::all_of(trips.begin(), trips.end(), is_missing))
    fail("no model translates from '{}' to '{}'", trips.front().route().detected.language,
         printable(wish.to));
  if (!options.raw && bytes.value_or(SIZE_MAX) > kMaxSentences) {
    size_t count = 0;
    for (const api::Trip& trip : trips) count += trip.count_sentences();
    check_sentence_count(count);
  }
  return api::translate(*this, std::move(trips), options);
}

void check_sentence_count(size_t count) {
  if (count > kMaxSentences)
    refuse(kTooLarge, "the request has {} sentences, but may have {}", count, kMaxSentences);
}

Json json_of(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", finding.kind},
                    {"line", finding.line},
                    {"reason", finding.reason},
                    {"source", finding.source},
                    {"translation", finding.translation}});
    if (!finding.part.empty()) list.back()["part"] = finding.part;
  }
  return list;
}

Json detected_language(const Translation& translation) {
  return {{"confidence", translation.confidence}, {"language", translation.language}};
}

}  // namespace tolka::serve
