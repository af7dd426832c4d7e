// The peers' programs. Each runs as `tolka NAME ...`, and through a link called NAME.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tolka::compat {

struct PeerProgram {
  const char* name;
  const char* help;  // One line.
  // Gets the words after the name, and returns the exit status. It throws an OptionError for wrong usage.
  int (*run)(const std::vector<std::string>& arguments);
};

const std::vector<PeerProgram>& peer_programs();
// Null if there is none.
const PeerProgram* find_peer_program(std::string_view name);

}  // namespace tolka::compat
