#include "corpus/pair_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "corpus/packing.h"
#include "corpus/pair_table.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

std::string name_of(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

void parse_weights(const std::string& numbers, const std::string& file, Index line, const char* advice,
                   std::vector<float>& weights) {
  for (std::string_view rest = text::trim(numbers); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    char* end = nullptr;
    const float weight = std::strtof(word.data(), &end);
    if (end != word.data() + word.size() || !std::isfinite(weight) || weight < 0) {
      fail("{}, line {}: \"{}\" is not a weight, which is a finite number such as 0.5 and not negative{}",
           file, line, printable(word), advice);
    }
    weights.push_back(weight);
    rest = text::trim(rest.substr(word.size()));
  }
}

void parse_links(std::string_view links, const text::LineReader& reader, std::vector<Link>& result) {
  for (std::string_view rest = text::trim(links); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    const size_t dash = std::min(word.find('-'), word.size() - 1);
    const Index source = parse_count(word.substr(0, dash)).value_or(INT32_MAX);
    const Index target = parse_count(word.substr(dash + 1)).value_or(INT32_MAX);
    if (std::max(source, target) >= INT32_MAX) {
      fail("{}, line {}: \"{}\" is not a link, which is a source and a target position such as 0-2",
           reader.name(), reader.line_number(), printable(word));
    }
    result.push_back({static_cast<int>(source), static_cast<int>(target)});
    rest = text::trim(rest.substr(word.size()));
  }
}

template <typename Values>
void pack_all(const Values& values, std::string& bytes) {
  pack<uint32_t>(values.size(), bytes);
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
}

template <typename Values>
void unpack_all(const char*& bytes, Values& values) {
  values.resize(unpack<uint32_t>(bytes));
  const size_t size = values.size() * sizeof values[0];
  std::copy_n(bytes, size, reinterpret_cast<char*>(values.data()));
  bytes += size;
}

}  // namespace

void pack_pair(const TextPair& pair, std::string& bytes) {
  pack_all(pair.source, bytes);
  pack_all(pair.target, bytes);
  pack_all(pair.weights, bytes);
  pack_all(pair.links, bytes);
  pack(pair.line, bytes);
}

void unpack_pair(const char*& bytes, TextPair& pair) {
  unpack_all(bytes, pair.source);
  unpack_all(bytes, pair.target);
  unpack_all(bytes, pair.weights);
  unpack_all(bytes, pair.links);
  pair.line = unpack<Index>(bytes);
}

std::string ParallelFiles::name() const {
  return tsv.empty() ? name_of(source) + " and " + name_of(target) : name_of(tsv);
}

PairReader::PairReader(const ParallelFiles& files)
    : is_tsv_(!files.tsv.empty()),
      has_weights_file_(!files.weights.empty()),
      has_links_file_(!files.links.empty()),
      named_fields_(files.fields) {
  require<OptionError>(files.source.empty() == is_tsv_ && files.target.empty() == is_tsv_,
                       "a parallel corpus is either a source file and a target file, or one TSV file");
  for (const std::string& path : {files.source, files.target, files.tsv, files.links, files.weights}) {
    if (path.empty()) continue;
    require<OptionError>(path != "-" || !std::exchange(reads_standard_input_, true),
                         "only one file of a corpus can be standard input; join them as TSV with `paste`");
    readers_.push_back(std::make_unique<text::LineReader>(path, files.encoding));
  }
  lines_.resize(readers_.size());
  counts_.resize(readers_.size());
  if (!is_tsv_ || named_fields_) return;
  // One program may be feeding several pipes in turns, so none of those can be read ahead.
  const bool reads_ahead = readers_.size() == 1 || readers_[0]->fraction_read().has_value();
  table_ = std::make_unique<PairTable>(*readers_[0], files.read_header, reads_ahead);
}

PairReader::~PairReader() = default;

