#pragma once

#include "core/files.h"
#include "formats/http.h"

// The environment variables that huggingface_hub reads, with the same meanings.
namespace tolka::formats {

Path hub_cache_folder();
bool hub_is_offline();
HttpClient::Options hub_connection();

}  // namespace tolka::formats
