#include "cli/commands.h"

namespace tolka::cli {

void add_train(Program& /*program*/) {}

}  // namespace tolka::cli
