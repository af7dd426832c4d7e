// A parsed template.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tolka::text::jinja {

struct Node {
  // Each with its children. One that is optional may be null.
  enum class Kind {
    kString,
    kConstant,
    kName,
    kList,         // The items.
    kTuple,        // The items.
    kDict,         // Keys and values in turn.
    kAttribute,    // The object.
    kItem,         // The object and the key.
    kSlice,        // The object, and optional start, stop and step.
    kCall,         // The function, and arguments.
    kFilter,       // The input, and arguments.
    kTest,         // The input, and arguments.
    kNamed,        // An argument's value, or a parameter's optional default.
    kNot,          // The operand.
    kAnd,          // Two operands.
    kOr,           // Two operands.
    kSign,         // The operand.
    kArithmetic,   // Two operands.
    kComparisons,  // The first operand, and then a kNamed for each operator and its right operand.
    kConditional,  // The condition, the value, and an optional other.
    kCaptured,     // A kBlock, whose output is the value.

    kBlock,   // Statements.
    kOutput,  // An expression.
    kIf,      // Conditions and blocks in turn, and perhaps one more block.
    kFor,     // The target, the sequence, an optional condition, the body, and an optional 'else'.
    kSet,     // The target and the value.
    kMacro,   // The body, and a kNamed for each parameter.
    kBreak,
    kContinue,
  };

  Kind kind;
  int line;
  std::string text;  // A string, a name or an operator.
  std::vector<const Node*> children;
  std::variant<std::nullptr_t, bool, int64_t, double> constant = nullptr;
};

struct Syntax {
  std::deque<Node> nodes;  // Flat, so that freeing a long chain of operators takes no recursion.
  const Node* root = nullptr;
};

void parse(std::string_view source, Syntax& syntax);

}  // namespace tolka::text::jinja
