// Models on the Hugging Face hub, in any format that is found there.
#pragma once

#include "formats/stored_model.h"
#include "hub/repository.h"

namespace tolka::formats {

// Fetches the files that are read, and returns their folder, or with a `tag` the GGUF file. The weights come
// last, and only if all that can be known without them is supported and passes the checks.
Path fetch_model(hub::Repository& repository, const std::string& tag, const ModelChecks& checks);

}  // namespace tolka::formats
