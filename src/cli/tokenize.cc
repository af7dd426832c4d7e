#include "cli/commands.h"

namespace tolka::cli {

void add_tokenize(Program& /*program*/) {}

}  // namespace tolka::cli
