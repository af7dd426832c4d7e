// What a model's files say about how to decode with it.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/records.h"

namespace tolka::model {

// The same for every request.
struct TokenRules {
  int start = 0;
  int end = 0;
  std::vector<int> banned;   // Rising, with no repeats, and without the end token.
  bool renormalize = false;  // After the bans.
  bool appends_end = false;  // See ops::StepRequest.
};

constexpr float kMaxTemperature = 100;

// The logits are divided by the temperature, then cut to the top k, then to the top p. Ties stay together.
struct Sampling {
  float temperature = 0;  // 0 searches and does not sample.
  int top_k = 0;          // 0 keeps all.
  float top_p = 1;        // The likeliest tokens stay, until their probabilities sum to this.
  std::uint64_t seed = 0;
};

// Each request has its own. Lengths are in tokens, without the end token.
struct SearchOptions {
  int beam = 4;
  int min_length = 0;
  int max_length = 0;
  float length_penalty = 1;  // An ended hypothesis's score is divided by its length to this power.
  ops::StopRule stop_rule = ops::StopRule::kWhenBehind;
  Sampling sampling = {};  // It needs a beam of 1.
};

}  // namespace tolka::model
