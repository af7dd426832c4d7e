#include "formats/shortlist_file.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/ascii.h"
#include "formats/containers/byte_reader.h"

namespace tolka::formats {
namespace {

using model::Shortlist;

constexpr std::string_view kBinaryMagic = "\xf5\x17\x34\x01\xd5\x48\x1a\xf1";

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kGaps = " \t\r";
  std::vector<std::string_view> words;
  for (text = trim(text, kGaps); !text.empty(); text = trim(text.substr(words.back().size()), kGaps)) {
    words.push_back(text.substr(0, text.find_first_of(kGaps)));
  }
  return words;
}

// A piece's id, or else that of the unknown piece, or else -1, which a shortlist passes over.
int id_of(std::string_view piece, const text::Tokenizer& tokenizer, const StoredModel& model) {
  if (const std::optional<int32_t> id = tokenizer.find(piece)) return *id;
  return tokenizer.find(model.tokenizer_files.unknown_piece).value_or(-1);
}

Shortlist marian_shortlist(std::uint64_t first, const StoredModel& model) {
  Shortlist list;
  list.always.resize(std::min<std::uint64_t>(first, model.config.decoder.vocabulary));
  std::iota(list.always.begin(), list.always.end(), 0);
  list.copies_source = model.source_tokenizer->pieces() == model.target_tokenizer->pieces();
  list.multiple = 8;
  return list;
}

std::uint64_t marian_checksum(std::string_view bytes) {
  ByteReader words(bytes, "the shortlist");
  std::uint64_t sum = 0;
  while (words.rest().size() >= 8) sum ^= words.number(8) + 0x9e3779b9 + (sum << 6) + (sum >> 2);
  return sum;
}

Shortlist parse_marian_binary(std::string_view bytes, const StoredModel& model) {
  ByteReader reader(bytes.substr(kBinaryMagic.size()), "the shortlist");
  const std::uint64_t checksum = reader.number(8);
  const std::string_view summed = reader.rest();
  Shortlist list = marian_shortlist(reader.number(8), model);
  reader.skip(8);  // How many targets were kept for each source.
  const std::uint64_t offset_count = reader.number(8);
  const std::uint64_t id_count = reader.number(8);
  const std::uint64_t left = reader.rest().size();
  if (offset_count == 0 || offset_count > left || id_count > left ||
      8 * offset_count + 4 * id_count != left) {
    fail_damaged("it claims {} offsets and {} ids, but has {} bytes for them", offset_count, id_count, left);
  }
  if (marian_checksum(summed) != checksum) fail_damaged("it fails its checksum");
  require(offset_count - 1 <= static_cast<std::uint64_t>(model.config.encoder.vocabulary),
          "it is for {} source tokens, but the model has {}; they are not of the same model",
          offset_count - 1, model.config.encoder.vocabulary);
  ByteReader offsets(reader.take(8 * offset_count), "the shortlist");
  list.by_token.resize(offset_count - 1);
  std::uint64_t start = offsets.number(8);
  if (start != 0) fail_damaged("its first offset is {}, not 0", start);
  for (std::vector<int>& targets : list.by_token) {
    const std::uint64_t end = offsets.number(8);
    if (end < start || end > id_count)
      fail_damaged("the offset {} is not from {} to {}", end, start, id_count);
    for (; start < end; ++start) {
      const std::uint64_t id = reader.number(4);
      require(id < static_cast<std::uint64_t>(model.config.decoder.vocabulary),
              "it lists the target token {}, but the model has {}; they are not of the same model", id,
              model.config.decoder.vocabulary);
      targets.push_back(static_cast<int>(id));
    }
  }
  return list;
}

float probability_in(const std::vector<std::string_view>& words) {
  if (words.size() != 3) return -1;
  const std::string number(words[2]);
  char* end = nullptr;
  const float value = std::strtof(number.c_str(), &end);
  return end == number.c_str() + number.size() ? value : -1;
}

Shortlist parse_marian_text(std::string_view text, const StoredModel& model,
                            const ShortlistPruning& pruning) {
  std::vector<std::map<int, float>> chances(model.source_tokenizer->pieces().size());
  for (Index number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    const std::vector<std::string_view> words = words_of(line);
    if (words.empty()) continue;
    const float probability = probability_in(words);
    if (!(probability >= 0)) {
      fail("line {} is \"{}\", but a shortlist's lines are a target token, a source token and a probability",
           number, printable(line));
    }
    if (words[0] == "NULL" || words[1] == "NULL" || probability <= pruning.threshold) continue;
    const int source = id_of(words[1], *model.source_tokenizer, model);
    if (source >= 0) chances[source][id_of(words[0], *model.target_tokenizer, model)] = probability;
  }
  Shortlist list = marian_shortlist(pruning.first, model);
  for (const std::map<int, float>& targets : chances) {
    std::vector<std::pair<float, int>> ranked;
    ranked.reserve(targets.size());
    for (const auto& [target, probability] : targets) ranked.emplace_back(probability, target);
    std::sort(ranked.rbegin(), ranked.rend());
    ranked.resize(std::min<size_t>(ranked.size(), pruning.best));
    std::vector<int>& kept = list.by_token.emplace_back();
    for (const auto& entry : ranked) kept.push_back(entry.second);
  }
  return list;
}

Shortlist parse_vocabulary_map(std::string_view text, const StoredModel& model) {
  const text::Tokenizer& target = *model.target_tokenizer;
  Shortlist list;
  list.always = {id_of(model.tokenizer_files.unknown_piece, target, model), id_of("<s>", target, model)};
  list.by_token.resize(model.source_tokenizer->pieces().size());
  for (Index number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (trim(line).empty()) continue;
    const size_t tab = line.find('\t');
    if (tab == std::string_view::npos) {
      fail("line {} is \"{}\", but a vocabulary map's lines are source tokens, a tab and target tokens",
           number, printable(line));
    }
    std::vector<int> source;
    for (const std::string_view word : words_of(line.substr(0, tab))) {
      source.push_back(model.source_tokenizer->find(word).value_or(-1));
    }
    if (std::count(source.begin(), source.end(), -1) > 0) continue;
    std::vector<int>& targets = source.empty()       ? list.always
                                : source.size() == 1 ? list.by_token[source[0]]
                                                     : list.by_sequence[source];
    for (const std::string_view word : words_of(line.substr(tab + 1))) {
      targets.push_back(id_of(word, target, model));
    }
  }
  return list;
}

bool is_vocabulary_map(std::string_view text) {
  const std::string_view line = take_line(text);
  return std::count(line.begin(), line.end(), '\t') == 1;
}

}  // namespace

