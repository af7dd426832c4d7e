// Runs each reader of another engine's files on bytes, and then reads all that it gave. Shared by the fuzzers
// and by the test of damaged files.
#pragma once

#include "formats/containers/inflate.h"
#include "formats/ct2/architecture.h"
#include "formats/ct2/folder.h"
#include "formats/ct2/weights.h"
#include "formats/llmc/checkpoint.h"
#include "formats/llmc/tokenizer_file.h"
#include "formats/marian/architecture.h"
#include "formats/marian/vocabulary.h"
#include "formats/shortlist_file.h"
#include "formats/tokenizer_files.h"

namespace tolka::testing {

// Returns whether `read` takes the bytes. Any other exception than an Error passes.
inline bool accepts(void (*read)(const formats::FileBytes&), const void* data, size_t size) {
  try {
    read({"input", {static_cast<const char*>(data), size}});
    return true;
  } catch (const Error&) {
    return false;
  }
}

inline void read_all_parameters(const model::Config& config, const model::ParameterSource& parameters) {
  for (const model::Parameter& parameter : model::list_parameters(config)) {
    parameters(parameter.name, parameter.shape).read_all();
  }
}

inline void read_marian_model(const formats::FileBytes& file) {
  const formats::StoredModel model =
      formats::marian::read_architecture(formats::marian::parse_tensor_file(file), {});
  read_all_parameters(model.config, model.parameters);
}

inline void read_marian_options(const formats::FileBytes& file) {
  const formats::marian::Options options(file.bytes, file.name);
  options.integer("beam-size", 1, 32, 1);
  options.number("normalize", 0, 8, 0);
  options.flag("relative-paths");
}

inline void read_marian_vocabulary(const formats::FileBytes& file) {
  using namespace formats::marian;
  constexpr int kSize = 1000;
  Pieces pieces = parse_vocabulary_map(file.bytes, kSize);
  while (!pieces.empty() && pieces.back().empty()) pieces.pop_back();
  if (parse_vocabulary_map(vocabulary_map_text(pieces), kSize) != pieces) {
    throw std::logic_error("a vocabulary is not read back as it was written");
  }
  parse_vocabulary_list(file.bytes, kSize);
}

inline void read_ct2_model(const formats::FileBytes& file) {
  formats::ct2::Variables variables(file);
  const model::Config config = formats::ct2::read_config(variables, std::nullopt);
  read_all_parameters(config, formats::ct2::read_parameters(variables, config));
  variables.scalar("decoder/start_from_zero_embedding");
  variables.refuse_rest();
}

inline void read_argos_package(const formats::FileBytes& file) {
  const formats::StoredModel model = formats::ct2::read_package(file);
  read_all_parameters(model.config, model.parameters);
}

inline void read_llmc_checkpoint(const formats::FileBytes& file) {
  const formats::StoredModel model = formats::llmc::parse_checkpoint(file);
  read_all_parameters(model.config, model.parameters);
}

inline void read_llmc_tokenizer(const formats::FileBytes& file) {
  formats::llmc::byte_pair_files(formats::llmc::parse_token_list(file.bytes));
}

inline void read_gzip(const formats::FileBytes& file) {
  formats::gunzip_start(file.bytes, 16);
  formats::gunzip(file.bytes);
}

// A translator's tokenizers and sizes, with the pieces </s>, <unk> and a to z.
inline formats::StoredModel model_of_letters() {
  std::vector<std::string> pieces{"</s>", "<unk>"};
  for (char letter = 'a'; letter <= 'z'; ++letter) pieces.emplace_back(1, letter);
  formats::StoredModel model;
  model.config.encoder = model.config.decoder = {1, 1, 1, 4, 4, static_cast<int>(pieces.size())};
  model.tokenizer_files.kind = formats::TokenizerKind::kPieceList;
  model.tokenizer_files.contents["source_pieces.json"] = formats::piece_list_text(pieces);
  formats::make_tokenizers(model);
  return model;
}

inline void read_shortlist(const formats::FileBytes& file) {
  static const formats::StoredModel model = model_of_letters();
  formats::parse_shortlist(file, model).tokens_for({2, 3, 4, 0}, model.config.decoder.vocabulary);
}

}  // namespace tolka::testing
