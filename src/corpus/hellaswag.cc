#include "corpus/hellaswag.h"

#include <algorithm>

#include "core/error.h"
#include "corpus/json_lines.h"
#include "corpus/packing.h"
#include "formats/bad_file.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

constexpr int kEndings = 4;
constexpr size_t kHeaderBytes = 1024;

// Some exports have the label as a string.
int answer_of(const JsonLine& line) {
  const nlohmann::json& label = line.field("label");
  for (int answer = 0; answer < kEndings; ++answer) {
    if (label == answer || label == std::to_string(answer)) return answer;
  }
  line.refuse("label", "0, 1, 2 or 3; the test set has no labels, so use the validation set");
}

HellaSwagItem item_of(const JsonLine& line, const text::Tokenizer& tokenizer) {
  HellaSwagItem item;
  item.context = tokenizer.encode(line.text("ctx"));
  if (item.context.empty()) line.refuse("ctx", "some text");
  const nlohmann::json& endings = line.field("endings");
  if (!endings.is_array() || endings.size() != kEndings) line.refuse("endings", "a list of four strings");
  for (int i = 0; i < kEndings; ++i) {
    if (endings[i].is_string()) item.endings[i] = tokenizer.encode(" " + endings[i].get<std::string>());
    if (item.endings[i].empty()) line.refuse("endings", "a list of four strings");
  }
  item.answer = answer_of(line);
  return item;
}

std::vector<HellaSwagItem> read_json_lines(const std::string& path, const text::Tokenizer& tokenizer) {
  text::LineReader reader(path);
  std::vector<HellaSwagItem> items;
  for (std::string line; reader.next(line);) {
    if (!text::is_blank(line)) items.push_back(item_of(JsonLine(line, reader), tokenizer));
  }
  return items;
}

bool is_tokenized(const std::string& path) {
  constexpr int32_t kMagic = 20240522;
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return false;
  const MappedFile file(path);
  const char* at = file.bytes().data();
  return file.bytes().size() >= sizeof kMagic && unpack<int32_t>(at) == kMagic;
}

// After the header, each item is a run of uint16: a marker, its size in bytes, its index, the answer, the
// number of endings, and then the length and the tokens of the context and of each ending.
std::vector<HellaSwagItem> parse_tokenized(std::string_view bytes, int vocabulary_size) {
  constexpr int kMarker = 65535;
  if (bytes.size() < kHeaderBytes) formats::fail_truncated("its header has only {} bytes", bytes.size());
  const char* at = bytes.data() + sizeof(int32_t);
  const auto version = unpack<int32_t>(at);
  const auto count = unpack<int32_t>(at);
  require(version == 1, "it has version {}, but only version 1 is known", version);
  at = bytes.data() + kHeaderBytes;

  std::vector<HellaSwagItem> items;
  const auto take = [&](Index numbers) {
    if (bytes.end() - at < 2 * numbers)
      formats::fail_truncated("it ends in item {} of {}", items.size(), count);
    return unpack_tokens(at, numbers, 2);
  };
  const auto take_tokens = [&] {
    std::vector<int> tokens = take(take(1)[0]);
    if (tokens.empty()) formats::fail_damaged("item {} has an empty part", items.size());
    const int last = *std::max_element(tokens.begin(), tokens.end());
    require(last < vocabulary_size,
            "item {} has the id {}, but the model has only {} tokens; give the JSON Lines form", items.size(),
            last, vocabulary_size);
    return tokens;
  };
  while (static_cast<Index>(items.size()) < count) {
    const char* start = at;
    const std::vector<int> head = take(5);
    if (head[0] != kMarker || head[3] >= kEndings || head[4] != kEndings) {
      formats::fail_damaged("no item starts at byte {}", start - bytes.data());
    }
    HellaSwagItem item{take_tokens(), {}, head[3]};
    for (std::vector<int>& ending : item.endings) ending = take_tokens();
    if (at - start != head[1])
      formats::fail_damaged("item {} is not of the size that it states", items.size());
    items.push_back(std::move(item));
  }
  if (at != bytes.end()) formats::fail_damaged("it goes on after its {} items", count);
  return items;
}

}  // namespace

std::vector<HellaSwagItem> read_tokenized_hellaswag(const std::string& path, int vocabulary_size) {
  require(is_tokenized(path), "{} is not llm.c's tokenized HellaSwag", path);
  const MappedFile file(path);
  try {
    std::vector<HellaSwagItem> items = parse_tokenized(file.bytes(), vocabulary_size);
    require(!items.empty(), "it has no HellaSwag items");
    return items;
  } catch (const Error& error) {
    fail("cannot read {}: {}", path, error.what());
  }
}

std::vector<HellaSwagItem> read_hellaswag(const std::string& path, const text::Tokenizer& tokenizer) {
  if (is_tokenized(path)) return read_tokenized_hellaswag(path, static_cast<int>(tokenizer.pieces().size()));
  std::vector<HellaSwagItem> items = read_json_lines(path, tokenizer);
  require(!items.empty(), "{} has no HellaSwag items", path);
  return items;
}

}  // namespace tolka::corpus
