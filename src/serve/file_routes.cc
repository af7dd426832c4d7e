#include "api/languages.h"
#include "core/ascii.h"
#include "serve/translating.h"
#include "text/unicode.h"
#include "text/url.h"

namespace tolka::serve {
namespace {

// "report.de.docx" for "C:\drafts\report.docx".
std::string name_of_translation(std::string_view upload, const std::string& language) {
  constexpr size_t kMaxNameBytes = 200;
  upload.remove_prefix(upload.find_last_of("/\\") + 1);
  const Path name(text::repair_utf8(upload.substr(upload.size() - std::min(upload.size(), kMaxNameBytes))));
  const std::string extension = lower_case(name.extension().string()) == ".pot" ? ".po" : name.extension();
  return name.stem().string() + (language.empty() ? "" : "." + language) + extension;
}

// LibreTranslate's clients expect a whole URL. Behind a proxy, the request tells how it was reached.
std::string origin_of(const Request& request) {
  const std::string host = request.header("host");
  const auto is_odd = [](char c) { return !is_word_character(c) && !text::is_one_of(c, U".-:[]"); };
  if (host.empty() || std::any_of(host.begin(), host.end(), is_odd)) return "";
  return (request.header("x-forwarded-proto") == "https" ? "https://" : "http://") + host;
}

}  // namespace

Reply translate_file(const Call& call) {
  Fields& fields = call.fields;
  const std::string upload = fields.file_name("file");
  const std::string contents = fields.take_file("file");
  Translating translating(call, /*needs_languages=*/true);
  const documents::Format& format = documents::find_format(fields.text("format").value_or(""), upload);
  translating.take_glossary();
  fields.refuse_others();
  call.downloads.check_room(contents.size());

  std::vector<api::Trip> trips;
  trips.push_back(translating.document_trip(format, contents));
  Translation result = std::move(translating.run(std::move(trips), std::nullopt).front());
  const std::string name = name_of_translation(upload, api::language_tag(translating.wish.to));
  const std::string id = call.downloads.add({name, std::string(format.media_type), std::move(result.text)});
  Json reply{{"translatedFileUrl",
              origin_of(call.exchange.request) + kDownloadPath + id + "/" + text::percent_encoded(name)}};
  if (translating.wish.detects()) reply["detectedLanguage"] = detected_language(result);
  if (!result.findings.empty()) reply["findings"] = json_of(result.findings);
  return json_reply(reply);
}

Reply download_file(const Call& call) {
  const std::string rest = call.exchange.request.path.substr(std::string_view(kDownloadPath).size());
  const std::shared_ptr<const Downloads::File> file = call.downloads.find(rest.substr(0, rest.find('/')));
  if (!file)
    refuse(kNotFound, "there is no such file; each is deleted after {} seconds", call.settings.file_seconds);
  // A user's page must not run as one of the server's.
  return {kOk,
          file->type,
          file->contents,
          {{"Content-Disposition", "attachment; filename*=UTF-8''" + text::percent_encoded(file->name)},
           {"Content-Security-Policy", "sandbox; default-src 'none'"}}};
}

Reply frontend_settings(const Call& call) {
  Json extensions = Json::array();
  for (const documents::Format& format : documents::formats()) {
    for (const std::string_view extension : format.extensions) extensions.push_back(extension);
  }
  Json languages = Json::object();
  for (const auto& [source, targets] : call.catalog.routes().targets()) {
    if (targets.empty() || (!languages.empty() && source != "en")) continue;
    languages["source"] = {{"code", source}, {"name", api::language_name(source)}};
    languages["target"] = {{"code", *targets.begin()}, {"name", api::language_name(*targets.begin())}};
  }
  constexpr int kTypingPauseMs = 200;
  return json_reply({{"apiKeys", !call.settings.keys.empty()},
                     {"keyRequired", !call.settings.keys.empty()},
                     {"charLimit", -1},
                     {"frontendTimeout", kTypingPauseMs},
                     {"suggestions", false},
                     {"filesTranslation", true},
                     {"supportedFilesFormat", extensions},
                     {"language", languages}});
}

}  // namespace tolka::serve
