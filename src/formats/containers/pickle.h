#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.h"
#include "formats/containers/byte_reader.h"

namespace tolka::formats {

// A Python object as a pickle describes it. Nothing is imported or called: a call is only written down.
struct PickleValue {
  enum class Kind {
    kNone,
    kInteger,       // `integer`. Booleans are 0 and 1.
    kOpaque,        // `text` has the bytes of a float, or of an integer wider than 64 bits.
    kString,        // `text`, for str and bytes alike.
    kTuple,         // `items`.
    kList,          // `items`.
    kDict,          // `items` has keys and values in turn. An OrderedDict is one too.
    kGlobal,        // `text` is the name, such as "torch.FloatStorage".
    kCall,          // `text` names the callee, and `items` has one value: the tuple of arguments.
    kPersistentId,  // `items` has one value: the identifier.
  };

  Kind kind = Kind::kNone;
  Index integer = 0;
  std::string_view text;
  std::vector<const PickleValue*> items;
};

// One pickle, of protocol 2 to 5, limited to the opcodes that plain data and torch.save need.
//
// The values lie in one flat pool and do not own each other. Deep nesting and cycles therefore cost nothing
// here, but whoever walks the values must do so to a fixed depth.
class Pickle {
 public:
  using GlobalFilter = std::function<bool(std::string_view name)>;

  // Reads up to the STOP opcode. Any global but OrderedDict is refused unless `allowed` accepts it. Strings
  // point into the reader's bytes. With no filter, objects of any class are passed over, and one that is
  // given items counts as a dict or a list.
  Pickle(ByteReader& reader, const GlobalFilter& allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  const std::deque<PickleValue>& values() const { return values_; }

 private:
  class Interpreter;

  std::deque<PickleValue> values_;
  std::set<std::string> global_names_;
  const PickleValue* root_ = nullptr;
};

}  // namespace tolka::formats
