// The commands, apart from the parsing of their flags.
#pragma once

#include "tolka/translator.h"

namespace tolka::cli {

struct CommonArguments {
  std::string model;
  std::string output = "-";
  std::string encoding;
  LoadOptions load;
  bool quiet = false;
  bool stats = false;
};

struct TranslateArguments {
  std::string input = "-";
  TranslateOptions options;
};

struct ScoreArguments {
  std::string source;
  std::string target;
  ScoreOptions options;
};

void translate(const CommonArguments& common, const TranslateArguments& arguments);
void score(const CommonArguments& common, const ScoreArguments& arguments);

}  // namespace tolka::cli
