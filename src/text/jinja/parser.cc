// Recursive descent, with Jinja's precedence.

#include <algorithm>
#include <locale>
#include <sstream>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace tolka::text::jinja {
namespace {

using Kind = Node::Kind;
using Nodes = std::vector<const Node*>;
using Words = std::initializer_list<std::string_view>;

constexpr size_t kMaxSourceBytes = 1 << 20;  // The longest published templates have some 100,000.
constexpr int kMaxDepth = 200;

class Parser {
 public:
  Parser(std::string_view source, Syntax& syntax) : lexemes_(lex(source)), syntax_(syntax) {}

  // Statements, up to a tag that starts with one of `ends`. That word is the next lexeme.
  const Node* block(Words ends) {
    const Deeper deeper(*this);
    Nodes statements;
    while (!is(Lexeme::Kind::kEnd)) {
      if (is(Lexeme::Kind::kData)) {
        statements.push_back(make(Kind::kOutput, {make(Kind::kString, {}, take())}));
      } else if (accept(Lexeme::Kind::kOpenOutput)) {
        statements.push_back(make(Kind::kOutput, {tuple(&Parser::expression)}));
        close();
      } else {
        take();
        if (is_any(ends)) return make(Kind::kBlock, statements);
        statements.push_back(statement());
        close();
      }
    }
    if (ends.size() > 0) refuse(fmt::format("'{}' is missing", *ends.begin()));
    return make(Kind::kBlock, statements);
  }

 private:
  struct Deeper {
    explicit Deeper(Parser& parser) : depth(parser.depth_) {
      if (++depth > kMaxDepth) parser.refuse("it is nested too deeply");
    }
    ~Deeper() { --depth; }
    int& depth;
  };
  using Rule = const Node* (Parser::*)();

