#pragma once

#include <algorithm>
#include <memory>

#include "decode/page_pool.h"

namespace tolka::decode {

// Prefix caching: the starts of prompts that stay in the KV cache, for any request that starts the same.
class PrefixCache {
 public:
  struct Prompt {
    std::vector<int> tokens;
    std::vector<int> slots;  // Empty until they are filled.
    PagePool::PageTable page_table;
  };
  using Handle = std::shared_ptr<Prompt>;  // A prompt is in use while a request holds one.

  explicit PrefixCache(PagePool& pages) : pages_(pages) {}

  // The slots that all of them hold.
  Index slots() const {
    Index count = 0;
    for (const Handle& prompt : prompts_)
      count += round_up(static_cast<Index>(prompt->tokens.size()), PagePool::kPageSlots);
    return count;
  }

  // One that is there, or a new one with its slots reserved. Null if there is no room.
  Handle find_or_add(std::vector<int> tokens) {
    const auto found = std::find_if(prompts_.begin(), prompts_.end(),
                                    [&](const Handle& prompt) { return prompt->tokens == tokens; });
    if (found != prompts_.end()) {
      std::rotate(found, found + 1, prompts_.end());
      return prompts_.back();
    }
    if (prompts_.size() >= kUsualCount) drop_one();
    Handle prompt = std::make_shared<Prompt>(Prompt{std::move(tokens), {}, {}});
    if (!reserve(prompt->page_table, static_cast<Index>(prompt->tokens.size()))) return nullptr;
    return prompts_.emplace_back(std::move(prompt));
  }

  // PagePool::reserve(), at the cost of prompts that are not in use.
  bool reserve(PagePool::PageTable& page_table, Index count) {
    while (!pages_.reserve(page_table, count)) {
      if (!drop_one()) return false;
    }
    return true;
  }

  // Drops the one that has gone unused the longest, if there is any.
  bool drop_one() {
    const auto idle = std::find_if(prompts_.begin(), prompts_.end(),
                                   [](const Handle& prompt) { return prompt.use_count() == 1; });
    if (idle == prompts_.end()) return false;
    pages_.close((*idle)->page_table);
    prompts_.erase(idle);
    return true;
  }

 private:
  static constexpr size_t kUsualCount = 64;

  PagePool& pages_;
  std::vector<Handle> prompts_;  // The last used last.
};

}  // namespace tolka::decode
