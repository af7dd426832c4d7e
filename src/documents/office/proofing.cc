#include "documents/office/proofing.h"

#include "documents/po/locale_name.h"

namespace tolka::documents::office {

ScriptClass script_class(std::string_view language_tag) {
  const po::LocaleName locale = po::parse_locale_name(language_tag).value_or(po::LocaleName());
  const auto is_among = [&](std::string_view list) {
    return list.find(" " + locale.language + " ") != std::string_view::npos;
  };
  if (locale.script == "Latn" || locale.script == "Cyrl") return ScriptClass::kWestern;
  if (is_among(" ja ko yue zh ")) return ScriptClass::kEastAsian;
  const bool complex =
      locale.script == "Arab" || locale.script == "Deva" ||
      is_among(
          " acm aeb apc ar ars ary arz as bho bn bo ckb dv dz fa gu he hi iw km kn ks lo mai ml mr my ne or "
          "pa ps sa sd si ta te th ug ur yi ");
  return complex ? ScriptClass::kComplex : ScriptClass::kWestern;
}

}  // namespace tolka::documents::office
