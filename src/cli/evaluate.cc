#include "cli/commands.h"

namespace tolka::cli {

void add_evaluate(Program& /*program*/) {}

}  // namespace tolka::cli
