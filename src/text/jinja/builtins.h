// What templates can do with values. Each function throws for a name that it does not have.
#pragma once

#include "text/jinja/value.h"

namespace tolka::text::jinja {

// operators.cc
Value calculate(std::string_view name, const Value& left, const Value& right);
bool compare(std::string_view name, const Value& left, const Value& right);
// object.name and object[key]. Each falls back on the other, and then on an undefined value.
Value attribute_of(const Value& object, std::string_view name);
Value item_of(const Value& object, const Value& key);
Value slice_of(const Value& object, const Value& start, const Value& stop, const Value& step);

// methods.cc
// The name, in static memory, if Python's type has such a method; else nothing.
std::string_view find_method(const Value& object, std::string_view name);
Value call_method(const Value& object, std::string_view name, const Arguments& arguments);

// strings.cc
Value call_string_method(const Text& text, std::string_view name, const Arguments& arguments);
Text joined(const Values& items, const Text& separator);
// Python's `pattern % values`.
Text interpolated(const Text& pattern, const Values& values);

// filters.cc
Value apply_filter(std::string_view name, const Value& input, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& input, const Arguments& arguments);

}  // namespace tolka::text::jinja
