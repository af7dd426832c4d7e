#pragma once

#include <string_view>

namespace tolka::documents::office {

// Office programs keep three languages for each run, and choose among them by the script of its text.
enum class ScriptClass { kWestern, kEastAsian, kComplex };

ScriptClass script_class(std::string_view language_tag);

}  // namespace tolka::documents::office