bool PairReader::next(TextPair& pair) {
  if (!next_lines(pair)) return false;
  pair.weights.clear();
  pair.links.clear();
  pair.line = table_ ? table_->line_number() : readers_[0]->line_number();
  const text::LineReader& last = *readers_.back();
  if (table_) {
    require(!has_weights_file_ || text::is_blank(lines_[0]),
            "{}, line {}: found a third field, but the weights come from {}; give them in one place only",
            readers_[0]->name(), pair.line, last.name());
    parse_weights(lines_[0], readers_[0]->name(), pair.line,
                  has_header() ? ""
                               : "; if the third field is something else, name the columns in a header, such "
                                 "as id, source and target",
                  pair.weights);
  } else if (named_fields_ && is_tsv_) {
    split_fields(*named_fields_, pair);
  } else {
    pair.source = lines_[0];
    pair.target = lines_[1];
  }
  if (has_weights_file_) parse_weights(lines_.back(), last.name(), last.line_number(), "", pair.weights);
  if (const size_t index = is_tsv_ ? 1 : 2; has_links_file_)
    parse_links(lines_[index], *readers_[index], pair.links);
  return true;
}

bool PairReader::has_header() const {
  return table_ && table_->has_header();
}

void PairReader::interrupt() {
  for (const auto& reader : readers_) reader->interrupt();
}

bool PairReader::is_repeatable() const {
  const auto is_regular = [](const auto& reader) { return reader->fraction_read().has_value(); };
  return !reads_standard_input_ && std::all_of(readers_.begin(), readers_.end(), is_regular);
}

std::optional<double> PairReader::fraction_read() const {
  return readers_[0]->fraction_read();
}

bool PairReader::next_of(size_t reader, TextPair& pair) {
  const bool found = reader == 0 && table_ ? table_->next(pair.source, pair.target, lines_[0])
                                           : readers_[reader]->next(lines_[reader]);
  if (found) ++counts_[reader];
  return found;
}

bool PairReader::next_lines(TextPair& pair) {
  const auto read_each = [&] {
    size_t found = 0;
    for (size_t i = 0; i < readers_.size(); ++i) found += next_of(i, pair) ? 1 : 0;
    return found;
  };
  size_t found = read_each();
  if (found == 0 || found == readers_.size()) return found > 0;

  // In turns, since one program may be feeding all the pipes.
  while (found > 0) found = read_each();
  const auto other = std::find_if(counts_.begin(), counts_.end(), [&](Index n) { return n != counts_[0]; });
  if (other == counts_.end()) return false;  // They were interrupted.
  fail("{} has {} {}, but {} has {}; the two must have a line for each pair", readers_[0]->name(), counts_[0],
       has_header() ? "rows beside its header" : "lines", readers_[other - counts_.begin()]->name(), *other);
}

void PairReader::split_fields(const TsvFields& fields, TextPair& pair) const {
  const text::LineReader& reader = *readers_[0];
  const int count = 2 + (fields.weights >= 0 ? 1 : 0) + (fields.links >= 0 ? 1 : 0);
  const Index tabs = std::count(lines_[0].begin(), lines_[0].end(), '\t');
  require(tabs < count,
          "{}, line {}: found {} fields, but there should be {}; tabs belong between fields and nowhere else",
          reader.name(), reader.line_number(), tabs + 1, count);
  std::string_view rest = lines_[0];
  std::string* side = &pair.source;
  for (int index = 0; index < count; ++index) {
    const std::string_view field = rest.substr(0, rest.find('\t'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    if (index == fields.weights) {
      parse_weights(std::string(field), reader.name(), reader.line_number(), "", pair.weights);
    } else if (index == fields.links) {
      parse_links(field, reader, pair.links);
    } else {
      *std::exchange(side, &pair.target) = field;
    }
  }
}

std::vector<TextPair> read_pairs(const ParallelFiles& files) {
  PairReader reader(files);
  std::vector<TextPair> pairs;
  bool has_text = false;
  for (TextPair pair; reader.next(pair);) {
    has_text = has_text || (!text::is_blank(pair.source) && !text::is_blank(pair.target));
    pairs.push_back(pair);
  }
  require(has_text, "found no pair with text on both sides in {}", files.name());
  return pairs;
}

}  // namespace tolka::corpus
