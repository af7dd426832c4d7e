#include "formats/containers/pickle.h"

#include <map>

namespace tolka::formats {
namespace {

using Kind = PickleValue::Kind;

// A tensor takes about 35 opcodes. Each adds at most one value, so this bounds memory too.
constexpr Index kMaxOpcodes = 2'000'000;
constexpr size_t kMaxGlobalNameBytes = 200;
constexpr std::string_view kOrderedDict = "collections.OrderedDict";

enum class Opcode : std::uint8_t {
  kProtocol = 0x80,
  kFrame = 0x95,
  kStop = '.',
  kMark = '(',
  kNone = 'N',
  kTrue = 0x88,
  kFalse = 0x89,
  kUnsigned1 = 'K',
  kUnsigned2 = 'M',
  kSigned4 = 'J',
  kLong = 0x8a,
  kFloat = 'G',
  kText1 = 0x8c,
  kText4 = 'X',
  kText8 = 0x8d,
  kBytes1 = 'C',
  kBytes4 = 'B',
  kBytes8 = 0x8e,
  kPython2String1 = 'U',
  kPython2String4 = 'T',
  kTuple0 = ')',
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTuple = 't',
  kEmptyList = ']',
  kAppend = 'a',
  kAppends = 'e',
  kEmptyDict = '}',
  kSetItem = 's',
  kSetItems = 'u',
  kPut1 = 'q',
  kPut4 = 'r',
  kMemoize = 0x94,
  kGet1 = 'h',
  kGet4 = 'j',
  kGlobal = 'c',
  kStackGlobal = 0x93,
  kReduce = 'R',
  kNewObject = 0x81,
  kBuild = 'b',
  kPersistentId = 'Q',
};

}  // namespace

class Pickle::Interpreter {
 public:
  Interpreter(Pickle& pickle, ByteReader& reader, const GlobalFilter& allowed)
      : pickle_(pickle), reader_(reader), allowed_(allowed) {}

  const PickleValue* run() {
    for (Index count = 0; count < kMaxOpcodes; ++count) {
      const auto opcode = static_cast<Opcode>(reader_.number(1));
      if (opcode == Opcode::kStop) return pop();
      execute(opcode);
    }
    fail("its pickle has more than {} opcodes; save the weights as safetensors", kMaxOpcodes);
  }

 private:
  using Items = std::vector<const PickleValue*>;

  void execute(Opcode opcode) {
    switch (opcode) {
      case Opcode::kProtocol: return check_protocol(reader_.number(1));
      case Opcode::kFrame: return reader_.skip(8);  // Only a hint for buffering.
      case Opcode::kMark: return marks_.push_back(stack_.size());
      case Opcode::kNone: return push_text(Kind::kNone, {});
      case Opcode::kTrue: return push_integer(1);
      case Opcode::kFalse: return push_integer(0);
      case Opcode::kUnsigned1: return push_integer(static_cast<Index>(reader_.number(1)));
      case Opcode::kUnsigned2: return push_integer(static_cast<Index>(reader_.number(2)));
      case Opcode::kSigned4: return push_signed(4);
      case Opcode::kLong: return push_signed(reader_.number(1));
      case Opcode::kFloat: return push_text(Kind::kOpaque, reader_.take(8));
      case Opcode::kText1:
      case Opcode::kBytes1:
      case Opcode::kPython2String1: return push_string(1);
      case Opcode::kText4:
      case Opcode::kBytes4:
      case Opcode::kPython2String4: return push_string(4);
      case Opcode::kText8:
      case Opcode::kBytes8: return push_string(8);
      case Opcode::kTuple0: return push_items(Kind::kTuple, {});
      case Opcode::kTuple1: return push_items(Kind::kTuple, pop_items(1));
      case Opcode::kTuple2: return push_items(Kind::kTuple, pop_items(2));
      case Opcode::kTuple3: return push_items(Kind::kTuple, pop_items(3));
      case Opcode::kTuple: return push_items(Kind::kTuple, pop_to_mark());
      case Opcode::kEmptyList: return push_items(Kind::kList, {});
      case Opcode::kAppend: return extend(Kind::kList, pop_items(1));
      case Opcode::kAppends: return extend(Kind::kList, pop_to_mark());
      case Opcode::kEmptyDict: return push_items(Kind::kDict, {});
      case Opcode::kSetItem: return extend(Kind::kDict, pop_items(2));
      case Opcode::kSetItems: return extend(Kind::kDict, pop_to_mark());
      case Opcode::kPut1: return remember(reader_.number(1));
      case Opcode::kPut4: return remember(reader_.number(4));
      case Opcode::kMemoize: return remember(memo_.size());
      case Opcode::kGet1: return recall(reader_.number(1));
      case Opcode::kGet4: return recall(reader_.number(4));
      case Opcode::kGlobal: return read_global();
      case Opcode::kStackGlobal: return pop_global();
      case Opcode::kReduce:
      case Opcode::kNewObject: return reduce();
      case Opcode::kBuild: return build();
      case Opcode::kPersistentId: return push_items(Kind::kPersistentId, pop_items(1));
      default:
        fail(
            "its pickle has opcode {:#04x}, which a file of weights does not need; download the file again, "
            "or "
            "save the weights as safetensors",
            static_cast<int>(opcode));
    }
  }

