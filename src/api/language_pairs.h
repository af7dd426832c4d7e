// Which languages a translator takes, under the codes that clients use.
#pragma once

#include <map>

#include "formats/stored_model.h"

namespace tolka::api {

// "de" for DE, deu, de_DE or deu_Latn, but "sr-Latn" for a script that is not the usual one. Chinese and
// Brazilian Portuguese are spelled as LibreTranslate does.
std::string usual_code(std::string_view code);
// The one of `listed`, which are clients' codes, that `code` stands for. Else its usual code.
std::string listed_code(std::string_view code, const std::vector<std::string>& listed);
// In English; the code itself if the language is not known.
std::string language_name(const std::string& code);

// Each of the sources goes to each of the targets. Both map a client's code to the model's own.
struct Pairs {
  using Codes = std::map<std::string, std::string>;
  Codes sources;
  Codes targets;
  bool takes_any_source = false;  // Also one that is not among `sources`.
};

// A `name` such as "en-de" overrules the model's files. If those do not tell, the end of a name such as
// "opus-mt-en-de" does.
std::vector<Pairs> pairs_of(const formats::StoredModel& model, const std::string& name);

}  // namespace tolka::api
