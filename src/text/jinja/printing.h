#pragma once

#include "text/jinja/value.h"

namespace tolka::text::jinja {

// Appends what Python's str() gives.
void print(const Value& value, Text& output);
Text printed(const Value& value);

// transformers' tojson, which is Python's json.dumps().
Text to_json(const Value& value, const Arguments& arguments);

}  // namespace tolka::text::jinja
