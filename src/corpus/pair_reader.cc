#include "corpus/pair_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/error.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

std::string name_of(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

// `numbers` is the end of the line that `reader` last returned.
void parse_weights(const char* numbers, const text::LineReader& reader, const char* advice,
                   std::vector<float>& weights) {
  for (std::string_view rest = text::trim(numbers); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    char* end = nullptr;
    const float weight = std::strtof(word.data(), &end);
    if (end != word.data() + word.size() || !std::isfinite(weight) || weight < 0) {
      fail("{}, line {}: \"{}\" is not a weight, which is a finite number such as 0.5 and not negative{}",
           reader.name(), reader.line_number(), printable(word), advice);
    }
    weights.push_back(weight);
    rest = text::trim(rest.substr(word.size()));
  }
}

}  // namespace

std::string ParallelFiles::name() const {
  return tsv.empty() ? name_of(source) + " and " + name_of(target) : name_of(tsv);
}

PairReader::PairReader(const ParallelFiles& files)
    : is_tsv_(!files.tsv.empty()), has_weights_file_(!files.weights.empty()) {
  require<OptionError>(files.source.empty() == is_tsv_ && files.target.empty() == is_tsv_,
                       "a parallel corpus is either a source file and a target file, or one TSV file");
  for (const std::string& path : {files.source, files.target, files.tsv, files.weights}) {
    if (path.empty()) continue;
    require<OptionError>(path != "-" || !std::exchange(reads_standard_input_, true),
                         "only one file of a corpus can be standard input; join them as TSV with `paste`");
    readers_.push_back(std::make_unique<text::LineReader>(path, files.encoding));
  }
  lines_.resize(readers_.size());
}

PairReader::~PairReader() = default;

bool PairReader::next(TextPair& pair) {
  if (!next_lines()) return false;
  pair.weights.clear();
  if (is_tsv_) {
    split_fields(pair);
  } else {
    pair.source = lines_[0];
    pair.target = lines_[1];
  }
  if (has_weights_file_) parse_weights(lines_.back().c_str(), *readers_.back(), "", pair.weights);
  return true;
}

bool PairReader::is_repeatable() const {
  const auto is_regular = [](const auto& reader) { return reader->fraction_read().has_value(); };
  return !reads_standard_input_ && std::all_of(readers_.begin(), readers_.end(), is_regular);
}

std::optional<double> PairReader::fraction_read() const {
  return readers_[0]->fraction_read();
}

bool PairReader::next_lines() {
  size_t found = 0;
  for (size_t i = 0; i < readers_.size(); ++i) found += readers_[i]->next(lines_[i]) ? 1 : 0;
  if (found == 0 || found == readers_.size()) return found > 0;

  // In turns, since one program may be feeding all the pipes.
  while (found > 0) {
    found = 0;
    for (const auto& reader : readers_) found += reader->next(lines_[0]) ? 1 : 0;
  }
  const text::LineReader& first = *readers_[0];
  const auto differs = [&](const auto& reader) { return reader->line_number() != first.line_number(); };
  const text::LineReader& other = **std::find_if(readers_.begin(), readers_.end(), differs);
  fail("{} has {} lines, but {} has {}; the two must have a line for each pair", first.name(),
       first.line_number(), other.name(), other.line_number());
}

void PairReader::split_fields(TextPair& pair) {
  const text::LineReader& reader = *readers_[0];
  const std::string& line = lines_[0];
  if (text::is_blank(line)) {
    pair = {};
    return;
  }
  const Index fields = std::count(line.begin(), line.end(), '\t') + 1;
  if (fields_ == 0) {
    require(fields != 3 || !has_weights_file_,
            "{}, line {}: found a third field, but the weights come from {}; give them in one place only",
            reader.name(), reader.line_number(), readers_.back()->name());
    require(fields == 2 || fields == 3,
            "{}, line {}: found {} tabs, but a line is a source, a tab and a target, and perhaps a tab and "
            "weights",
            reader.name(), reader.line_number(), fields - 1);
    fields_ = fields;
  }
  require(
      fields == fields_,
      "{}, line {}: found {} tabs, but the lines before have {}; tabs belong between fields and nowhere else",
      reader.name(), reader.line_number(), fields - 1, fields_ - 1);
  const size_t first_tab = line.find('\t');
  const size_t second_tab = line.find('\t', first_tab + 1);
  pair.source.assign(line, 0, first_tab);
  pair.target.assign(line, first_tab + 1, second_tab - first_tab - 1);
  if (fields == 3) {
    parse_weights(line.c_str() + second_tab + 1, reader,
                  "; if the third field is something else, remove it with `cut -f1,2`", pair.weights);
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
