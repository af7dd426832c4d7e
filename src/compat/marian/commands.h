// Each program is in the file of its name.
#pragma once

#include <string>
#include <vector>
#include "compat/marian/option_table.h"

namespace tolka::compat::marian {

int run_conv(const std::vector<std::string>& arguments);
int run_decoder(const std::vector<std::string>& arguments);
int run_scorer(const std::vector<std::string>& arguments);
int run_vocab(const std::vector<std::string>& arguments);
OptionTable training_options();
int run_training(const std::vector<std::string>& arguments);

}  // namespace tolka::compat::marian
