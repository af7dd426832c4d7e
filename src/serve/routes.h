// What answers each route that runs on a worker. A route takes all its fields before it starts any work.
#pragma once

#include "serve/downloads.h"
#include "serve/fields.h"
#include "serve/pool.h"

namespace tolka::serve {

struct Call {
  const Settings& settings;
  const Catalog& catalog;
  Pool& pool;
  Downloads& downloads;
  Exchange& exchange;
  Fields& fields;
};

// In translation_routes.cc.
Reply translate(const Call& call);
Reply detect(const Call& call);
Reply list_languages(const Call& call);
Reply list_alternatives(const Call& call);
Reply translate_message(const Call& call);  // Marian's protocol.

// In file_routes.cc.
Reply translate_file(const Call& call);
Reply download_file(const Call& call);
Reply frontend_settings(const Call& call);

// OpenAI's, in model_routes.cc, completion_routes.cc and transcription_route.cc.
Reply list_models(const Call& call);
Reply describe_model(const Call& call);
Reply complete(const Call& call);
Reply complete_chat(const Call& call);
Reply embed(const Call& call);
Reply transcribe(const Call& call);
Reply translate_speech(const Call& call);

Reply rerank(const Call& call);

constexpr const char* kModelPath = "/v1/models/";         // A name follows.
constexpr const char* kDownloadPath = "/download_file/";  // An id and a name follow.

}  // namespace tolka::serve
