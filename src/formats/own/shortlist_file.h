// The shortlist in Tolka's own model folders.
#pragma once

#include "formats/settings.h"
#include "model/config.h"
#include "model/shortlist.h"

namespace tolka::formats::own {

constexpr const char* kShortlistFile = "shortlist.json";

model::Shortlist read_shortlist(const Settings& settings, const model::Config& config);
std::string shortlist_text(const model::Shortlist& shortlist);

}  // namespace tolka::formats::own
