#include "documents/readers.h"

#include <algorithm>

#include "core/ascii.h"

namespace tolka::documents {
namespace {

class PlainText final : public Document {
 public:
  explicit PlainText(std::string text) : text_(std::move(text)) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    size_t start = starts_with(text_, kByteOrderMark) ? kByteOrderMark.size() : 0;
    for (Index line = 1; start < text_.size(); ++line) {
      const size_t end = std::min(text_.find_first_of("\r\n", start), text_.size());
      if (end > start) {
        passages.push_back({{{Inline::kText, text_.substr(start, end - start)}}, line});
        starts_.push_back(start);
      }
      start = end + (text_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
  }

  std::string write(const std::vector<Inlines>& translations) const override {
    std::string result;
    size_t done = 0;
    for (size_t i = 0; i < passages.size(); ++i) {
      result.append(text_, done, starts_[i] - done);
      for (const Inline& run : translations[i]) result += run.text;
      done = starts_[i] + passages[i].content.front().text.size();
    }
    return result.append(text_, done);
  }

 private:
  std::string text_;
  std::vector<size_t> starts_;  // By passage.
};

}  // namespace

std::unique_ptr<Document> read_plain_text(std::string_view bytes, const ReadOptions& options) {
  return std::make_unique<PlainText>(decoded(bytes, options.encoding));
}

}  // namespace tolka::documents
