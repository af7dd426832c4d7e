#pragma once

namespace tolka::train {

// SIGINT or SIGTERM, if one has come since the first call; else 0. Until that call, and the second time, they
// end the process.
int caught_signal();

// For a signal that came to another rank, and perhaps to this one too.
void raise_unless_caught(int signal);

}  // namespace tolka::train