  static void check_protocol(std::uint64_t protocol) {
    require(protocol >= 2 && protocol <= 5,
            "its pickle has protocol {}, and Tolka reads 2 to 5; save the weights as safetensors", protocol);
  }

  void push(PickleValue value) { stack_.push_back(&pickle_.values_.emplace_back(std::move(value))); }
  void push_integer(Index value) { push({Kind::kInteger, value, {}, {}}); }
  void push_text(Kind kind, std::string_view text) { push({kind, 0, text, {}}); }
  void push_items(Kind kind, Items items) { push({kind, 0, {}, std::move(items)}); }
  void push_string(size_t length_width) {
    push_text(Kind::kString, reader_.take(reader_.number(length_width)));
  }

  void push_signed(size_t width) {
    if (width > 8) return push_text(Kind::kOpaque, reader_.take(width));
    const std::uint64_t sign = width == 0 ? 0 : std::uint64_t{1} << (8 * width - 1);
    push_integer(static_cast<Index>((reader_.number(width) ^ sign) - sign));
  }

  // What lies under the latest mark is out of reach until the mark is popped.
  void require_values(size_t count) const {
    const size_t floor = marks_.empty() ? 0 : marks_.back();
    if (stack_.size() - floor < count) fail_damaged("its pickle takes a value from an empty stack");
  }

  PickleValue* top() const {
    require_values(1);
    return stack_.back();
  }

  const PickleValue* pop() {
    const PickleValue* value = top();
    stack_.pop_back();
    return value;
  }

  Items pop_items(size_t count) {
    require_values(count);
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty()) fail_damaged("its pickle closes a group that it never opened");
    Items items = pop_items(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void extend(Kind kind, const Items& items) {
    PickleValue& target = *top();
    if (!allowed_ && target.kind == Kind::kCall) target = {kind, 0, {}, {}};
    if (target.kind != kind || (kind == Kind::kDict && items.size() % 2 != 0)) {
      fail_damaged("its pickle adds items to a value that cannot take them");
    }
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  void remember(std::uint64_t key) { memo_[key] = top(); }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail_damaged("its pickle refers to value {}, which it never stored", key);
    stack_.push_back(found->second);
  }

  void read_global() {
    const std::string_view module = reader_.line();
    push_global(module, reader_.line());
  }

  void pop_global() {
    const Items parts = pop_items(2);
    if (parts[0]->kind != Kind::kString || parts[1]->kind != Kind::kString) {
      fail_damaged("its pickle has a global whose name is not text");
    }
    push_global(parts[0]->text, parts[1]->text);
  }

  void push_global(std::string_view module, std::string_view member) {
    std::string name =
        fmt::format("{}.{}", module.substr(0, kMaxGlobalNameBytes), member.substr(0, kMaxGlobalNameBytes));
    if (name != kOrderedDict && allowed_ && !allowed_(name)) {
      fail(
          "its pickle refers to {}, which is not part of a plain state dict, and Tolka runs no pickled code; "
          "if "
          "you trust the file, load it in PyTorch and save its state_dict() as safetensors",
          printable(name));
    }
    push_text(Kind::kGlobal, *pickle_.global_names_.insert(std::move(name)).first);
  }

  void reduce() {
    const PickleValue* arguments = pop();
    const PickleValue* callee = pop();
    if ((allowed_ && callee->kind != Kind::kGlobal) || arguments->kind != Kind::kTuple) {
      fail_damaged("its pickle has a call with no function or no arguments");
    }
    if (callee->text != kOrderedDict) return push({Kind::kCall, 0, callee->text, {arguments}});
    require(arguments->items.empty(),
            "its pickle builds an OrderedDict as Python 2 did; load it in PyTorch and save it again");
    push_items(Kind::kDict, {});
  }

  // Sets attributes. A state dict has one, _metadata, whose module versions do not matter here.
  void build() {
    pop();
    if (top()->kind != Kind::kDict && allowed_)
      fail_damaged("its pickle sets attributes on something other than a dict");
  }

  Pickle& pickle_;
  ByteReader& reader_;
  const GlobalFilter& allowed_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::map<std::uint64_t, PickleValue*> memo_;
};

Pickle::Pickle(ByteReader& reader, const GlobalFilter& allowed) {
  root_ = Interpreter(*this, reader, allowed).run();
}

}  // namespace tolka::formats
