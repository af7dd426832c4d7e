#pragma once

#include <string>
#include <vector>

namespace tolka::compat::llmc {

int run_train_gpt2(const std::vector<std::string>& arguments);

}  // namespace tolka::compat::llmc
