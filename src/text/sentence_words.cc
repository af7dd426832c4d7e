#include "text/sentence_words.h"

#include <algorithm>
#include <unordered_set>

namespace tolka::text {
namespace {

class WordList {
 public:
  explicit WordList(std::string_view words) {
    while (!words.empty()) {
      const size_t length = std::min(words.find(' '), words.size());
      words_.insert(words.substr(0, length));
      words.remove_prefix(std::min(length + 1, words.size()));
    }
  }

  bool holds(std::string_view word) const { return words_.count(word) > 0; }

  bool holds_start_of(std::string_view text) const {
    return std::any_of(words_.begin(), words_.end(),
                       [&](std::string_view word) { return text.substr(0, word.size()) == word; });
  }

  bool holds_end_of(std::string_view text) const {
    return std::any_of(words_.begin(), words_.end(), [&](std::string_view word) {
      return text.size() >= word.size() && text.substr(text.size() - word.size()) == word;
    });
  }

 private:
  std::unordered_set<std::string_view> words_;
};

}  // namespace

bool is_leading_abbreviation(std::string_view word) {
  static const WordList list(
      // English
      "mr mrs messrs dr prof mt capt lt sgt cpl cmdr gov supt insp v vs cf viz approx incl excl esp e.g i.e "
      "eg "
      "a.k.a attn "
      // German
      "hr hrn frl dipl ing bzw ca vgl ggf evtl inkl exkl zzgl abzgl bzgl einschl entspr sog anm bspw geb "
      "gest ehem "
      "insb mio mrd tsd abt hl jur rer dt engl z.b d.h u.a v.a "
      // Romance
      "mme mmes mlle mgr ste sra srta sres dra dña avda av apdo dott avv exmo exma profa p.ex p.ej "
      // Dutch, Nordic and Slavic
      "dhr mevr drs bijv kl t.ex bl.a f.eks tzv např sv np tzw inż ул проф акад св гр тов напр тыс вул т.е "
      "т.к "
      // Turkish, Greek and Vietnamese
      "doç sn yrd κα δρ π.χ ths pgs");
  return list.holds(word);
}

bool is_capitalized_title(std::string_view word) {
  static const WordList list("ms rev hon gen col maj adm sen rep pres det fr mag lic sig mm ee tp ts gs");
  return list.holds(word);
}

bool is_trailing_abbreviation(std::string_view word) {
  static const WordList list(
      "inc ltd co corp bros jr sr st ft dept univ ave blvd rd govt assn appt misc "
      "str med phil nat ud uds ul им руб млн млрд");
  return list.holds(word);
}

bool is_et_cetera(std::string_view word) {
  static const WordList list("etc usw ecc enz osv atd itd itp");
  return list.holds(word);
}

bool introduces_number(std::string_view word) {
  static const WordList list(
      "no nos nr núm art abs fig abb tab vol bd ch chap kap sec pp pág op eq ref tel ext est max min mind rd "
      "ver apt env aprox jan feb mar apr jun jul aug sep sept oct okt nov dec dez стр рис ст");
  return list.holds(word);
}

bool precedes_german_ordinal(std::string_view word) {
  static const WordList list(
      "am im vom zum zur beim ins der die das den dem des ein eine einen einem einer sein seine seinen "
      "seinem seiner seines ihr ihre ihren ihrem ihrer ihres diese dieser diesem diesen jeder jede jeden "
      "jedem jedes");
  return list.holds(word);
}

bool follows_german_ordinal(std::string_view word) {
  static const WordList list(
      "januar jänner februar märz april mai juni juli august september oktober november dezember jahrhundert "
      "jahrhunderts platz minute spieltag klasse auflage liga bundesliga etage stock geburtstag und bis");
  return list.holds(word);
}

bool is_strong_sentence_starter(std::string_view word) {
  static const WordList list(
      "i it we you he she they the this there then but however please thanks what why how "
      "ich wir er es dann aber bitte danke je nous elle ils elles я мы он она они это но");
  return list.holds(word);
}

bool is_sentence_starter(std::string_view word) {
  static const WordList list(
      "a an that these those his her its our their my your in on at for if when while after as and yet now "
      "some "
      "many most who where "
      "der die das sie ein eine dies diese dieser im doch auch wenn "
      "il les une ce cette mais dans los las una pero esto esta в на");
  return list.holds(word) || is_strong_sentence_starter(word);
}

bool is_third_person_pronoun(std::string_view word) {
  static const WordList list("he she they er elle он она они");
  return list.holds(word);
}

bool ends_with_polite_particle(std::string_view run) {
  static const WordList list("ครับ ค่ะ นะคะ ไหมคะ จ้ะ ເດີ");
  return list.holds_end_of(run);
}

bool ends_with_connective(std::string_view run) {
  static const WordList list(
      "ว่า คือ ได้แก่ เช่น ที่ ซึ่ง ของ และ หรือ แต่ กับ โดย จาก ใน ถึง เป็น ชื่อ ดังนั้น อย่างไรก็ตาม "
      "ວ່າ ຄື ເຊັ່ນ ທີ່ ຂອງ ແລະ ຫຼື ແຕ່ ກັບ ໂດຍ ຈາກ ໃນ ແມ່ນ");
  return list.holds_end_of(run);
}

bool starts_with_connective(std::string_view run) {
  static const WordList list(
      // Conjunctions and prepositions
      "และ หรือ แต่ ที่ ซึ่ง โดย เพื่อ เพราะ เนื่องจาก ของ ใน กับ จาก ว่า ถึง ด้วย ตาม สำหรับ ระหว่าง หลัง ก่อน ขณะ เมื่อ "
      "หาก แม้ จน รวม พร้อม เกี่ยวกับ ตอนที่ เช่น ทั้ง แล้ว ณ "
      // Auxiliaries and verbs that follow a subject
      "จะ ได้ มี เป็น คือ ก็ จึง ยัง ถูก กำลัง เคย อาจ ต้อง ไม่ ให้ ทำให้ กล่าว บอก "
      "ແລະ ຫຼື ແຕ່ ທີ່ ເຊິ່ງ ຊຶ່ງ ໂດຍ ເພື່ອ ເພາະ ຂອງ ໃນ ກັບ ຈາກ ວ່າ ດ້ວຍ ຕາມ ຫຼັງ ເມື່ອ ເຊັ່ນ ຈະ ໄດ້ ເປັນ ແມ່ນ ກໍ ຈຶ່ງ ຍັງ ບໍ່ ໃຫ້ ກ່າວ");
  return list.holds_start_of(run);
}

bool starts_with_subordinator(std::string_view run) {
  static const WordList list(
      "ซึ่ง ถ้า หาก เมื่อ แม้ ถึงแม้ เนื่องจาก หลัง ก่อน ขณะ ใน ตาม สำหรับ จาก ຖ້າ ເມື່ອ ເຖິງແມ່ນ ເນື່ອງຈາກ ຫຼັງ ໃນ ຕາມ");
  return list.holds_start_of(run);
}

}  // namespace tolka::text
