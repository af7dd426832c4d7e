#include "cli/commands.h"

namespace tolka::cli {

void add_transcribe(Program& /*program*/) {}

}  // namespace tolka::cli