  const Lexeme& next(size_t ahead = 0) const { return lexemes_[std::min(at_ + ahead, lexemes_.size() - 1)]; }
  bool is(Lexeme::Kind kind) const { return next().kind == kind; }
  bool is(std::string_view word, size_t ahead = 0) const {
    const Lexeme& lexeme = next(ahead);
    return (lexeme.kind == Lexeme::Kind::kName || lexeme.kind == Lexeme::Kind::kOperator) &&
           lexeme.text == word;
  }
  bool is_any(Words words) const {
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return is(word); });
  }
  const std::string& take() { return lexemes_[std::min(at_++, lexemes_.size() - 1)].text; }
  template <typename What>
  bool accept(What what) {
    if (!is(what)) return false;
    take();
    return true;
  }

  [[noreturn]] void refuse(std::string_view why) const { fail("line {}: {}", next().line, why); }
  [[noreturn]] void miss(std::string_view what) const {
    refuse(fmt::format("expected {}, but found {}", what,
                       is(Lexeme::Kind::kClose) ? "the tag's end" : "'" + printable(next().text) + "'"));
  }
  void expect(std::string_view word) {
    if (!accept(word)) miss(fmt::format("'{}'", word));
  }
  void close() {
    if (!accept(Lexeme::Kind::kClose)) miss("the tag's end");
  }
  std::string name() {
    if (!is(Lexeme::Kind::kName)) miss("a name");
    return take();
  }

  Node* make(Kind kind, Nodes children, std::string text = "") {
    const int line = lexemes_[std::min(at_ - (at_ > 0 ? 1 : 0), lexemes_.size() - 1)].line;
    return &syntax_.nodes.emplace_back(Node{kind, line, std::move(text), std::move(children)});
  }

  const Node* body(Words ends) {
    accept(":");
    close();
    return block(ends);
  }
  // A body that no loop control may leave, with its end.
  const Node* closed_body(std::string_view end) {
    const int loops = std::exchange(loops_, 0);
    const Node* statements = body({end});
    loops_ = loops;
    take();
    return statements;
  }

  const Node* statement() {
    const std::string tag = name();
    if (tag == "if") return if_statement();
    if (tag == "for") return for_statement();
    if (tag == "set") return set_statement();
    if (tag == "macro") return macro_statement();
    if (tag == "filter") return make(Kind::kOutput, {filtered_body("endfilter", /*has_filter=*/true)});
    // transformers marks the assistant's words with it, for training.
    if (tag == "generation")
      return make(Kind::kOutput, {make(Kind::kCaptured, {closed_body("endgeneration")})});
    if (tag == "break" || tag == "continue") {
      if (loops_ == 0) refuse(fmt::format("'{}' is not directly in a loop", tag));
      return make(tag == "break" ? Kind::kBreak : Kind::kContinue, {});
    }
    const bool is_stray = starts_with(tag, "end") || tag == "else" || tag == "elif";
    refuse(fmt::format("the tag '{}' is {}", printable(tag), is_stray ? "out of place" : "not supported"));
  }

  const Node* if_statement() {
    Nodes parts;
    do {
      parts.push_back(tuple(&Parser::disjunction));
      parts.push_back(body({"endif", "elif", "else"}));
    } while (accept("elif"));
    if (accept("else")) parts.push_back(body({"endif"}));
    take();
    return make(Kind::kIf, parts);
  }

  const Node* for_statement() {
    Nodes parts{tuple(&Parser::target)};
    expect("in");
    parts.push_back(tuple(&Parser::disjunction));
    parts.push_back(accept("if") ? expression() : nullptr);
    if (is("recursive")) refuse("a 'recursive' loop is not supported");
    ++loops_;
    parts.push_back(body({"endfor", "else"}));
    --loops_;
    parts.push_back(accept("else") ? body({"endfor"}) : nullptr);
    take();
    return make(Kind::kFor, parts);
  }

  const Node* target() {
    const Deeper deeper(*this);
    if (!accept("(")) return make(Kind::kName, {}, name());
    const Node* names = tuple(&Parser::target);
    expect(")");
    return names;
  }

  const Node* set_statement() {
    const Node* place = tuple(&Parser::target);
    if (place->kind == Kind::kName && accept(".")) place = make(Kind::kAttribute, {place}, name());
    return make(Kind::kSet, {place, accept("=") ? tuple(&Parser::expression)
                                                : filtered_body("endset", /*has_filter=*/false)});
  }

  const Node* filtered_body(std::string_view end, bool has_filter) {
    Node* captured = make(Kind::kCaptured, {});
    const Node* value = has_filter ? filter(captured) : captured;
    while (accept("|")) value = filter(value);
    captured->children = {closed_body(end)};
    return value;
  }

  const Node* macro_statement() {
    const std::string macro = name();
    Nodes parts{nullptr};
    expect("(");
    sequence(")", [&] {
      const std::string parameter = name();
      parts.push_back(make(Kind::kNamed, {accept("=") ? expression() : nullptr}, parameter));
    });
    parts[0] = closed_body("endmacro");
    return make(Kind::kMacro, parts, macro);
  }

  // Items with commas between them, and then `end`.
  template <typename Item>
  void sequence(std::string_view end, const Item& item) {
    while (!is(end)) {
      item();
      if (!accept(",")) break;
    }
    expect(end);
  }

  // One item, or with a comma a tuple.
  const Node* tuple(Rule item) {
    Nodes items{(this->*item)()};
    if (!is(",")) return items.front();
    while (accept(",") && !is(Lexeme::Kind::kClose) && !is_any({")", "in"})) items.push_back((this->*item)());
    return make(Kind::kTuple, items);
  }

  const Node* expression() {
    const Deeper deeper(*this);
    const Node* value = disjunction();
    while (accept("if")) {
      const Node* condition = disjunction();
      value = make(Kind::kConditional, {condition, value, accept("else") ? expression() : nullptr});
    }
    return value;
  }

  const Node* chain(Kind kind, Words operators, Rule operand) {
    const Node* left = (this->*operand)();
    while (is_any(operators)) {
      const std::string name = take();
      left = make(kind, {left, (this->*operand)()}, name);
    }
    return left;
  }
  const Node* disjunction() { return chain(Kind::kOr, {"or"}, &Parser::conjunction); }
  const Node* conjunction() { return chain(Kind::kAnd, {"and"}, &Parser::negation); }
  const Node* negation() {
    const Deeper deeper(*this);
    return accept("not") ? make(Kind::kNot, {negation()}) : comparisons();
  }
  const Node* comparisons() {
    Nodes parts{sum()};
    while (is_any({"==", "!=", "<", "<=", ">", ">=", "in"}) || (is("not") && is("in", 1))) {
      std::string name = take();
      if (name == "not") name += " " + take();
      parts.push_back(make(Kind::kNamed, {sum()}, name));
    }
    return parts.size() == 1 ? parts.front() : make(Kind::kComparisons, parts);
  }
  const Node* sum() { return chain(Kind::kArithmetic, {"+", "-"}, &Parser::concatenation); }
  const Node* concatenation() { return chain(Kind::kArithmetic, {"~"}, &Parser::product); }
  const Node* product() { return chain(Kind::kArithmetic, {"*", "/", "//", "%"}, &Parser::power); }
  const Node* power() { return chain(Kind::kArithmetic, {"**"}, &Parser::filtered); }

  const Node* filtered() {
    for (const Node* value = signed_value();;) {
      if (accept("|")) {
        value = filter(value);
      } else if (accept("is")) {
        value = accept("not") ? make(Kind::kNot, {test(value)}) : test(value);
      } else {
        return value;
      }
    }
  }
  const Node* signed_value() {
    const Deeper deeper(*this);
    if (!is_any({"-", "+"})) return postfixed();
    const std::string sign = take();
    return make(Kind::kSign, {signed_value()}, sign);
  }

  const Node* filter(const Node* input) {
    const std::string called = name();
    return make(Kind::kFilter, accept("(") ? arguments(input) : Nodes{input}, called);
  }
  const Node* test(const Node* input) {
    const std::string called = name();
    if (accept("(")) return make(Kind::kTest, arguments(input), called);
    const bool has_argument = (is(Lexeme::Kind::kName) && !is_any({"else", "or", "and"})) ||
                              is(Lexeme::Kind::kString) || is(Lexeme::Kind::kNumber) || is_any({"[", "{"});
    return make(Kind::kTest, has_argument ? Nodes{input, postfixed()} : Nodes{input}, called);
  }

  Nodes arguments(const Node* first) {
    Nodes all{first};
    sequence(")", [&] {
      if (is_any({"*", "**"}))
        refuse(fmt::format("unpacking arguments by '{}' is not supported", next().text));
      if (!is("=", 1)) return all.push_back(expression());
      const std::string key = name();
      take();
      all.push_back(make(Kind::kNamed, {expression()}, key));
    });
    return all;
  }

  const Node* postfixed() {
    for (const Node* value = primary();;) {
      if (accept(".")) {
        value = is(Lexeme::Kind::kNumber) ? make(Kind::kItem, {value, number()})
                                          : make(Kind::kAttribute, {value}, name());
      } else if (accept("[")) {
        value = subscript(value);
      } else if (accept("(")) {
        value = make(Kind::kCall, arguments(value));
      } else {
        return value;
      }
    }
  }

  const Node* subscript(const Node* object) {
    Nodes parts{object, is(":") ? nullptr : expression()};
    while (parts.size() < 4 && accept(":")) parts.push_back(is_any({":", "]"}) ? nullptr : expression());
    expect("]");
    if (parts.size() == 2) return make(Kind::kItem, parts);
    parts.resize(4);
    return make(Kind::kSlice, parts);
  }

  template <typename T>
  const Node* constant(T value) {
    Node* node = make(Kind::kConstant, {});
    node->constant = value;
    return node;
  }

  const Node* number() {
    const std::string text = take();
    if (const std::optional<Index> integer = parse_count(text)) return constant(int64_t{*integer});
    std::istringstream stream(text);
    stream.imbue(std::locale::classic());
    double value = 0;
    if (text.find_first_of(".eE") == std::string::npos || !(stream >> value)) refuse("a number is too large");
    return constant(value);
  }

  const Node* primary() {
    if (accept("true") || accept("True")) return constant(true);
    if (accept("false") || accept("False")) return constant(false);
    if (accept("none") || accept("None")) return constant(nullptr);
    if (is(Lexeme::Kind::kName)) return make(Kind::kName, {}, take());
    if (is(Lexeme::Kind::kNumber)) return number();
    if (is(Lexeme::Kind::kString)) {
      std::string text;
      while (is(Lexeme::Kind::kString)) text += take();
      return make(Kind::kString, {}, text);
    }
    if (accept("(")) {
      const Node* value = is(")") ? make(Kind::kTuple, {}) : tuple(&Parser::expression);
      expect(")");
      return value;
    }
    Nodes items;
    if (accept("[")) {
      sequence("]", [&] { items.push_back(expression()); });
      return make(Kind::kList, items);
    }
    if (!accept("{")) miss("an expression");
    sequence("}", [&] {
      items.push_back(expression());
      expect(":");
      items.push_back(expression());
    });
    return make(Kind::kDict, items);
  }

  const std::vector<Lexeme> lexemes_;
  Syntax& syntax_;
  size_t at_ = 0;
  int depth_ = 0;
  int loops_ = 0;
};

}  // namespace

void parse(std::string_view source, Syntax& syntax) {
  require(source.size() <= kMaxSourceBytes, "it has {} bytes, but the limit is {}", source.size(),
          kMaxSourceBytes);
  syntax.root = Parser(source, syntax).block({});
}

}  // namespace tolka::text::jinja
