#pragma once

#include "distill/stages.h"
#include "tolka/translator.h"

namespace tolka::distill {

// A set of pairs to judge translators on.
class Trial {
 public:
  struct Result {
    std::vector<std::string> translations;
    double bleu = 0;
    double chrf = 0;
    double seconds = 0;
  };

  Trial(const corpus::ParallelFiles& files, const std::string& from, const std::string& to, int beam);

  const std::vector<std::string>& sources() const { return sources_; }
  Result run(const Translator& translator) const;

 private:
  std::vector<std::string> sources_;
  std::vector<std::string> references_;
  TranslateOptions options_;
};

}  // namespace tolka::distill
