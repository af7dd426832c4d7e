#include "compat/programs.h"

namespace tolka::compat {

const std::vector<PeerProgram>& peer_programs() {
  static const std::vector<PeerProgram> programs{
      // cmake/Install.cmake makes a link for each line that starts with a brace and a name.
  };
  return programs;
}

const PeerProgram* find_peer_program(std::string_view name) {
  for (const PeerProgram& program : peer_programs()) {
    if (name == program.name) return &program;
  }
  return nullptr;
}

}  // namespace tolka::compat
