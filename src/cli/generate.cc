#include "cli/commands.h"

namespace tolka::cli {

void add_generate(Program& /*program*/) {}

}  // namespace tolka::cli
