#include "text/segments.h"

#include <algorithm>
#include <random>

#include "support/scratch.h"
#include "text/unicode.h"

namespace tolka::text {
namespace {

using Pieces = std::vector<std::string_view>;

// `marked` has a bar at each place where a sentence should end.
void expect_sentences(const std::string& marked) {
  std::string text = marked;
  text.erase(std::remove(text.begin(), text.end(), '|'), text.end());
  Pieces expected;
  for (size_t start = 0, end = 0; end < marked.size(); start = end + 1) {
    end = std::min(marked.find('|', start), marked.size());
    expected.push_back(trim(std::string_view(marked).substr(start, end - start)));
  }
  EXPECT_EQ(split_sentences(text), expected);
}

void expect_nothing_lost(std::string_view text, const Pieces& pieces) {
  size_t position = 0;
  for (const std::string_view piece : pieces) {
    const size_t start = piece.data() - text.data();
    ASSERT_TRUE(start >= position && start + piece.size() <= text.size());
    ASSERT_EQ(trim(text.substr(position, start - position)), "");
    ASSERT_TRUE(!piece.empty() && trim(piece).size() == piece.size());
    ASSERT_EQ(character_start(text, start), start);
    position = start + piece.size();
  }
  ASSERT_EQ(trim(text.substr(position)), "");
}

std::string repeat(std::string_view part, size_t count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

std::string random_text(std::mt19937& random) {
  const std::vector<std::string> parts = {"word",   "Word", "Mr",   "3",         "am",  " ", " ", " ",
                                          ".",      ".",    "?",    ",",         "\"",  "»", ")", "\u00A0",
                                          "\u200B", "。",   "語",   "」",        "។",   "ល", "፡", "🇸🇪",
                                          "\u0301", "\xFF", "\x80", "กกกกกกกกก", "ครับ", "{", "B", "It"};
  std::string text;
  for (size_t count = random() % 120; count > 0; --count) text += parts[random() % parts.size()];
  return text;
}

Index count_characters(std::string_view text) {
  Index count = 0;
  for (size_t position = 0; position < text.size(); position += character_at(text, position).size) ++count;
  return count;
}

TEST(SplitSentences, SplitsAfterStopsAndTheirClosers) {
  expect_sentences("  It rains.|  Does it?!| Well…| Yes.| 20 people came. ");
  expect_sentences("He said \"Go.\"| (She went.)| \"Why?\" he asked.| So... what now?");
  expect_sentences("„Komm her!“| Er kam.| »Warum?«| Darum.| »So« ist es.");
  expect_sentences("« Bonjour ! »| Il part.| ¿Qué?| ¡Nada!");
  expect_sentences("She said no.| It was 2014.| They won by 3.| See example.com.| Done.");
}

TEST(SplitSentences, SplitsOtherScripts) {
  expect_sentences("你好。|他说：“走吧！”|“好。”|真的?|\"是。\"|对");
  expect_sentences("「行こう。」と彼は言った。|「はい。」|雨だ．|３．５度");
  expect_sentences("यह घर है।| वह बड़ा है॥| ठीक");
  expect_sentences("كيف حالك؟| بخير.\u200F| یہ گھر ہے۔| ٹھیک");
  expect_sentences("Բարև։| Լավ եմ:| Այո");
  expect_sentences("ሰላም ነው።|እንዴት ነህ፧| ደህና፡፡| አዎ");
  expect_sentences("សួស្តី។| ផ្លែឈើ ។ល។ ច្រើន៕| ល្អ");
  expect_sentences("Τι κάνεις;| Καλά.");
  expect_sentences("გამარჯობა.| როგორ ხარ?| 네.| 좋아요.");
}

TEST(SplitSentences, KeepsOtherFullStopsInside) {
  expect_sentences("Mr. Smith met Dr. J. R. Jones (Prof. Lee) of the U.S. Army, e.g. At No. 5.");
  expect_sentences("Er kam am 3. Mai bzw. Ende Mai, z. B. Montag, zum 50. Mal vom 1. bis 4. Juni 2020.");
  expect_sentences("Dipl.-Ing. Maier kam am 24.12. 2020 an.");
  expect_sentences("It costs 3.50 at https://Example.Com/A.Html?Q=1, or at Yahoo! for less.");
  expect_sentences("1. Open the lid . . . slowly.");
  expect_sentences("А. С. Пушкин жил на ул. Мойки.");
  EXPECT_EQ(split_sentences(" \t"), Pieces{});
}

TEST(SplitSentences, SplitsTextTypedInLowerCase) {
  expect_sentences("where is the dog?| it is in the park.");
  expect_sentences("a dog runs in the park.| a man sits on a bench.| a woman reads a book.");
  expect_sentences("ok!!| he said \"go.\"| \"why?\" she asked... and left.| it costs 5.| we paid");
  expect_sentences("ask dr. smith, e.g. at 5 p.m. on monday, about pens etc. and ink.| thanks");
  expect_sentences("wir kommen am 3. mai bzgl. der miete, z. b. um acht.| geht das?| danke");
  expect_sentences("привет.| это стоит 5 млрд. рублей.");
}

TEST(SplitSentences, SplitsBeforeLowerCaseOnlyWhereLittleDoubtIsLeft) {
  expect_sentences("I went home.| then I slept.| Where is it?| it is here.");
  expect_sentences("Police in Gautier, Miss. said so.| Really? she asked.| At Yahoo! we work.");
  expect_sentences("iPhones weigh 6 oz. each.| Die voraussichtl. letzte Frist endet.");
}

TEST(SplitSentences, SplitsAfterInitialsBeforeAWordThatStartsSentences) {
  expect_sentences("We chose plan B.| It worked in the U.S.| The rest left at 5 p.m.| \"We won.\"");
  expect_sentences("Take vitamin C.| A dose is sold by Acme Inc.| They ship pens, ink etc.| Call now.");
  expect_sentences("A. A. Milne met M. Le Pen, Dr. He and U.S. IT firms at 5 p.m. Monday.");
  expect_sentences("A. The first choice is z. B. Die Zeit, or Kramer vs. The World.");
  expect_sentences("M. Martin et Mme. Petit habitent av. Foch.");
}

TEST(SplitSentences, KnowsAbbreviationsInCapitals) {
  expect_sentences("DR. SMITH MET MRS. JONES AT NO. 5.| THEY CHOSE PLAN B.| IT WORKED.");
  expect_sentences("Ask PROF. LEE about MS.| It is rare in CA.| The end.");
}

TEST(SplitSentences, ASentenceMayStartWithAPlaceholderADigitOrAnEmoji) {
  expect_sentences(
      "Done.| {name} left.| {{user}} came.| %s left.| ${count} stay.| 5 went to the garden.| 😀 Yes");
  expect_sentences("%d. Item No. {n} has approx. %d parts.| Could not open %s.| Try again.");
}

TEST(SplitSentences, TellsGermanOrdinalsFromNumbersThatEndASentence) {
  expect_sentences(
      "Gräber aus dem 1. und 2. Weltkrieg (12. Reihe) und der III. Republik.| Er kam am 3.| Sie nicht.");
  expect_sentences("Open page 5.| Click Save.| It was World War II.| Germany lost.");
}

TEST(SplitSentences, SplitsThaiAndLaoAtSpacesBetweenSentences) {
  expect_sentences("สุนัขวิ่งอยู่ในสวนสาธารณะ| ผู้ชายนั่งอยู่บนม้านั่ง| ผู้หญิงกำลังอ่านหนังสือ");
  expect_sentences("สวัสดีครับ| สบายดีไหม");
  expect_sentences("ໝາກຳລັງແລ່ນຢູ່ໃນສວນສາທາລະນະ| ຜູ້ຍິງກຳລັງອ່ານປຶ້ມຢູ່ເຮືອນ");
  // A list, a number, a repetition sign, a conjunction and a condition.
  expect_sentences("ฉันซื้อผลไม้มาจากตลาด มะม่วง กล้วย ส้ม ราคา 50 บาท");
  expect_sentences("สวนสาธารณะแห่งนี้มีเด็ก ๆ วิ่งเล่นกันอยู่ทุกวันตอนเย็น และผู้ชายนั่งอยู่บนม้านั่ง");
  expect_sentences("ถ้าพรุ่งนี้ฝนตกหนักทั้งวัน พวกเราจะอยู่บ้านอ่านหนังสือ");
}

TEST(SplitSentences, HandlesLongRunsOfAnything) {
  // Quadratic work on any of these would take many minutes.
  for (const char* part :
       {".", "a.", ". ", "A. ", "\"", "( ", " »", "。", "1. ", "ก", "ก ", " a. b", "? ("}) {
    const std::string text = "Start." + repeat(part, 200'000);
    expect_nothing_lost(text, split_sentences(text));
  }
}

TEST(SplitToFit, PrefersClausesThenWordsThenGraphemes) {
  const auto split = [](std::string_view text, Index limit) {
    return split_to_fit(text, limit, count_characters);
  };
  EXPECT_EQ(split(" it fits ", 7), Pieces{"it fits"});
  EXPECT_EQ(split("when it rains, we all stay at home", 30),
            (Pieces{"when it rains,", "we all stay at home"}));
  EXPECT_EQ(split("oh, when it rains we stay at home", 30), (Pieces{"oh, when it rains", "we stay at home"}));
  EXPECT_EQ(split("a Donaudampfschiff", 16), (Pieces{"a", "Donaudampfschiff"}));
  EXPECT_EQ(split("如果明天下雨，我们就都留在家里", 12), (Pieces{"如果明天下雨，", "我们就都留在家里"}));
  EXPECT_EQ(split("e\u0301e\u0301e\u0301", 3), Pieces(3, "e\u0301"));
  EXPECT_EQ(split("🇸🇪🇩🇪🇫🇷", 3), (Pieces{"🇸🇪", "🇩🇪", "🇫🇷"}));
  EXPECT_EQ(split("e\u0301", 1), (Pieces{"e", "\u0301"}));
  EXPECT_EQ(split_to_fit("ab", 1, [](std::string_view) { return 5; }), (Pieces{"a", "b"}));
  EXPECT_TRUE(testing::fails_with("must be positive", [&] { split("a", 0); }));
}

TEST(SplitToFit, MakesEvenPiecesWithLittleCounting) {
  for (const char* part : {"some words, ", "x", "語", "\u0301"}) {
    for (const size_t count : {501, 1300, 100'000}) {
      const std::string text = repeat(part, count);
      size_t counted = 0;
      const Pieces pieces = split_to_fit(text, 500, [&](std::string_view piece) {
        EXPECT_LE(piece.size(), kMaxPieceBytes);
        counted += piece.size();
        return count_characters(piece);
      });
      expect_nothing_lost(text, pieces);
      EXPECT_LE(counted, 7 * text.size());
      for (const std::string_view piece : pieces) {
        ASSERT_GE(count_characters(piece), 200);
        ASSERT_LE(count_characters(piece), 500);
      }
    }
  }
}

TEST(Segments, LoseNothingOfRandomText) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::string text = random_text(random);
    expect_nothing_lost(text, split_sentences(text));
    const Index limit = 1 + random() % 40;
    const Pieces pieces = split_to_fit(text, limit, count_characters);
    expect_nothing_lost(text, pieces);
    for (const std::string_view piece : pieces) ASSERT_LE(count_characters(piece), limit);
  }
}

}  // namespace
}  // namespace tolka::text
