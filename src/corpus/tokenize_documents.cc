#include "corpus/tokenize_documents.h"

#include <utility>

#include "core/error.h"
#include "corpus/ordered_workers.h"
#include "corpus/packing.h"
#include "corpus/scratch_file.h"
#include "text/tokenizer.h"
#include "text/unicode.h"

namespace tolka::corpus {
namespace {

constexpr size_t kJobBytes = 128 << 10;
constexpr size_t kMaxUncutBytes = 64 << 20;

// Text that is tokenized by itself.
struct Passage {
  std::string text;
  bool starts_document;
};

// False for a tokenizer that puts a space before text that does not start with one.
bool can_cut_at_line_end(const text::Tokenizer& tokenizer) {
  text::Tokens joined = tokenizer.encode("a");
  for (const int token : tokenizer.encode("\nb")) joined.push_back(token);
  return joined == tokenizer.encode("a\nb");
}

// The first end of a word after `from` that a space follows or, with `any_space`, other white space. npos if
// there is none.
size_t find_cut(std::string_view text, size_t from, bool any_space) {
  size_t at = text::character_start(text, from);
  for (bool after_word = false; at < text.size();) {
    const text::Character character = text::character_at(text, at);
    const bool space = text::is_space(character.code);
    if (after_word && space && (any_space || character.code == ' ')) return at;
    after_word = !space;
    at += character.size;
  }
  return std::string_view::npos;
}

// Gathers documents into jobs of about kJobBytes.
class JobCutter {
 public:
  JobCutter(bool any_space, std::function<void(std::vector<Passage>)> submit)
      : any_space_(any_space), submit_(std::move(submit)) {}

  void add(const DocumentPart& part) {
    if (part.is_first && bytes_ >= kJobBytes) flush();
    if (part.is_first) start_passage(true);
    for (std::string_view rest = part.text; !rest.empty();) {
      const size_t room = kJobBytes - std::min(bytes_, kJobBytes);
      const size_t cut = room < rest.size() ? find_cut(rest, room, any_space_) : std::string_view::npos;
      const std::string_view taken = rest.substr(0, cut);
      passages_.back().text += taken;
      bytes_ += taken.size();
      rest.remove_prefix(taken.size());
      if (cut == std::string_view::npos) break;
      flush();
      start_passage(false);
    }
    require(bytes_ <= kMaxUncutBytes, "a document runs for more than {} MB with no end of a word; divide it",
            kMaxUncutBytes >> 20);
  }

  void flush() {
    submit_(std::exchange(passages_, {}));
    bytes_ = 0;
  }

 private:
  void start_passage(bool starts_document) {
    passages_.push_back({"", starts_document});
    constexpr size_t kOverhead = 32;
    bytes_ += kOverhead;
  }

  bool any_space_;
  std::function<void(std::vector<Passage>)> submit_;
  std::vector<Passage> passages_;
  size_t bytes_ = 0;
};

int width_of(const text::Tokenizer& tokenizer) {
  return token_width(static_cast<Index>(tokenizer.pieces().size()));
}

}  // namespace

DocumentCounts tokenize_documents(const DocumentFiles& files, const text::Tokenizer& tokenizer,
                                  int end_of_text, int threads,
                                  const std::function<void(std::string_view)>& write,
                                  const Progress& progress) {
  require(end_of_text >= 0 && static_cast<size_t>(end_of_text) < tokenizer.pieces().size(),
          "the end-of-text id is {}, but the tokenizer has {} tokens", end_of_text,
          tokenizer.pieces().size());
  const int width = width_of(tokenizer);
  DocumentCounts counts;
  const auto tokenize = [&](const std::vector<Passage>& passages) {
    std::string bytes;
    for (const Passage& passage : passages) {
      if (passage.starts_document) pack_tokens({end_of_text}, width, bytes);
      pack_tokens(tokenizer.encode(passage.text), width, bytes);
    }
    return bytes;
  };
  const auto take = [&](const std::string& bytes, std::optional<double> fraction) {
    write(bytes);
    counts.tokens += static_cast<Index>(bytes.size()) / width;
    if (progress) progress(counts.tokens, fraction);
  };

  OrderedWorkers workers(threads);
  std::optional<double> fraction;
  JobCutter cutter(can_cut_at_line_end(tokenizer), [&](std::vector<Passage> job) {
    workers.submit([&, fraction, passages = std::move(job)] {
      return [&take, fraction, bytes = tokenize(passages)] { take(bytes, fraction); };
    });
  });
  read_documents(files, tokenizer.pieces()[end_of_text], [&](const DocumentPart& part) {
    counts.documents += part.is_first ? 1 : 0;
    fraction = part.fraction;
    cutter.add(part);
  });
  cutter.flush();
  workers.finish();
  require(counts.documents > 0, "found no text in {}",
          files.paths.size() == 1 && files.paths[0] != "-" ? files.paths[0] : "the input");
  return counts;
}

TokenSource tokenize_to_source(const DocumentFiles& files, const text::Tokenizer& tokenizer, int end_of_text,
                               const Path& work_folder, int threads, const Progress& progress) {
  ScratchFile file(work_folder);
  const auto write = [&](std::string_view bytes) { file.append(bytes); };
  tokenize_documents(files, tokenizer, end_of_text, threads, write, progress);
  file.flush();
  return TokenSource::of_file(std::move(file), width_of(tokenizer));
}

}  // namespace tolka::corpus