Shortlist parse_shortlist(const FileBytes& file, const StoredModel& model, const ShortlistPruning& pruning) {
  require(model.config.has_encoder() && model.config.has_decoder(), "only a translator can use a shortlist");
  Shortlist list = file.read([&] {
    if (starts_with(file.bytes, kBinaryMagic)) return parse_marian_binary(file.bytes, model);
    return is_vocabulary_map(file.bytes) ? parse_vocabulary_map(file.bytes, model)
                                         : parse_marian_text(file.bytes, model, pruning);
  });
  list.always.push_back(model.rules.end);
  return list;
}

std::shared_ptr<const Shortlist> read_shortlist(const Path& path, const StoredModel& model,
                                                const ShortlistPruning& pruning) {
  return std::make_shared<const Shortlist>(parse_shortlist(FileBytes::open(path), model, pruning));
}

std::string marian_shortlist_bytes(const Shortlist& list, const ShortlistPruning& pruning) {
  std::string offsets = little_endian({{0, 8}});
  std::string ids;
  for (std::vector<int> targets : list.by_token) {
    std::sort(targets.begin(), targets.end());
    for (const int target : targets) ids += little_endian({{target, 4}});
    offsets += little_endian({{ids.size() / 4, 8}});
  }
  const std::string summed =
      little_endian({{pruning.first, 8}, {pruning.best, 8}, {offsets.size() / 8, 8}, {ids.size() / 4, 8}}) +
      offsets + ids;
  return std::string(kBinaryMagic) + little_endian({{marian_checksum(summed), 8}}) + summed;
}

}  // namespace tolka::formats
