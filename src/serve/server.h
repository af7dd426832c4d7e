#pragma once

#include "serve/settings.h"

namespace tolka::serve {

// Serves until SIGTERM or SIGINT, and then finishes the requests that it has accepted. A second signal drops
// them. `on_ready` gets the address, such as http://127.0.0.1:5000.
void run_server(const Settings& settings, const std::function<void(const std::string&)>& on_ready);

}  // namespace tolka::serve
