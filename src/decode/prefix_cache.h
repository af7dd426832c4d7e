#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "decode/page_pool.h"

namespace tolka::decode {

// Automatic prefix caching: finds the full pages of the KV cache by the tokens that lead to them.
//
// A page's key is its own tokens and the stamp of the page before it, or for a first page the scope. Keys are
// compared whole, so no collision of hashes can give a request another's keys and values.
class PrefixCache {
 public:
  // How far along its tokens a request has come.
  struct Cursor {
    Index pages = 0;
    Index stamp = 0;  // Of the last of them.
  };
  struct Sequence {
    const std::string& scope;
    const std::vector<int>& tokens;
  };

  explicit PrefixCache(PagePool& pages) : pages_(pages) {}

  // The page after the cursor, which then moves, if it is cached and lies within the first `length` tokens.
  std::optional<int> next(const Sequence& sequence, Index length, Cursor& cursor) const;
  // Enters the table's pages from the cursor on, as far as `length` tokens fill them.
  void add(const Sequence& sequence, Index length, const PagePool::PageTable& table, Cursor& cursor);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    int page;
    Index stamp;  // The entry is stale if the page now has another.
  };

  PagePool& pages_;
  std::unordered_map<std::string, Entry> entries_;
  std::vector<std::string> keys_;  // By page: the last that it was entered under.
};

}  // namespace tolka::decode
