// `marian`, which trains.
#pragma once

#include "compat/marian/option_table.h"

namespace tolka::compat::marian {

OptionTable training_options();
int run_training(const std::vector<std::string>& arguments);

}  // namespace tolka::compat::marian
