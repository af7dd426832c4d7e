#pragma once

#include "decode/hypotheses.h"
#include "decode/logits_processors.h"
#include "decode/prefix_cache.h"
#include "decode/sources.h"

namespace tolka::decode {

// Keys and values differ by LongRoPE's frequencies too.
inline std::string cache_scope(const Request& request) {
  return request.search().cache_key + (request.search().is_long ? '+' : '-');
}

// A request in the batch.
struct Search {
  Search(Request joining, int first_beam_slot, const model::Config& config, const model::TokenRules& rules)
      : request(std::move(joining)),
        source_length(decode::source_length(request, config)),
        tokens(prompt_of(request, config, rules.start)),
        scope(cache_scope(request)),
        hypotheses(request, rules, source_length),
        first_beam_slot(first_beam_slot),
        settled(static_cast<int>(task().progress.tokens.size())),
        first_score(task().progress.log_probability),
        prefill_length(static_cast<int>(tokens.size()) + settled - 1) {
    tokens.insert(tokens.end(), task().progress.tokens.begin(), task().progress.tokens.end());
  }

  const SearchTask& task() const { return request.search(); }
  // The decoding steps that were launched. Until the first, minus the tokens that are left to prefill.
  int steps() const { return computed - prefill_length; }
  bool decodes() const { return steps() >= 0 && settled + steps() < task().max_length; }
  int position_offset() const { return task().is_long ? ops::kLongPosition : 0; }
  PrefixCache::Sequence sequence() const { return {scope, tokens}; }

  Request request;
  int source_length;
  std::vector<int> tokens;  // The decoder's inputs, as far as they are settled: the prompt and the progress.
  std::string scope;
  Hypotheses hypotheses;
  LogitsProcessors processors;
  PagePool::PageTable pages;
  PrefixCache::Cursor cached;
  Index expected_pages = 0;
  int first_beam_slot;
  int settled;  // The tokens that its progress had when it joined.
  float first_score;
  int prefill_length;  // The inputs before the first decoding step's.
  int computed = 0;    // The positions that are in the KV cache, or in a step that is under way.
  int rows = 1;        // For the next decoding step: the live hypotheses, or more.
  bool has_left = false;
};

using Searches = std::vector<std::shared_ptr<Search>>;

}  // namespace tolka::decode
