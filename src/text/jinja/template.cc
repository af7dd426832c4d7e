// The interpreter, which walks the syntax tree.

#include "text/jinja/template.h"

#include <ctime>
#include <list>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/printing.h"
#include "text/jinja/syntax.h"

namespace tolka::text::jinja {

// The template has one, and so has each call of a macro, each turn of a loop and each captured block.
struct Scope {
  std::shared_ptr<Scope> outer;
  Vector<std::pair<std::string_view, Value>> names;

  Value* find_own(std::string_view name) {
    Budget::scan(names.size() * name.size());
    for (auto& entry : names) {
      if (entry.first == name) return &entry.second;
    }
    return nullptr;
  }
  void set(std::string_view name, Value value) {
    Value* place = find_own(name);
    (place != nullptr ? *place : names.emplace_back(name, Value()).second) = std::move(value);
  }
};

namespace {

using Kind = Node::Kind;
using Json = nlohmann::ordered_json;
using SharedScope = std::shared_ptr<Scope>;

constexpr int kMaxDepth = 400;         // Of expressions, blocks and calls together.
constexpr size_t kMaxRange = 100'000;  // As in Jinja's sandbox.

SharedScope scope_in(SharedScope outer) {
  return std::allocate_shared<Scope>(Counted<Scope>(), Scope{std::move(outer), {}});
}

Value value_of(const Json& json, bool is_quoted, int depth) {
  require(depth < kMaxDepth, "the variables are nested too deeply");
  if (json.is_string()) return Text(json.get_ref<const std::string&>(), is_quoted);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number())
    return json.is_number_float() ? Value(json.get<double>()) : Value(json.get<int64_t>());
  if (json.is_null()) return nullptr;
  Values items;
  Entries entries;
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_array()) {
      items.push_back(value_of(*item, true, depth + 1));
    } else {
      entries.emplace_back(Text(item.key(), true), value_of(*item, item.key() != "role", depth + 1));
    }
  }
  return json.is_array() ? Value(std::move(items)) : Value(std::move(entries));
}

