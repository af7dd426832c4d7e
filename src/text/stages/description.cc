#include "text/stages/description.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace tolka::text {
namespace {

using Json = nlohmann::json;

// The library copies, compares and prints nested values by recursion.
constexpr size_t kMaxDepth = 32;

void add_merge(std::string_view pair, Description& description) {
  const size_t gap = pair.find(' ');
  if (gap == std::string_view::npos) {
    fail("the merge \"{}\" is not two pieces with a space between; download it again", printable(pair));
  }
  description.merges.emplace_back(pair.substr(0, gap));
  description.merges.emplace_back(pair.substr(gap + 1));
}

// Hugging Face reads a decimal as one integer over a power of ten, which may round twice. That last bit
// decides between a Unigram model's equally likely cuts, such as "un unun" and "unun un".
double as_theirs(double value, std::string_view text) {
  if (text.find_first_of("eE") != std::string_view::npos) return value;
  uint64_t digits = 0;
  double divisor = 0;  // Until the point.
  for (const char c : text) {
    divisor *= 10;
    if (digits > UINT64_MAX / 10 - 1) return value;
    if (c >= '0' && c <= '9') {
      digits = 10 * digits + (c - '0');
    } else if (c != '-') {
      divisor = 1;
    }
  }
  return divisor == 0 ? value : std::copysign(static_cast<double>(digits) / divisor, value);
}

// Takes the JSON parser's events.
class Builder {
 public:
  Builder(Description& description, bool is_vocabulary)
      : result_(description), is_vocabulary_(is_vocabulary) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool binary(Json::binary_t& /*value*/) { return add(nullptr); }
  bool number_integer(int64_t value) { return number(value); }
  bool number_unsigned(uint64_t value) { return number(value); }
  bool number_float(double value, const std::string& text) {
    return number(list_ == List::kVocabulary ? as_theirs(value, text) : value);
  }
  bool start_object(size_t /*size*/) { return open(Json::value_t::object); }
  bool start_array(size_t /*size*/) { return open(Json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& text) {
    (list_ == List::kNone ? key_ : result_.pieces.emplace_back()) = text;
    return true;
  }

  bool string(std::string& text) {
    if (list_ == List::kNone || (list_ == List::kVocabulary && !in_pair_)) return add(std::move(text));
    if (in_pair_) {
      (list_ == List::kMerges ? result_.merges : result_.pieces).push_back(text);
    } else {
      add_merge(text, result_);
    }
    return true;
  }

  [[noreturn]] static bool parse_error(size_t /*position*/, const std::string& /*token*/,
                                       const Json::exception& error) {
    const std::string_view reason = error.what();
    fail("{}; correct the file or download it again", printable(reason.substr(reason.find(' ') + 1)));
  }

 private:
  enum class List { kNone, kVocabulary, kMerges };

  void check_list(bool is_sound) const {
    if (is_sound) return;
    require(list_ == List::kMerges,
            "entry {} of the vocabulary is not a piece and a number; download it again",
            result_.numbers.size() + 1);
    fail("merge {} is not two pieces; download it again", result_.merges.size() / 2 + 1);
  }

  template <typename Number>
  bool number(Number value) {
    if (list_ != List::kVocabulary) return add(value);
    check_list(result_.pieces.size() == result_.numbers.size() + 1);
    result_.numbers.push_back(static_cast<double>(value));
    return true;
  }

  bool add(Json value) {
    check_list(list_ == List::kNone);
    Json* parent = open_.empty() ? nullptr : open_.back();
    last_ = parent == nullptr ? &result_.settings
                              : (parent->is_array() ? &parent->emplace_back() : &(*parent)[key_]);
    *last_ = std::move(value);
    return true;
  }

  bool open(Json::value_t type) {
    const bool is_array = type == Json::value_t::array;
    const bool in_model =
        open_.size() == 2 && open_[1]->is_object() && open_[1] == &member(*open_[0], "model");
    if (list_ != List::kNone) {
      check_list(is_array && !in_pair_ && (list_ == List::kMerges || result_.has_scores));
      in_pair_ = true;
    } else if (is_vocabulary_ || (in_model && key_ == "vocab")) {
      list_ = List::kVocabulary;
      result_.has_scores = is_array;
    } else if (in_model && key_ == "merges" && is_array) {
      list_ = List::kMerges;
      result_.has_merges = true;
    } else {
      require(open_.size() < kMaxDepth, "the JSON is nested more than {} levels deep", kMaxDepth);
      add(type);
      open_.push_back(last_);
    }
    return true;
  }

  bool close() {
    if (list_ == List::kNone) {
      open_.pop_back();
    } else {
      check_list(result_.pieces.size() == result_.numbers.size() && result_.merges.size() % 2 == 0);
      if (!std::exchange(in_pair_, false)) list_ = List::kNone;
    }
    return true;
  }

  Description& result_;
  bool is_vocabulary_;  // The whole file is.
  std::vector<Json*> open_;
  Json* last_ = nullptr;
  std::string key_;
  List list_ = List::kNone;
  bool in_pair_ = false;
};

Description parse(const FileSet& files, const std::string& name) {
  const std::string_view text = files.bytes(name);
  return while_reading(files.path(name), [&] {
    Description description;
    const bool is_vocabulary = name == "vocab.json";
    Builder builder(description, is_vocabulary);
    Json::sax_parse(text.begin(), text.end(), &builder);
    require(is_vocabulary ? !description.has_scores : description.settings.is_object(),
            "it does not hold a JSON object; download it again");
    return description;
  });
}

void add_merge_lines(std::string_view text, Description& description) {
  for (Index number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
    if (line.empty() || (number == 1 && line.find("#version") != std::string_view::npos)) continue;
    try {
      add_merge(line, description);
    } catch (const Error& error) {
      fail("line {}: {}", number, error.what());
    }
  }
}

Json older_added_tokens(const FileSet& files, const Description& description, std::set<std::string> special) {
  const Json roles = read_settings(files, "special_tokens_map.json");
  for (const Json& role : roles) special.insert(content_of(role));
  for (const Json& token : member(roles, "additional_special_tokens")) special.insert(content_of(token));
  special.erase("");
  Json added = Json::array();
  const auto add = [&](const std::string& piece, const Json& id) {
    added.push_back({{"content", piece}, {"id", id}, {"special", special.count(piece) > 0}});
  };
  for (size_t i = 0; i < description.pieces.size(); ++i) {
    if (special.count(description.pieces[i]) > 0) add(description.pieces[i], description.numbers[i]);
  }
  const Json listed = read_settings(files, "added_tokens.json");
  for (const auto& [piece, id] : listed.items()) add(piece, id);
  const Json config = read_settings(files, "tokenizer_config.json");
  for (const auto& [id, token] : member(config, "added_tokens_decoder").items()) {
    if (token.is_object()) added.emplace_back(token)["id"] = std::strtod(id.c_str(), nullptr);
  }
  return added;
}

Description describe_older_files(const FileSet& files) {
  require(files.has("vocab.json") && files.has("merges.txt"),
          "{} has no tokenizer; it needs tokenizer.json, or vocab.json and merges.txt",
          files.folder.string());
  Description description = parse(files, "vocab.json");
  description.has_merges = true;
  description.merges_file = "merges.txt";
  const std::string_view merges = files.bytes("merges.txt");
  while_reading(files.path("merges.txt"), [&] { add_merge_lines(merges, description); });

  const auto has = [&](const char* piece, double id) {
    const auto found = std::find(description.pieces.begin(), description.pieces.end(), piece);
    return found != description.pieces.end() && description.numbers[found - description.pieces.begin()] == id;
  };
  const Json byte_level{{"type", "ByteLevel"}, {"add_prefix_space", false}};
  Json& settings = description.settings = {{"pre_tokenizer", byte_level}, {"decoder", byte_level}};
  std::set<std::string> special{"<|endoftext|>"};
  // No file says what RoBERTa's and BART's tokenizers do with these.
  if (has("<s>", 0) && has("<pad>", 1) && has("</s>", 2)) {
    special = {"<s>", "<pad>", "</s>", "<unk>", "<mask>"};
    settings["post_processor"] = {{"type", "RobertaProcessing"}, {"cls", {"<s>", 0}}, {"sep", {"</s>", 2}}};
  }
  settings["added_tokens"] = older_added_tokens(files, description, std::move(special));
  return description;
}

}  // namespace

Description describe_tokenizer(const FileSet& files) {
  if (!files.has("tokenizer.json")) return describe_older_files(files);
  Description description = parse(files, "tokenizer.json");
  description.merges_file = "tokenizer.json";
  return description;
}

Json read_settings(const FileSet& files, const std::string& name) {
  return files.has(name) ? parse(files, name).settings : Json::object();
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string content_of(const Json& token) {
  const Json& content = token.is_object() ? member(token, "content") : token;
  return content.is_string() ? content.get<std::string>() : "";
}

}  // namespace tolka::text
