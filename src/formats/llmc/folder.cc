#include "formats/llmc/folder.h"

#include "core/ascii.h"
#include "formats/containers/safetensors_writer.h"
#include "formats/llmc/checkpoint.h"
#include "formats/llmc/tokenizer_file.h"
#include "formats/tokenizer_files.h"

namespace tolka::formats::llmc {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTokenizerFile = "gpt2_tokenizer.bin";

std::vector<Path> checkpoints_in(const Path& folder) {
  std::vector<Path> found;
  for (const Path& file : files_in(folder)) {
    if (file.extension() == ".bin" && is_file(file)) found.push_back(file);
  }
  return found;
}

// Returns the end-of-text token. llm.c keeps its tokenizer in the folder that it runs in, and its checkpoints
// in one below.
int read_tokenizer(const Path& folder, StoredModel& model) {
  if (!fs::exists(folder / kTokenizerFile) &&
      (fs::exists(folder / "tokenizer.json") || fs::exists(folder / "merges.txt"))) {
    model.tokenizer_files.kind = TokenizerKind::kBytePairs;
    read_tokenizers(folder, model);
    const std::optional<int32_t> end = model.target_tokenizer->find("<|endoftext|>");
    require(end.has_value(), "the tokenizer in {} has no <|endoftext|>", folder.string());
    return end.value_or(0);
  }
  for (const Path& path : {folder / kTokenizerFile, folder / ".." / kTokenizerFile, Path(kTokenizerFile)}) {
    if (!fs::exists(path)) continue;
    const FileBytes file = FileBytes::open(path);
    return file.read([&] {
      const TokenList list = parse_token_list(file.bytes);
      require(list.tokens.size() <= static_cast<size_t>(model.config.decoder.vocabulary),
              "it has {} tokens, but the model has only {}; they are not of the same model",
              list.tokens.size(), model.config.decoder.vocabulary);
      model.tokenizer_files = byte_pair_files(list);
      make_tokenizers(model);
      return list.end;
    });
  }
  fail("{} has no tokenizer; copy llm.c's {}, or GPT-2's tokenizer.json, there", folder.string(),
       kTokenizerFile);
}

TokenList token_list_of(const StoredModel& model) {
  const TokenizerKind kind = model.tokenizer_files.kind;
  require(kind == TokenizerKind::kBytePairs || kind == TokenizerKind::kTokenizerJson,
          "its tokenizer is not of byte pairs");
  const text::Tokenizer& tokenizer = *model.target_tokenizer;
  TokenList list{tokenizer.pieces(), model.rules.end};
  for (size_t id = 0; id < list.tokens.size(); ++id) {
    // A special token has no bytes, and keeps its name.
    const std::string_view bytes = tokenizer.bytes_of(static_cast<int32_t>(id));
    if (!bytes.empty()) list.tokens[id] = bytes;
  }
  return list;
}

void write(const Path& folder, const StoredModel& model, DType dtype) {
  std::string tokenizer;
  try {
    require_expressible(model.config);
    tokenizer = token_list_bytes(token_list_of(model));
  } catch (const Error& error) {
    fail("llm.c cannot express this model: {}; keep it in Tolka's format", error.what());
  }
  write_checkpoint(folder / "model.bin", model, dtype);
  write_whole_file(folder / kTokenizerFile, tokenizer);
}

}  // namespace

bool is_file(const Path& file) {
  return is_checkpoint(FileBytes::start_of(file));
}

bool is_folder(const Path& folder) {
  return !checkpoints_in(folder).empty();
}

StoredModel read_file(const Path& file) {
  const FileBytes bytes = FileBytes::open(file);
  StoredModel model = bytes.read([&] { return parse_checkpoint(bytes); });
  model.rules.start = model.rules.end =
      read_tokenizer(file.has_parent_path() ? file.parent_path() : ".", model);
  model.search.beam = 1;
  model.search.max_length = model.config.max_positions;
  return model;
}

StoredModel read_folder(const Path& folder) {
  const std::vector<Path> checkpoints = checkpoints_in(folder);
  if (checkpoints.size() == 1) return read_file(checkpoints[0]);
  constexpr std::string_view kPrefix = "model_";
  for (auto file = checkpoints.rbegin(); file != checkpoints.rend(); ++file) {
    const std::string name = file->stem().string();
    if (starts_with(name, kPrefix) && fs::exists(folder / ("DONE_" + name.substr(kPrefix.size())))) {
      return read_file(*file);
    }
  }
  fail("{} holds several llm.c checkpoints; give one of their files: {}", folder.string(),
       list_names(checkpoints));
}

void write_folder(const Path& folder, const StoredModel& model) {
  write(folder, model, DType::kFloat32);
}

void write_bfloat16_folder(const Path& folder, const StoredModel& model) {
  write(folder, model, DType::kBFloat16);
}

}  // namespace tolka::formats::llmc
