#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace tolka::api {

// Bytes of a text, or words of a list.
struct Span {
  size_t start = 0;
  size_t end = 0;

  size_t size() const { return end - start; }
  bool empty() const { return start == end; }
  bool overlaps(Span other) const { return start < other.end && other.start < end; }
  std::string_view of(std::string_view text) const { return text.substr(start, size()); }
};

// `part` is a view into `text`.
inline Span span_of(std::string_view part, std::string_view text) {
  const auto start = static_cast<size_t>(part.data() - text.data());
  return {start, start + part.size()};
}

// The first item that ends after `offset`. The items have a `span`, are in order, and do not overlap.
template <typename Item>
auto first_after(const std::vector<Item>& items, size_t offset) {
  return std::partition_point(items.begin(), items.end(),
                              [&](const Item& item) { return item.span.end <= offset; });
}

template <typename Item>
bool any_overlaps(const std::vector<Item>& items, Span span) {
  const auto item = first_after(items, span.start);
  return item != items.end() && item->span.overlaps(span);
}

template <typename Item>
void sort_by_start(std::vector<Item>& items) {
  std::stable_sort(items.begin(), items.end(),
                   [](const Item& a, const Item& b) { return a.span.start < b.span.start; });
}

}  // namespace tolka::api
