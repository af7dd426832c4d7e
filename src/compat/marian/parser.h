#pragma once

#include "compat/marian/settings.h"

namespace tolka::compat::marian {

// Reads a command line and the config files that it names: flags over later files over earlier ones over
// defaults. Throws an OptionError for an unknown or a refused option. For --help, --version and --dump-config
// it prints the answer and returns nothing.
std::optional<Settings> parse_settings(const std::string& program, const OptionTable& table,
                                       const std::vector<std::string>& arguments);

}  // namespace tolka::compat::marian
