#include "api/languages.h"

#include <algorithm>
#include <cctype>

namespace tolka::api {
namespace {

constexpr Language kLanguages[] = {
    {"af", "afr", "", "Afrikaans"},     {"am", "amh", "", "Amharic"},        {"ar", "ara", "arb", "Arabic"},
    {"as", "asm", "", "Assamese"},      {"az", "aze", "azj", "Azerbaijani"}, {"ba", "bak", "", "Bashkir"},
    {"be", "bel", "", "Belarusian"},    {"bg", "bul", "", "Bulgarian"},      {"bn", "ben", "", "Bengali"},
    {"bo", "bod", "", "Tibetan"},       {"br", "bre", "", "Breton"},         {"bs", "bos", "", "Bosnian"},
    {"ca", "cat", "", "Catalan"},       {"co", "cos", "", "Corsican"},       {"cs", "ces", "", "Czech"},
    {"cy", "cym", "", "Welsh"},         {"da", "dan", "", "Danish"},         {"de", "deu", "", "German"},
    {"el", "ell", "", "Greek"},         {"en", "eng", "", "English"},        {"eo", "epo", "", "Esperanto"},
    {"es", "spa", "", "Spanish"},       {"et", "est", "ekk", "Estonian"},    {"eu", "eus", "", "Basque"},
    {"fa", "fas", "pes", "Persian"},    {"fi", "fin", "", "Finnish"},        {"fo", "fao", "", "Faroese"},
    {"fr", "fra", "", "French"},        {"fy", "fry", "", "Frisian"},        {"ga", "gle", "", "Irish"},
    {"gd", "gla", "", "Gaelic"},        {"gl", "glg", "", "Galician"},       {"gu", "guj", "", "Gujarati"},
    {"ha", "hau", "", "Hausa"},         {"he", "heb", "", "Hebrew"},         {"hi", "hin", "", "Hindi"},
    {"hr", "hrv", "", "Croatian"},      {"ht", "hat", "", "Haitian"},        {"hu", "hun", "", "Hungarian"},
    {"hy", "hye", "", "Armenian"},      {"id", "ind", "", "Indonesian"},     {"ig", "ibo", "", "Igbo"},
    {"is", "isl", "", "Icelandic"},     {"it", "ita", "", "Italian"},        {"ja", "jpn", "", "Japanese"},
    {"jv", "jav", "", "Javanese"},      {"ka", "kat", "", "Georgian"},       {"kk", "kaz", "", "Kazakh"},
    {"km", "khm", "", "Khmer"},         {"kn", "kan", "", "Kannada"},        {"ko", "kor", "", "Korean"},
    {"ku", "kur", "kmr", "Kurdish"},    {"ky", "kir", "", "Kyrgyz"},         {"la", "lat", "", "Latin"},
    {"lb", "ltz", "", "Luxembourgish"}, {"ln", "lin", "", "Lingala"},        {"lo", "lao", "", "Lao"},
    {"lt", "lit", "", "Lithuanian"},    {"lv", "lav", "lvs", "Latvian"},     {"mg", "mlg", "plt", "Malagasy"},
    {"mi", "mri", "", "Maori"},         {"mk", "mkd", "", "Macedonian"},     {"ml", "mal", "", "Malayalam"},
    {"mn", "mon", "khk", "Mongolian"},  {"mr", "mar", "", "Marathi"},        {"ms", "msa", "zsm", "Malay"},
    {"mt", "mlt", "", "Maltese"},       {"my", "mya", "", "Burmese"},        {"nb", "nob", "", "Bokmal"},
    {"ne", "nep", "npi", "Nepali"},     {"nl", "nld", "", "Dutch"},          {"nn", "nno", "", "Nynorsk"},
    {"no", "nor", "nob", "Norwegian"},  {"oc", "oci", "", "Occitan"},        {"or", "ori", "ory", "Odia"},
    {"pa", "pan", "", "Punjabi"},       {"pl", "pol", "", "Polish"},         {"ps", "pus", "", "Pashto"},
    {"pt", "por", "", "Portuguese"},    {"ro", "ron", "", "Romanian"},       {"ru", "rus", "", "Russian"},
    {"rw", "kin", "", "Kinyarwanda"},   {"sd", "snd", "", "Sindhi"},         {"si", "sin", "", "Sinhala"},
    {"sk", "slk", "", "Slovak"},        {"sl", "slv", "", "Slovenian"},      {"sm", "smo", "", "Samoan"},
    {"sn", "sna", "", "Shona"},         {"so", "som", "", "Somali"},         {"sq", "sqi", "als", "Albanian"},
    {"sr", "srp", "", "Serbian"},       {"su", "sun", "", "Sundanese"},      {"sv", "swe", "", "Swedish"},
    {"sw", "swa", "swh", "Swahili"},    {"ta", "tam", "", "Tamil"},          {"te", "tel", "", "Telugu"},
    {"tg", "tgk", "", "Tajik"},         {"th", "tha", "", "Thai"},           {"ti", "tir", "", "Tigrinya"},
    {"tk", "tuk", "", "Turkmen"},       {"tl", "tgl", "", "Tagalog"},        {"tr", "tur", "", "Turkish"},
    {"tt", "tat", "", "Tatar"},         {"ug", "uig", "", "Uyghur"},         {"uk", "ukr", "", "Ukrainian"},
    {"ur", "urd", "", "Urdu"},          {"uz", "uzb", "uzn", "Uzbek"},       {"vi", "vie", "", "Vietnamese"},
    {"wo", "wol", "", "Wolof"},         {"xh", "xho", "", "Xhosa"},          {"yi", "yid", "", "Yiddish"},
    {"yo", "yor", "", "Yoruba"},        {"zh", "zho", "cmn", "Chinese"},     {"zu", "zul", "", "Zulu"}};

bool same_letters(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

const Language* find_language(std::string_view code) {
  if (code.empty()) return nullptr;
  for (const auto field :
       {&Language::two_letters, &Language::three_letters, &Language::member, &Language::name}) {
    for (const Language& language : kLanguages) {
      if (same_letters(language.*field, code)) return &language;
    }
  }
  return nullptr;
}

}  // namespace tolka::api
