#include "api/translation/numbers.h"

#include <gtest/gtest.h>

namespace tolka::testing {
namespace {

// The spellings that a search would have to bring back.
std::string lost(std::string_view source, std::string_view translation) {
  std::string all;
  for (const auto& number : api::compare_numbers(source, translation).lost)
    all += (all.empty() ? "" : " ") + number.spelling;
  return all;
}

TEST(Numbers, EachLanguageWritesThemItsOwnWay) {
  const std::vector<std::pair<const char*, const char*>> pairs{{"$1,234.56", "1.234,56 $"},
                                                               {"10,000 men", "10 000 Männer"},
                                                               {"1,500", "1500"},
                                                               {"2.50 m", "2,5 m"},
                                                               {"at 5 p.m.", "um 17 Uhr"},
                                                               {"um 17:30 Uhr", "at 5:30 pm"},
                                                               {"at 10:00", "um 10 Uhr"},
                                                               {"at 9:05", "um 9.05 Uhr"},
                                                               {"2024-03-01", "1.3.2024"},
                                                               {"3 items", "drei Artikel"},
                                                               {"the 2nd day", "le deuxième jour"},
                                                               {"in the 1980s", "in den 80er Jahren"},
                                                               {"25 people", "٢٥ شخصا"},
                                                               {"2.5 million", "250万"},
                                                               {"1,50,000", "150,000"},
                                                               {"rooms 5 100 and 7", "Räume 5 100 und 7"}};
  for (const auto& [source, translation] : pairs) EXPECT_EQ(lost(source, translation), "") << source;
}

TEST(Numbers, AChangeOfValueIsALoss) {
  EXPECT_EQ(lost("Take 5 mg.", "Nehmen Sie 6 mg."), "5");
  EXPECT_EQ(lost("1.5 l", "15 l"), "1.5");
  EXPECT_EQ(lost("0.05 g", "0,5 g"), "0.05");
  EXPECT_EQ(lost("10 and 20", "100 und 20"), "10");
  EXPECT_EQ(lost("Take 1 tablet and rest.", "Tablette nehmen und ruhen."), "1");
  EXPECT_EQ(lost("an A320", "ein A380"), "A320");
  EXPECT_EQ(api::compare_numbers("5 mg", "6,5 oder 6 mg").added, std::vector<std::string>());
  EXPECT_EQ(api::compare_numbers("7 mg", "6,5 mg").added, std::vector<std::string>{"6,5"});
}

TEST(Numbers, AGroupedNumberComesBackWithNoSeparator) {
  EXPECT_EQ(lost("10,000 men", "viele Männer"), "10000");
}

}  // namespace
}  // namespace tolka::testing
