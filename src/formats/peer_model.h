#pragma once

#include "core/files.h"

namespace tolka::formats {

// Throws if `folder` holds a CTranslate2, llm.c or Marian model. A model of Tolka's that is written there
// would be opened in its place.
void refuse_to_hide_peer_model(const Path& folder);

}  // namespace tolka::formats
