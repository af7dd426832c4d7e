#pragma once

#include "decode/request.h"
#include "formats/stored_model.h"
#include "tolka/translator.h"

namespace tolka::api {

struct TranslatedPart {
  text::Tokens source;
  decode::Result result;
};

// The parts' results as translations of the whole text, as many as the options ask for. Throws a part's
// error.
Translation join(const formats::StoredModel& model, const std::vector<TranslatedPart>& parts,
                 const TranslateOptions& options);

}  // namespace tolka::api
