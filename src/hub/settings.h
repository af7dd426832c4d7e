#pragma once

#include "core/files.h"
#include "hub/http.h"

// The environment variables that huggingface_hub reads, with the same meanings.
namespace tolka::hub {

Path hub_cache_folder();
// The variable that forbids connecting; null if none does.
const char* offline_variable();
bool withholds_token();
HttpClient::Options hub_connection();

}  // namespace tolka::hub
