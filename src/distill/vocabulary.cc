#include "corpus/vocabulary.h"

#include "corpus/parallel_corpus.h"
#include "distill/stage_files.h"
#include "distill/stages.h"
#include "formats/containers/safetensors_writer.h"
#include "text/sentencepiece_tokenizer.h"
#include "train/recipe.h"

namespace tolka::distill {
namespace {

// Firefox's integer products need it of the output layer.
constexpr int kMultiple = 8;

}  // namespace

void VocabularyLearning::check() const {
  if (!size) return;
  check_range("--size", *size, 16, 1 << 20);
  require<OptionError>(*size % kMultiple == 0, "--size is {}, but must be a multiple of {}", *size,
                       kMultiple);
}

Summary VocabularyLearning::run(const Workplace& place) const {
  prepare_folder(place.folder, {kVocabularyFile}, {pairs.source, pairs.target});
  corpus::ParallelCorpus corpus(pairs, {place.folder, static_cast<uint64_t>(seed)}, place.progress);
  train::Options teacher;
  teacher.pairs = pairs;
  const std::vector<std::string> sample = corpus.take_sample();
  // A small text may yield fewer pieces than were asked for.
  for (int wanted = size.value_or(train::preset_for(teacher, corpus.pairs()).pieces);;) {
    const std::string model = corpus::learn_vocabulary(sample, wanted);
    const auto found = static_cast<int>(
        text::SentencePieceTokenizer(model, kVocabularyFile, std::nullopt, false).pieces().size());
    if (found % kMultiple == 0) {
      formats::write_whole_file(place.folder / kVocabularyFile, model);
      return {{"pieces", found}};
    }
    wanted = std::min(found, wanted - 1) / kMultiple * kMultiple;
  }
}

}  // namespace tolka::distill
