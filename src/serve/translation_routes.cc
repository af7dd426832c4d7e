#include "formats/ascii.h"
#include "serve/detect.h"
#include "serve/html/passage.h"
#include "serve/routes.h"
#include "serve/translating.h"
#include "text/split.h"

namespace tolka::serve {
namespace {

constexpr size_t kMaxTerms = 10000;
constexpr int kMaxAlternatives = 16;

std::vector<Glossary::Term> glossary_of(Fields& fields) {
  const Json object = fields.typed("glossary");
  if (object.is_null()) return {};
  require(object.is_object() && object.size() <= kMaxTerms,
          "'glossary' must be an object of up to {} terms, each with its translation", kMaxTerms);
  std::vector<Glossary::Term> terms;
  for (const auto& item : object.items()) {
    require(item.value().is_string(), "the glossary's translation of '{}' must be text",
            printable(item.key()));
    terms.push_back({item.key(), item.value().get<std::string>()});
  }
  return terms;
}

std::vector<Detection> detect_among(const Catalog& catalog, const std::vector<std::string>& texts,
                                    bool is_html) {
  std::string prose;
  for (const std::string& text : texts) {
    if (!is_html) prose += text + '\n';
    for (const html::Passage& passage : html::passages_of(is_html ? text : std::string_view()))
      prose += passage.text + '\n';
  }
  // A long list would say nothing.
  constexpr size_t kMaxLikely = 4;
  std::vector<std::string> likely;
  for (const auto& [code, targets] : catalog.targets()) likely.push_back(code);
  if (likely.size() > kMaxLikely) likely.clear();
  std::vector<Detection> found = detect_languages(prose, likely);
  for (Detection& detection : found) detection.language = catalog.listed_code(detection.language);
  return found;
}

Json json_of(const Detection& detection) {
  return {{"confidence", detection.confidence}, {"language", detection.language}};
}

struct Direction {
  explicit Direction(Fields& fields, bool needs_languages)
      : model(fields.text("model").value_or("")),
        source(code("source", fields, needs_languages)),
        target(code("target", fields, needs_languages)) {}

  std::string code(const char* name, Fields& fields, bool is_needed) const {
    return is_needed && model.empty() ? fields.required_text(name) : fields.text(name).value_or("");
  }
  std::vector<Leg> route(const Catalog& catalog) const { return catalog.route(source, target, model); }

  std::string model;
  std::string source;
  std::string target;
};

}  // namespace

Reply translate(const Call& call) {
  Fields& fields = call.fields;
  const bool is_list = fields.take("q").is_array();
  std::vector<std::string> texts = is_list ? fields.texts("q") : std::vector{fields.required_text("q")};
  require(!texts.empty(), "'q' is needed");
  Direction direction(fields, /*needs_languages=*/true);
  TextJob job;
  job.is_html = fields.choice("format", {"text", "html"}) == "html";
  job.alternatives = static_cast<int>(fields.integer("alternatives", 0, kMaxAlternatives).value_or(0));
  job.glossary = glossary_of(fields);
  fields.refuse_others();

  Json detected;
  if (formats::lower_case(direction.source) == "auto") {
    const Detection detection = detect_among(call.catalog, texts, job.is_html).front();
    direction.source = detection.language;
    detected = json_of(detection);
  }
  job.route = direction.route(call.catalog);
  Json reply;
  const auto add = [&](const char* name, Json value) {
    if (is_list) return reply[name].push_back(std::move(value));
    reply[name] = std::move(value);
  };
  for (TranslatedText& result : translate_texts(call.pool, call.exchange, job, std::move(texts))) {
    add("translatedText", std::move(result.text));
    if (!detected.is_null()) add("detectedLanguage", detected);
    if (job.alternatives > 0) add("alternatives", result.alternatives);
  }
  return json_reply(reply);
}

Reply detect(const Call& call) {
  const std::string text = call.fields.required_text("q");
  call.fields.refuse_others();
  Json reply;
  for (const Detection& detection : detect_among(call.catalog, {text}, /*is_html=*/false))
    reply.push_back(json_of(detection));
  return json_reply(reply);
}

Reply list_languages(const Call& call) {
  Json reply = Json::array();
  for (const auto& [code, targets] : call.catalog.targets())
    reply.push_back({{"code", code}, {"name", api::language_name(code)}, {"targets", targets}});
  return json_reply(reply);
}

Reply list_alternatives(const Call& call) {
  Fields& fields = call.fields;
  const std::string sentence = fields.required_text("q");
  const Direction direction(fields, /*needs_languages=*/true);
  TranslateOptions options;
  options.alternatives = true;
  options.prefix = fields.text("prefix").value_or("");
  require(options.prefix.size() <= kMaxLineBytes, "'prefix' may have {} bytes", kMaxLineBytes);
  options.n_best = static_cast<int>(fields.integer("alternatives", 1, kMaxAlternatives).value_or(5));
  fields.refuse_others();
  const Translation best =
      translate_lines(call.pool, call.exchange, direction.route(call.catalog), {sentence}, options).front();
  Json texts = Json::array({best.text});
  for (const Translation& other : best.others) {
    if (std::count(texts.begin(), texts.end(), other.text) == 0) texts.push_back(other.text);
  }
  return json_reply({{"alternatives", texts}});
}

Reply translate_message(const Call& call) {
  const Direction direction(call.fields, /*needs_languages=*/false);
  call.fields.refuse_others();
  const std::string& message = call.exchange.request.body;
  check_sentence_count(std::count(message.begin(), message.end(), '\n'));
  std::vector<std::string> lines = text::split(message, '\n', /*keeps_empty=*/true);
  if (lines.back().empty()) lines.pop_back();
  Reply reply;
  for (const Translation& translation :
       translate_lines(call.pool, call.exchange, direction.route(call.catalog), std::move(lines)))
    reply.body += translation.text + '\n';
  return reply;
}

}  // namespace tolka::serve
