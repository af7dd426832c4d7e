#include "cli/commands.h"

namespace tolka::cli {

void add_convert(Program& /*program*/) {}

}  // namespace tolka::cli
