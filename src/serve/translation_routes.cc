#include "serve/translating.h"
#include "text/split.h"

namespace tolka::serve {
namespace {

constexpr int kMaxAlternatives = 16;
constexpr size_t kMaxLineBytes = 16 << 10;

// None equals the translation or another.
Json others_of(const Translation& best) {
  Json texts = Json::array();
  for (const Translation& other : best.others) {
    if (!other.text.empty() && other.text != best.text &&
        std::count(texts.begin(), texts.end(), other.text) == 0)
      texts.push_back(other.text);
  }
  return texts;
}

// Each line as one sentence.
std::vector<Translation> translate_lines(Translating& translating, const std::vector<std::string>& lines) {
  std::vector<api::Trip> trips;
  for (size_t i = 0; i < lines.size(); ++i) {
    require(lines[i].size() <= kMaxLineBytes, "line {} has {} bytes, but a sentence may have {}", i + 1,
            lines[i].size(), kMaxLineBytes);
    trips.push_back(translating.text_trip(lines[i]));
  }
  return translating.run(std::move(trips), kMaxLineBytes);
}

}  // namespace

Reply translate(const Call& call) {
  Fields& fields = call.fields;
  const bool is_list = fields.take("q").is_array();
  const std::vector<std::string> texts = is_list ? fields.texts("q") : std::vector{fields.required_text("q")};
  require(!texts.empty(), "'q' is needed");
  Translating translating(call, /*needs_languages=*/true);
  const std::string format = fields.choice("format", {"text", "html", "markdown"});
  const auto alternatives = static_cast<int>(fields.integer("alternatives", 0, kMaxAlternatives).value_or(0));
  if (format == "text") translating.options.n_best = 1 + alternatives;
  translating.take_glossary();
  fields.refuse_others();

  std::vector<api::Trip> trips;
  size_t bytes = 0;
  for (const std::string& text : texts) {
    trips.push_back(format == "text" ? translating.text_trip(text)
                                     : translating.document_trip(documents::find_format(format, ""), text));
    bytes += text.size();
  }
  std::vector<Translation> results = translating.run(std::move(trips), bytes);
  const bool has_findings = std::any_of(results.begin(), results.end(),
                                        [](const Translation& result) { return !result.findings.empty(); });
  Json reply;
  const auto add = [&](const char* name, Json value) {
    if (is_list) return reply[name].push_back(std::move(value));
    reply[name] = std::move(value);
  };
  for (Translation& result : results) {
    if (translating.wish.detects()) add("detectedLanguage", detected_language(result));
    if (alternatives > 0) add("alternatives", others_of(result));
    if (has_findings) add("findings", json_of(result.findings));
    add("translatedText", std::move(result.text));
  }
  return json_reply(reply);
}

Reply detect(const Call& call) {
  // As in LibreTranslate, a list gets one answer.
  std::string text;
  for (const std::string& part : call.fields.texts("q")) text += part.empty() ? "" : part + '\n';
  require(!text.empty(), "'q' is needed");
  call.fields.refuse_others();
  if (!api::can_detect_languages())
    refuse(kNotBuilt, "this server cannot detect languages, as it was built without CLD2");
  const api::Routes& routes = call.catalog.routes();
  std::vector<std::string> likely;
  for (const auto& [code, targets] : routes.targets()) {
    if (!targets.empty()) likely.push_back(code);
  }
  Json reply;
  for (const api::Detection& detection : api::detect_languages(text, likely))
    reply.push_back(
        {{"confidence", detection.confidence}, {"language", routes.listed_code(detection.language)}});
  return json_reply(reply);
}

Reply list_languages(const Call& call) {
  Json reply = Json::array();
  for (const auto& [code, targets] : call.catalog.routes().targets())
    reply.push_back({{"code", code}, {"name", api::language_name(code)}, {"targets", targets}});
  return json_reply(reply);
}

Reply list_alternatives(const Call& call) {
  Fields& fields = call.fields;
  const std::string sentence = fields.required_text("q");
  Translating translating(call, /*needs_languages=*/true);
  TranslateOptions& options = translating.options;
  options.alternatives = true;
  options.prefix = fields.text("prefix").value_or("");
  require(options.prefix.size() <= kMaxLineBytes, "'prefix' may have {} bytes", kMaxLineBytes);
  options.n_best = static_cast<int>(fields.integer("alternatives", 1, kMaxAlternatives).value_or(5));
  translating.take_glossary();
  fields.refuse_others();
  const Translation best = translate_lines(translating, {sentence}).front();
  Json texts = others_of(best);
  texts.insert(texts.begin(), best.text);
  return json_reply({{"alternatives", texts}});
}

Reply translate_message(const Call& call) {
  Translating translating(call, /*needs_languages=*/false);
  translating.options.raw = true;
  call.fields.refuse_others();
  const std::string& message = call.exchange.request.body;
  api::check_text(message);
  check_sentence_count(std::count(message.begin(), message.end(), '\n'));
  std::vector<std::string> lines = text::split(message, '\n', /*keeps_empty=*/true);
  if (lines.back().empty()) lines.pop_back();
  Reply reply;
  for (const Translation& translation : translate_lines(translating, lines))
    reply.body += translation.text + '\n';
  return reply;
}

}  // namespace tolka::serve
