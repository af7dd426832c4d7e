#pragma once

#include "compat/marian/settings.h"
#include "decode/request.h"

namespace tolka::compat::marian {

// The optional fields of an output line, by the options alignment and word-scores.
class Details {
 public:
  explicit Details(const Settings& settings);

  bool has_alignment() const { return form_ != Form::kNone; }
  // Each with " ||| " in front.
  std::string of(const decode::Result& result) const;

 private:
  enum class Form { kNone, kHard, kSoft, kThreshold };

  std::string alignment(const decode::Result& result) const;

  Form form_ = Form::kNone;
  float threshold_ = 0;
  bool has_word_scores_;
};

}  // namespace tolka::compat::marian
