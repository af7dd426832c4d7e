// What AtomicFile and TemporaryFolder leave behind when their process is killed.
#pragma once

#include <functional>

#include "core/files.h"

namespace tolka {

// NAME for NAME.PID-RANDOM.tmp; empty for any other name.
std::string drafted_name(const Path& path);

// Marks a file or a folder as in use for as long as the descriptor is open. False if another has done so. On
// a file system without locks it marks nothing, and is true.
bool try_lock(const Descriptor& file);

// Removes the drafts in `folder` that are not marked as in use, if `is_ours` takes the name that they are
// for.
void remove_abandoned_drafts(const Path& folder, const std::function<bool(const Path&)>& is_ours);

}  // namespace tolka
