#include "documents/po/plural_forms.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/ascii.h"

namespace tolka::documents::po {
namespace {

constexpr Index kMaxForms = 16;
constexpr size_t kMaxFieldBytes = 1000;  // Also bounds the depth of the evaluator's recursion.
constexpr uint64_t kNumbersTried = 200;

struct Rule {
  std::string_view field;
  std::string_view languages;  // With a space on each side of each.
};

constexpr Rule kRules[] = {
    {"nplurals=1; plural=0;",
     " ace ay bm bo dz id ig ii ja jv kea km ko lo min ms my sah sg su th to vi wo yo yue zh "},
    {"nplurals=2; plural=(n != 1);",
     " af an ast az ba bg ca ce ceb ckb da de ee el en eo es et eu ff fi fo fur fy gl ha haw he ht hu ia it "
     "iw "
     "ka kk kl kmr ku ky lb lg li mai ml mn mr nb nd nds ne nl nn no nr ny om or os pap ps pt pt_PT rm rw sc "
     "sd sn so sq ss st sv sw ta te tk tn tr ts tt ug ur uz ve xh yi "},
    {"nplurals=2; plural=(n > 1);",
     " ak am as bho bn br fa fil fr gu hi hy kab kn ln mg mi nso oc pa pt_BR si tg ti tl wa zu "},
    {"nplurals=2; plural=(n%10 != 1 || n%100 == 11);", " is mk "},
    {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);",
     " be bs cnr hr ru sh sr uk "},
    {"nplurals=3; plural=(n==1 ? 0 : n>=2 && n<=4 ? 1 : 2);", " cs sk "},
    {"nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);",
     " csb pl szl "},
    {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2);", " lt "},
    {"nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2);", " ltg lv "},
    {"nplurals=3; plural=(n==1 ? 0 : n==0 || (n%100 > 0 && n%100 < 20) ? 1 : 2);", " ro "},
    {"nplurals=3; plural=(n==1 ? 0 : n==2 ? 1 : 2);", " iu se "},
    {"nplurals=4; plural=(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3);", " dsb hsb sl "},
    {"nplurals=4; plural=(n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>2 && n<20 ? 2 : 3);", " gd "},
    {"nplurals=4; plural=(n==1 ? 0 : n==0 || (n%100>1 && n%100<11) ? 1 : n%100>10 && n%100<20 ? 2 : 3);",
     " mt "},
    {"nplurals=5; plural=(n==1 ? 0 : n==2 ? 1 : n>2 && n<7 ? 2 : n>6 && n<11 ? 3 : 4);", " ga "},
    {"nplurals=6; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n==3 ? 3 : n==6 ? 4 : 5);", " cy "},
    {"nplurals=6; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5);",
     " acm aeb apc ar ars ary arz "},
};

// Evaluates the subset of C that plural rules are written in. The expression has no white space.
class Evaluator {
 public:
  Evaluator(std::string_view expression, uint64_t n) : rest_(expression), n_(n) {}

  std::optional<uint64_t> value() {
    const uint64_t result = conditional();
    if (!valid_ || !rest_.empty()) return {};
    return result;
  }

 private:
  bool take(std::string_view token) {
    if (!starts_with(rest_, token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  uint64_t conditional() {
    const uint64_t condition = binary(0);
    if (!take("?")) return condition;
    const uint64_t if_true = conditional();
    if (!take(":")) valid_ = false;
    const uint64_t if_false = conditional();
    return condition != 0 ? if_true : if_false;
  }

  uint64_t binary(int min_precedence) {
    constexpr std::pair<std::string_view, int> kOperators[] = {
        {"||", 0}, {"&&", 1}, {"==", 2}, {"!=", 2}, {"<=", 3}, {">=", 3}, {"<", 3},
        {">", 3},  {"+", 4},  {"-", 4},  {"*", 5},  {"/", 5},  {"%", 5}};
    uint64_t left = operand();
    while (true) {
      const auto* found = std::find_if(std::begin(kOperators), std::end(kOperators), [&](const auto& entry) {
        return entry.second >= min_precedence && take(entry.first);
      });
      if (found == std::end(kOperators)) return left;
      left = apply(found->first, left, binary(found->second + 1));
    }
  }

  static uint64_t apply(std::string_view name, uint64_t a, uint64_t b) {
    switch (name[0]) {
      case '|': return a != 0 || b != 0;
      case '&': return a != 0 && b != 0;
      case '=': return a == b;
      case '!': return a != b;
      case '<': return name.size() == 1 ? a < b : a <= b;
      case '>': return name.size() == 1 ? a > b : a >= b;
      case '+': return a + b;
      case '-': return a - b;
      case '*': return a * b;
      case '/': return b == 0 ? 0 : a / b;
      default: return b == 0 ? 0 : a % b;
    }
  }

  uint64_t operand() {
    if (take("n")) return n_;
    if (take("!")) return operand() == 0;
    if (take("(")) {
      const uint64_t inner = conditional();
      if (!take(")")) valid_ = false;
      return inner;
    }
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::optional<Index> number = parse_count(digits);
    if (!number) valid_ = false;
    rest_.remove_prefix(digits.size());
    return number.value_or(0);
  }

  std::string_view rest_;
  uint64_t n_;
  bool valid_ = true;
};

std::string_view value_of(std::string_view field, std::string_view key) {
  const size_t at = field.find(key);
  if (at == std::string_view::npos) return {};
  field.remove_prefix(at + key.size());
  return field.substr(0, field.find(';'));
}

}  // namespace

std::optional<std::vector<FormUse>> parse_plural_forms(std::string_view field) {
  if (field.size() > kMaxFieldBytes) return {};
  std::string compact;
  std::copy_if(field.begin(), field.end(), std::back_inserter(compact),
               [](char c) { return c != ' ' && c != '\t'; });
  const Index count = parse_count(value_of(compact, "nplurals=")).value_or(0);
  if (count < 1 || count > kMaxForms) return {};
  std::vector<std::vector<uint64_t>> served(count);
  for (uint64_t n = 0; n < kNumbersTried; ++n) {
    const std::optional<uint64_t> form = Evaluator(value_of(compact, "plural="), n).value();
    if (!form || *form >= served.size()) return {};
    served[*form].push_back(n);
  }
  std::vector<FormUse> uses;
  for (const std::vector<uint64_t>& numbers : served) {
    const bool singular =
        !numbers.empty() && numbers.back() > 0 &&
        std::all_of(numbers.begin(), numbers.end(), [](uint64_t n) { return n == 0 || n % 10 == 1; });
    uses.push_back(numbers == std::vector<uint64_t>{1} ? FormUse::kOnlyOne
                   : singular                          ? FormUse::kSingular
                                                       : FormUse::kPlural);
  }
  return uses;
}

std::string_view usual_plural_forms(const LocaleName& locale) {
  for (const std::string& name : {locale.language + "_" + locale.region, locale.language}) {
    for (const Rule& rule : kRules) {
      if (rule.languages.find(" " + name + " ") != std::string_view::npos) return rule.field;
    }
  }
  return {};
}

}  // namespace tolka::documents::po
