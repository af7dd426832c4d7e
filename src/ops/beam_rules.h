// The rules of search, for one request and one step. Every back end runs this very code: NVRTC compiles it
// too, so it keeps to C++14.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

#include "ops/records.h"

namespace tolka {
namespace ops {

inline float minus_infinity() {
#ifdef __CUDACC_RTC__
  return __int_as_float(0xff800000);
#else
  return -INFINITY;
#endif
}

// Yields the extensions of a request's hypotheses, best first, by merging each row's sorted candidates.
class Extensions {
 public:
  struct Extension {
    int parent;  // kNone when there are no more.
    int token;
    float score;
  };

  Extensions(const Lane* lanes, int rows, const Candidate* candidates, int per_row)
      : candidates_(candidates), rows_(rows), per_row_(per_row) {
    for (int row = 0; row < rows; ++row) {
      scores_[row] = lanes[row].score;
      taken_[row] = 0;
    }
  }

  Extension next() {
    Extension best{kNone, 0, minus_infinity()};
    for (int row = 0; row < rows_; ++row) {
      if (taken_[row] == per_row_) continue;
      const Candidate candidate = candidates_[row * per_row_ + taken_[row]];
      const float score = scores_[row] + candidate.log_probability;
      if (candidate.token != kNone && score > best.score) best = {row, candidate.token, score};
    }
    if (best.parent != kNone) ++taken_[best.parent];
    return best;
  }

 private:
  const Candidate* candidates_;
  int rows_;
  int per_row_;
  float scores_[kMaxBeam];
  int taken_[kMaxBeam];
};

inline float normalized_score(const StepRequest& request, float score, int length) {
  if (request.length_penalty == 1) return score / static_cast<float>(length);
  return score / powf(static_cast<float>(length), request.length_penalty);
}

inline void record_ended_score(Lane* lanes, int beam, float score) {
  for (int i = 0; i < beam; ++i) {
    const float held = lanes[i].ended_score;
    if (score <= held) continue;
    lanes[i].ended_score = score;
    score = held;
  }
}

inline bool search_is_over(const StepRequest& request, const Lane* lanes) {
  const float worst_ended = lanes[request.beam - 1].ended_score;
  if (worst_ended == minus_infinity()) return false;
  if (request.stop_rule == StopRule::kWhenFull || request.beam == 1) return true;
  const bool gains_by_growing = request.stop_rule == StopRule::kWhenHopeless && request.length_penalty > 0;
  const int length = gains_by_growing ? request.max_length + request.appends_end : request.position + 1;
  return normalized_score(request, lanes[0].score, length) <= worst_ended;
}

// Of the best `beam` extensions, those by the end token end, and at the length limit all do. The best `beam`
// that do not end live on. Each row needs beam + 1 candidates for that; one will do for a beam of 1.
// `candidates`, `lanes` and `choices` point at the request's own.
inline void advance_beam(const StepRequest& request, int end_token, const Candidate* candidates, int per_row,
                         Lane* lanes, Choice* choices) {
  const int beam = request.beam;
  for (int i = 0; i < beam; ++i) {
    if (request.position == 0)
      lanes[i] = {i == 0 ? request.first_score : minus_infinity(), 0, minus_infinity()};
    choices[i] = {kNone, 0, 0, kNone, 0, 0, 0};
  }
  Extensions extensions(lanes, request.rows, candidates, per_row);
  const bool at_limit = request.position + 1 == request.max_length;
  int live = 0;
  int ended = 0;
  for (int rank = 0; at_limit ? rank < beam : live < beam; ++rank) {
    const Extensions::Extension next = extensions.next();
    if (next.parent == kNone) break;
    if (next.token != end_token && !at_limit) {
      lanes[live].score = choices[live].log_probability = next.score;
      lanes[live].token = choices[live].token = next.token;
      choices[live++].parent = next.parent;
    } else if (rank < beam) {
      const int length = request.position + 1 + (next.token == end_token ? 0 : request.appends_end);
      Choice& choice = choices[ended++];
      choice.ended_parent = next.parent;
      choice.ended_token = next.token;
      choice.ended_log_probability = next.score;
      choice.ended_score = normalized_score(request, next.score, length);
      record_ended_score(lanes, beam, choice.ended_score);
    }
  }
  if (search_is_over(request, lanes)) live = 0;
  for (int i = live; i < beam; ++i) {
    lanes[i].score = minus_infinity();
    choices[i].parent = kNone;
  }
}

// The positions [first, end) in which the lanes' histories must follow their hypotheses after a step.
// Prefilled cells start in the first lane alone, and from then on are the same in all.
struct HistoryRange {
  int first;
  int end;
};

inline HistoryRange moving_history(const StepRequest& request) {
  if (request.beam == 1) return {0, 0};
  return {request.position == 0 ? 0 : request.prefilled, request.prefilled + request.position + 1};
}

// Makes one position of the lanes' histories follow their hypotheses. `cells` points at the first lane's
// entry, and lanes are `stride` apart.
inline void follow_parents(const Choice* choices, int beam, int* cells, long long stride) {
  int inherited[kMaxBeam];
  int live = 0;
  for (; live < beam && choices[live].parent != kNone; ++live) {
    inherited[live] = cells[choices[live].parent * stride];
  }
  for (int i = 0; i < live; ++i) cells[i * stride] = inherited[i];
}

}  // namespace ops
}  // namespace tolka
