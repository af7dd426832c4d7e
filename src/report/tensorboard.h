// The records of a TensorBoard event file, ready to be written one after another. Times are Unix seconds.
#pragma once

#include <string>
#include <string_view>

#include "core/dtype.h"

namespace tolka::report {

// What a file starts with. It also tells a TensorBoard that is watching to forget the folder's earlier files.
std::string opening_events(double time);

std::string scalar_event(double time, Index step, std::string_view name, double value);
std::string text_event(double time, Index step, std::string_view name, std::string_view text);

}  // namespace tolka::report
