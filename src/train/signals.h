#pragma once

namespace tolka::train {

// SIGINT or SIGTERM, if one has come since the first call; else 0. Until that call, and the second time, they
// end the process.
int caught_signal();

}  // namespace tolka::train
