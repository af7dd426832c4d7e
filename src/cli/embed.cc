#include "cli/commands.h"

namespace tolka::cli {

void add_embed(Program& /*program*/) {}

}  // namespace tolka::cli
