#include "api/languages.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "api/directions.h"
#include "api/language_pairs.h"
#include "support/scratch.h"
#include "text/split.h"

namespace tolka::api {
namespace {

using Codes = std::vector<std::string>;

const Codes& nllb_codes() {
  static const Codes codes = text::split(
      "ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn als_Latn amh_Ethi apc_Arab "
      "arb_Arab ars_Arab ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn bak_Cyrl "
      "bam_Latn ban_Latn bel_Cyrl bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt bos_Latn bug_Latn "
      "bul_Cyrl cat_Latn ceb_Latn ces_Latn cjk_Latn ckb_Arab crh_Latn cym_Latn dan_Latn deu_Latn dik_Latn "
      "dyu_Latn dzo_Tibt ell_Grek eng_Latn epo_Latn est_Latn eus_Latn ewe_Latn fao_Latn fij_Latn fin_Latn "
      "fon_Latn fra_Latn fur_Latn fuv_Latn gaz_Latn gla_Latn gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn "
      "hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn hun_Latn hye_Armn ibo_Latn ilo_Latn ind_Latn isl_Latn "
      "ita_Latn jav_Latn jpn_Jpan kab_Latn kac_Latn kam_Latn kan_Knda kas_Arab kas_Deva kat_Geor kaz_Cyrl "
      "kbp_Latn kea_Latn khk_Cyrl khm_Khmr kik_Latn kin_Latn kir_Cyrl kmb_Latn kmr_Latn knc_Arab knc_Latn "
      "kon_Latn kor_Hang lao_Laoo lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn ltg_Latn ltz_Latn lua_Latn "
      "lug_Latn luo_Latn lus_Latn lvs_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Latn mkd_Cyrl mlt_Latn "
      "mni_Beng mos_Latn mri_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva nso_Latn nus_Latn nya_Latn "
      "oci_Latn ory_Orya pag_Latn pan_Guru pap_Latn pbt_Arab pes_Arab plt_Latn pol_Latn por_Latn prs_Arab "
      "quy_Latn ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Beng scn_Latn shn_Mymr sin_Sinh slk_Latn "
      "slv_Latn smo_Latn sna_Latn snd_Arab som_Latn sot_Latn spa_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn "
      "swe_Latn swh_Latn szl_Latn tam_Taml taq_Latn taq_Tfng tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai "
      "tir_Ethi tpi_Latn tsn_Latn tso_Latn tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl "
      "umb_Latn urd_Arab uzn_Latn vec_Latn vie_Latn war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant "
      "zho_Hans zho_Hant zsm_Latn zul_Latn ",
      ' ');
  return codes;
}

// `cases` has items such as "de=deu_Latn", or "xx=" where nothing fits.
void expect_matches(const Codes& codes, std::string_view cases) {
  for (const std::string& item : text::split(cases, ' ')) {
    const size_t equals = item.find('=');
    EXPECT_EQ(best_matches(item.substr(0, equals), codes), text::split(item.substr(equals + 1), ',')) << item;
  }
}

TEST(Languages, GoByTheirShortestTag) {
  for (const std::string& item : text::split(
           "deu_Latn=de GER=de German=de de_DE.UTF-8=de-DE de_DE@euro=de-DE de-CH-1996=de-CH en_XX=en "
           "zho_Hans=zh zho_Hant=zh-Hant zh-hant-tw=zh-TW zh-Hans-HK=zh-Hans-HK zh-yue=yue zt=zh-Hant "
           "pt_BR=pt-BR "
           "es-419=es-419 sr_RS@latin=sr-Latn-RS kor_Hang=ko arb_Arab=ar nob_Latn=nb iw=he ace_Arab=ace-Arab "
           "xx= gem= ROMANCE= auto= -= de-= de-Latn-Latn= no-go-to=",
           ' ')) {
    const size_t equals = item.find('=');
    EXPECT_EQ(language_tag(item.substr(0, equals)), item.substr(equals + 1)) << item;
  }
  EXPECT_EQ(language_tag(""), "");
}

TEST(Languages, EachOfNllbsIsFoundByEverySpelling) {
  ASSERT_EQ(nllb_codes().size(), 202);
  for (const std::string& code : nllb_codes()) {
    const Locale locale = parse_locale(code).value_or(Locale());
    ASSERT_NE(locale.known, nullptr) << code;
    const Language& language = *locale.known;
    Codes spellings{locale.tag(), usual_code(code), locale.language + "-" + locale.script + "-001"};
    if (locale.script == language.script || language.script.empty()) {
      spellings.insert(spellings.end(), {locale.language, code.substr(0, 3), std::string(language.name),
                                         std::string(language.three_letters)});
      for (const std::string& alias : text::split(language.aliases, ',')) spellings.push_back(alias);
    }
    for (const std::string& spelling : spellings)
      EXPECT_EQ(best_matches(spelling, nllb_codes()), Codes{code}) << spelling;
  }
}

TEST(Languages, NllbGivesTheScriptThatIsAskedForOrNone) {
  expect_matches(
      nllb_codes(),
      "no=nob_Latn nb_NO=nob_Latn nn=nno_Latn ps=pbt_Arab yi=ydd_Hebr fil=tgl_Latn ku=kmr_Latn "
      "ku-Arab=ckb_Arab fre=fra_Latn in=ind_Latn zh=zho_Hans ZH-cn=zho_Hans zh-TW=zho_Hant "
      "zh_HK=zho_Hant yue=yue_Hant pt-BR=por_Latn de_AT.UTF-8=deu_Latn ar-EG=arb_Arab ace=ace_Latn "
      "ace-arab=ace_Arab az-Arab=azb_Arab fa-AF=prs_Arab sat-Olck=sat_Beng "
      "sr-Latn= sr@latin= uz-Cyrl= pa-PK= yue-Hans= xx=");
}

TEST(Languages, OtherModelsTagsAreFoundToo) {
  expect_matches({"no", "ns", "tl", "zh", "jv"}, "nb=no nso=ns fil=tl zho_Hans=zh jw=jv zh-TW= nn=");
  expect_matches({"de_DE", "en_XX", "pt_XX", "zh_CN"},
                 "de-AT=de_DE en-GB=en_XX pt-BR=pt_XX zh=zh_CN zh-Hant=");
  expect_matches({"ff", "fil", "fr", "fr_CA", "fuv", "meo", "ru", "ru_Latn", "zh", "zh_Hant", "zh_Latn"},
                 "tl=fil fr-BE=fr fra-CA=fr_CA ful=ff fuv_Latn=fuv MEO-MY=meo rus=ru ru-Latn=ru_Latn "
                 "zh-Hans=zh zh-TW=zh_Hant meo-Arab=");
  expect_matches({"cmn", "cmn_Hans", "cmn_Hant", "pob", "por", "srp_Cyrl", "srp_Latn"},
                 "zh=cmn_Hans zh-HK=cmn_Hant pt=por pt-BR=pob sr=srp_Cyrl sr-ME=srp_Latn");
  expect_matches({"pt_BR", "pt_PT"}, "pt=pt_BR,pt_PT pb=pt_BR");
}

TEST(Languages, AgreeWithIsoCodes) {
  std::ifstream part2("/usr/share/iso-codes/json/iso_639-2.json");
  std::ifstream part3("/usr/share/iso-codes/json/iso_639-3.json");
  std::ifstream script_file("/usr/share/iso-codes/json/iso_15924.json");
  if (!part2 || !part3 || !script_file) GTEST_SKIP() << "the package iso-codes is not installed";
  const auto by_code = [](std::istream& file, const char* part, const char* key) {
    const nlohmann::json whole = nlohmann::json::parse(file);
    std::map<std::string, nlohmann::json, std::less<>> entries;
    for (const nlohmann::json& entry : whole.at(part)) entries[entry.at(key).get<std::string>()] = entry;
    return entries;
  };
  const auto languages = by_code(part3, "639-3", "alpha_3");
  const auto scripts = by_code(script_file, "15924", "alpha_4");
  for (const auto& [code, entry] : by_code(part2, "639-2", "alpha_3")) {
    if (!entry.contains("alpha_2") || languages.count(code) == 0) continue;  // Bihari is a group.
    for (const std::string& spelling : {code, entry.value("bibliographic", code)})
      EXPECT_EQ(language_tag(spelling), entry.value("alpha_2", "")) << spelling;
  }
  for (const Language& language : all_languages()) {
    SCOPED_TRACE(language.name);
    EXPECT_EQ(find_language(language.name), &language);
    EXPECT_TRUE(language.script.empty() || scripts.count(language.script) > 0);
    if (language.three_letters == "ajp") continue;  // ISO merged it into apc after NLLB was made.
    const nlohmann::json& entry = languages.at(std::string(language.three_letters));
    EXPECT_EQ(entry.value("alpha_2", ""), language.two_letters);
    if (language.member.empty()) continue;
    EXPECT_EQ(entry.value("scope", ""), "M");
    EXPECT_EQ(languages.at(std::string(language.member)).value("scope", ""), "I");
  }
}

TEST(Languages, ClientsSeeTheScriptWhereItIsNotTheUsualOne) {
  EXPECT_EQ(usual_code("srp_Cyrl"), "sr");
  EXPECT_EQ(usual_code("sr_RS@latin"), "sr-Latn");
  EXPECT_EQ(usual_code("zh"), "zh-Hans");
  EXPECT_EQ(language_name("ace-Arab"), "Acehnese (Arabic script)");
  EXPECT_EQ(listed_code("no", {"en", "nb"}), "nb");
  EXPECT_EQ(listed_code("sr-Latn", {"en", "sr"}), "sr-Latn");
}

formats::StoredModel sample(const std::string& family) {
  return formats::read_model("tests/formats/samples/families/" + family);
}

TEST(Directions, TellATranslatorFromASummariser) {
  const formats::StoredModel bart = sample("bart");
  EXPECT_FALSE(Directions(bart).find("", "").translates);
  EXPECT_TRUE(Directions(bart).find("", "de").translates);
  for (const char* family : {"mbart", "mbart-50", "m2m-100", "nllb"})
    EXPECT_TRUE(Directions(sample(family)).find("en", "de").translates) << family;

  formats::StoredModel t5 = bart;
  t5.config.positions = model::Positions::kRelativeBias;
  t5.languages.chosen_by_prefix = true;
  EXPECT_FALSE(Directions(t5).find("", "").translates);
  EXPECT_TRUE(Directions(t5).find("", "de").translates);

  formats::StoredModel marian = bart;
  marian.config.positions = model::Positions::kSinusoidal;
  EXPECT_TRUE(Directions(marian).find("", "").translates);
}

TEST(Directions, KnowTheirTarget) {
  formats::StoredModel model = sample("nllb");
  EXPECT_EQ(Directions(model).find("en", "ger").target, "de");
  EXPECT_EQ(Directions(model).find("en", "de_AT").target, "de-AT");
  EXPECT_EQ(Directions(model).find("en", "zho_Hant").target, "zh-Hant");
  model = sample("bart");
  EXPECT_EQ(Directions(model).find("", "").target, "");
  model.languages.target = "zho";
  EXPECT_EQ(Directions(model).find("", "").target, "zh");
  EXPECT_TRUE(testing::fails_with("not into 'zh-TW'", [&] { Directions(model).find("", "zh-TW"); }));
}

}  // namespace
}  // namespace tolka::api