Value range(const Arguments& arguments) {
  const auto [first, second, third] = arguments.bind("start", "stop", "step");
  const int64_t stop = (second.is_undefined() ? first : second).integer();
  const int64_t step = third.is_undefined() ? 1 : third.integer();
  require(step != 0, "a range's step is 0");
  Values items;
  for (int64_t i = second.is_undefined() ? 0 : first.integer(); step > 0 ? i < stop : i > stop;) {
    require(items.size() < kMaxRange, "a range has more than {} numbers", kMaxRange);
    items.emplace_back(i);
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return {std::move(items), ListKind::kView};
}

Value time_now(const Text& format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 1024> text{};
  Budget::scan(format.size() + text.size());
  // The leading space tells an empty result from one that does not fit.
  const size_t size = std::strftime(text.data(), text.size(), (" " + std::string(format.bytes())).c_str(),
                                    localtime_r(&now, &parts));
  require(size > 0, "the result of strftime_now is too long");
  return Text({text.data() + 1, size - 1}, format.quoted().find('\1') != std::string_view::npos);
}

Entries entries_of(const Arguments& arguments) {
  require(arguments.positional.size() <= 1, "a dictionary is made of at most one other value");
  Entries entries;
  for (const Value& given : arguments.positional) {
    if (given.if_dict() != nullptr) {
      entries = given.dict();
      continue;
    }
    for (const Value& pair : items_of(given))
      assign(entries, item_of(pair, size_t{0}), item_of(pair, size_t{1}));
  }
  for (const auto& [name, value] : arguments.named) assign(entries, Text(name), value);
  return entries;
}

class Interpreter {
 public:
  int line() const { return line_; }

  Text render(const Node& root, const Json& variables) {
    const SharedScope scope = scope_in(nullptr);
    for (const char* name :
         {"range", "dict", "namespace", "raise_exception", "strftime_now", "lipsum", "cycler", "joiner"})
      scope->set(name, Function{name});
    for (auto item = variables.begin(); item != variables.end(); ++item)
      scope->set(item.key(), value_of(*item, /*is_quoted=*/false, 0));
    return captured(root, scope);
  }

 private:
  enum class Flow { kOn, kBreak, kContinue };

  struct Deeper {
    Deeper(Interpreter& interpreter, const Node& node) : depth(interpreter.depth_) {
      interpreter.line_ = node.line;
      Budget::step();
      if (++depth > kMaxDepth) fail("expressions, blocks and calls are nested more than {} deep", kMaxDepth);
    }
    ~Deeper() { --depth; }
    int& depth;
  };

  Text captured(const Node& block, const SharedScope& outer) {
    Text output;
    run(block, scope_in(outer), output);
    return output;
  }

  Flow run(const Node& node, const SharedScope& scope, Text& output) {
    const Deeper deeper(*this, node);
    const std::vector<const Node*>& parts = node.children;
    switch (node.kind) {
      case Kind::kBlock:
        for (const Node* statement : parts) {
          if (const Flow flow = run(*statement, scope, output); flow != Flow::kOn) return flow;
        }
        break;
      case Kind::kOutput: print(evaluate(*parts[0], scope), output); break;
      case Kind::kIf:
        for (size_t i = 0; i < parts.size(); i += 2) {
          if (i + 1 == parts.size()) return run(*parts[i], scope, output);
          if (evaluate(*parts[i], scope).is_true()) return run(*parts[i + 1], scope, output);
        }
        break;
      case Kind::kFor: return loop(node, scope, output);
      case Kind::kSet: store(*parts[0], evaluate(*parts[1], scope), scope); break;
      case Kind::kMacro: scope->set(node.text, Function{node.text, &node, scope}); break;
      default: return node.kind == Kind::kBreak ? Flow::kBreak : Flow::kContinue;
    }
    return Flow::kOn;
  }

  void store(const Node& target, Value value, const SharedScope& scope) {
    if (target.kind == Kind::kName) return scope->set(target.text, std::move(value));
    if (target.kind == Kind::kAttribute) {
      const Value object = evaluate(*target.children[0], scope);
      if (object.if_namespace() == nullptr) object.refuse("a namespace");
      return assign(object.if_namespace()->entries, Text(target.text), std::move(value));
    }
    const Values items = items_of(value);
    require(items.size() == target.children.size(), "{} values are unpacked into {} names", items.size(),
            target.children.size());
    for (size_t i = 0; i < items.size(); ++i) store(*target.children[i], items[i], scope);
  }

  static Value loop_state(const Values& keys, const Values& items, size_t i) {
    const size_t count = items.size();
    const Value values[] = {i + 1,
                            i,
                            count - i,
                            count - i - 1,
                            i == 0,
                            i + 1 == count,
                            count,
                            size_t{1},
                            size_t{0},
                            i > 0 ? items[i - 1] : Value(),
                            i + 1 < count ? items[i + 1] : Value()};
    Entries entries;
    entries.reserve(keys.size());
    for (size_t key = 0; key < keys.size(); ++key) entries.emplace_back(keys[key], values[key]);
    return entries;
  }

  Flow loop(const Node& node, const SharedScope& scope, Text& output) {
    const auto scope_for = [&](const Value& item) {
      SharedScope inner = scope_in(scope);
      store(*node.children[0], item, inner);
      return inner;
    };
    Values items = items_of(evaluate(*node.children[1], scope));
    if (const Node* condition = node.children[2]) {
      const auto fails = [&](const Value& item) { return !evaluate(*condition, scope_for(item)).is_true(); };
      items.erase(std::remove_if(items.begin(), items.end(), fails), items.end());
    }
    // Jinja runs 'else' unless some turn has reached the end of the body.
    bool has_finished_one = false;
    for (size_t i = 0; i < items.size(); ++i) {
      const SharedScope inner = scope_for(items[i]);
      inner->set("loop", loop_state(loop_keys_, items, i));
      const Flow flow = run(*node.children[3], inner, output);
      if (flow == Flow::kBreak) break;
      has_finished_one = has_finished_one || flow == Flow::kOn;
    }
    const Node* otherwise = node.children[4];
    return has_finished_one || otherwise == nullptr ? Flow::kOn : run(*otherwise, scope_in(scope), output);
  }

  Value evaluate(const Node& node, const SharedScope& scope) {
    const Deeper deeper(*this, node);
    const auto part = [&](size_t i) { return evaluate(*node.children[i], scope); };
    switch (node.kind) {
      case Kind::kString: return Text(node.text);
      case Kind::kConstant: return std::visit([](auto constant) { return Value(constant); }, node.constant);
      case Kind::kName:
        for (Scope* holder = scope.get(); holder != nullptr; holder = holder->outer.get()) {
          if (const Value* value = holder->find_own(node.text)) return *value;
        }
        return Undefined{node.text};
      case Kind::kAttribute: return attribute_of(part(0), node.text);
      case Kind::kNot: return !part(0).is_true();
      case Kind::kAnd:
      case Kind::kOr: {
        const Value left = part(0);
        return left.is_true() == (node.kind == Kind::kOr) ? left : part(1);
      }
      case Kind::kSign: return calculate("*", node.text == "-" ? int64_t{-1} : int64_t{1}, number(part(0)));
      case Kind::kComparisons: return holds(node, scope);
      case Kind::kConditional:
        return part(0).is_true() ? part(1) : node.children[2] != nullptr ? part(2) : Value();
      case Kind::kCaptured: return captured(*node.children[0], scope);
      default: return combine(node, scope);
    }
  }

  static const Value& number(const Value& value) {
    if (!value.is_number()) value.refuse("a number");
    return value;
  }

  bool holds(const Node& node, const SharedScope& scope) {
    Value left = evaluate(*node.children[0], scope);
    for (size_t i = 1; i < node.children.size(); ++i) {
      const Value right = evaluate(*node.children[i]->children[0], scope);
      if (!compare(node.children[i]->text, left, right)) return false;
      left = right;
    }
    return true;
  }

  // The expressions that need the values of all their children.
  Value combine(const Node& node, const SharedScope& scope) {
    Arguments arguments;
    Values& all = arguments.positional;
    all.reserve(node.children.size());
    for (const Node* child : node.children) {
      if (child != nullptr && child->kind == Kind::kNamed) {
        arguments.named.emplace_back(child->text, evaluate(*child->children[0], scope));
      } else {
        all.push_back(child != nullptr ? evaluate(*child, scope) : nullptr);
      }
    }
    line_ = node.line;
    switch (node.kind) {
      case Kind::kList: return std::move(all);
      case Kind::kTuple: return {std::move(all), ListKind::kTuple};
      case Kind::kDict: {
        Entries entries;
        for (size_t i = 0; i < all.size(); i += 2) assign(entries, all[i], all[i + 1]);
        return entries;
      }
      case Kind::kItem: return item_of(all[0], all[1]);
      case Kind::kSlice: return slice_of(all[0], all[1], all[2], all[3]);
      case Kind::kArithmetic: return calculate(node.text, all[0], all[1]);
      default: break;
    }
    const Value first = all.front();
    all.erase(all.begin());
    if (node.kind == Kind::kFilter) return apply_filter(node.text, first, arguments);
    if (node.kind == Kind::kTest) return apply_test(node.text, first, arguments);
    if (first.if_function() != nullptr) return call(*first.if_function(), arguments);
    if (!first.is_undefined() || node.children[0]->text.empty()) first.refuse("a function");
    fail("the {} '{}' is undefined or not supported",
         node.children[0]->kind == Kind::kName ? "function" : "method", printable(node.children[0]->text));
  }

  Value call(const Function& function, const Arguments& arguments) {
    const std::string_view name = function.name;
    if (function.macro != nullptr) return call_macro(function, arguments);
    if (function.self) return call_method(*function.self, name, arguments);
    if (name == "range") return range(arguments);
    if (name == "dict") return entries_of(arguments);
    if (name == "namespace") return &namespaces_.emplace_back(Namespace{entries_of(arguments)});
    if (name == "strftime_now") return time_now(arguments.bind("format")[0].text());
    if (name == "raise_exception") throw Raised(std::string(printed(arguments.bind("message")[0]).bytes()));
    fail("the function '{}' is not supported", name);
  }

  Value call_macro(const Function& function, const Arguments& arguments) {
    const SharedScope scope = scope_in(function.scope.lock());
    require(scope->outer != nullptr, "the macro '{}' is called after its block has ended",
            printable(function.name));
    const std::vector<const Node*>& parts = function.macro->children;
    std::vector<std::string_view> names;
    for (size_t i = 1; i < parts.size(); ++i) names.emplace_back(parts[i]->text);
    Values values(names.size());
    arguments.bind_into(names, values.data());
    for (size_t i = 0; i < names.size(); ++i) {
      const bool is_given = i < arguments.positional.size() ||
                            std::any_of(arguments.named.begin(), arguments.named.end(),
                                        [&](const auto& named) { return named.first == names[i]; });
      const Node* fallback = parts[i + 1]->children[0];
      scope->set(names[i], is_given              ? values[i]
                           : fallback != nullptr ? evaluate(*fallback, scope)
                                                 : Undefined{names[i]});
    }
    return captured(*parts[0], scope);
  }

  std::list<Namespace, Counted<Namespace>> namespaces_;
  const Values loop_keys_{Text("index"),  Text("index0"),   Text("revindex"), Text("revindex0"),
                          Text("first"),  Text("last"),     Text("length"),   Text("depth"),
                          Text("depth0"), Text("previtem"), Text("nextitem")};
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace

Template::Template(std::string_view source) {
  const auto syntax = std::make_shared<Syntax>();
  parse(source, *syntax);
  syntax_ = syntax;
}

Rendering Template::render(const nlohmann::ordered_json& variables, const Limits& limits) const {
  const Budget budget(limits);
  Interpreter interpreter;
  try {
    const Text text = interpreter.render(*syntax_->root, variables);
    return {std::string(text.bytes()), std::string(text.quoted())};
  } catch (const Raised&) {
    throw;
  } catch (const Error& error) {
    fail("line {}: {}", interpreter.line(), error.what());
  }
}

}  // namespace tolka::text::jinja
