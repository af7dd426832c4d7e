#include "compat/marian/commands.h"
#include "compat/marian/log.h"
#include "compat/marian/parser.h"
#include "core/destination.h"
#include "formats/marian/decoding.h"
#include "formats/marian/tensor_file.h"
#include "formats/marian/text_files.h"
#include "formats/shortlist_file.h"

namespace tolka::compat::marian {
namespace {

namespace files = formats::marian;

OptionTable conv_options() {
  using K = Kind;
  OptionTable table;
  table.supported = {
      {"from", K::kPath, "model.npz", "The model to read", 'f'},
      {"to", K::kPath, "model.bin", "The .bin or .npz to write", 't'},
      {"gemm-type", K::kValue, "float32", "float32, or for a .bin intgemm8", 'g'},
      {"shortlist", K::kPaths, "", "Convert a shortlist instead: FILE [FIRST [BEST [THRESHOLD]]]", 's'},
      {"vocabs", K::kPaths, "", "The shortlist's source and target vocabularies", 'V'},
      {"dump-shortlist", K::kPath, "lex.bin", "The binary shortlist to write", 'd'},
      {"dump", K::kPath, "", "Bergamot's name for --dump-shortlist"},
  };
  table.refused = {{"export-as", K::kValue, "marian-bin"},
                   {"add-lsh", K::kList, "", "", 0, "1024"},
                   {"encryption-key-path", K::kValue}};
  return table;
}

// The path that `key` names, unless writing it would destroy an input.
Path output_of(const Settings& settings, const std::string& key, const Settings::Words& inputs) {
  const std::string path = settings.text(key);
  if (path.empty()) settings.refuse(key, "must name a file");
  if (is_among(path, {inputs.begin(), inputs.end()}) || is_among(path, ReadLog::files()))
    settings.refuse(key, "that is also an input");
  return path;
}

Path convert_shortlist(const Settings& settings) {
  const Settings::Words& vocabularies = settings.list("vocabs");
  if (vocabularies.size() != 2) settings.refuse("vocabs", "must name a source and a target vocabulary");
  const std::string from = settings.list("shortlist").front();
  Path to = output_of(settings, settings.given("dump") ? "dump" : "dump-shortlist",
                      {from, vocabularies[0], vocabularies[1]});
  formats::StoredModel model;  // Of its vocabularies alone.
  model.config.encoder.layers = model.config.decoder.layers = 1;
  model.config.encoder.vocabulary = static_cast<int>(files::read_vocabulary(vocabularies[0]).size());
  model.config.decoder.vocabulary = static_cast<int>(files::read_vocabulary(vocabularies[1]).size());
  files::read_text_files({}, vocabularies[0], vocabularies[1], {}, model);
  const formats::ShortlistPruning pruning = files::read_pruning(settings.given_options());
  Destination file(to);
  file.write(formats::marian_shortlist_bytes(*formats::read_shortlist(from, model, pruning), pruning));
  file.commit();
  return to;
}

Path convert_model(const Settings& settings) {
  Path to = output_of(settings, "to", settings.list("from"));
  const std::string type = settings.text("gemm-type");
  const bool is_binary = to.extension() == ".bin";
  if (!is_binary && to.extension() != ".npz") settings.refuse("to", "must end in .bin or .npz");
  if (type != "float32" && (type != "intgemm8" || !is_binary))
    settings.refuse("gemm-type", "only float32, and for a .bin intgemm8, are supported");
  const formats::FileBytes bytes = formats::FileBytes::open(settings.text("from"));
  const files::TensorFile file = bytes.read([&] { return files::parse_tensor_file(bytes); });
  std::vector<files::OutputTensor> tensors;
  for (const auto& entry : file.tensors) {
    const StoredTensor& tensor = entry.second;
    require(tensor.shape.size() == 2,
            "{} has the tensor {}, which is not a matrix; it must be a model's weights", bytes.name,
            printable(entry.first));
    tensors.push_back(
        {entry.first, tensor.shape[0], tensor.shape[1], [&tensor] { return tensor.read_all(); }});
  }
  require(!tensors.empty(), "{} has no weights", bytes.name);
  for (const auto& [name, alpha] : file.alphas)
    tensors.push_back({name, 1, 1, [value = alpha] { return std::vector<float>{value}; }});
  // Only Bergamot's Marian uses alphas, and it does not read the portable form.
  const auto write_int8 = file.alphas.empty() ? files::write_int8_binary : files::write_bergamot_binary;
  const auto write = !is_binary          ? files::write_npz
                     : type == "float32" ? files::write_float_binary
                                         : write_int8;
  write(to, tensors, file.options);
  return to;
}

}  // namespace

int run_conv(const std::vector<std::string>& arguments) {
  const std::optional<Settings> settings = parse_settings("marian-conv", conv_options(), arguments);
  if (!settings) return 0;
  const Path written =
      settings->list("shortlist").empty() ? convert_model(*settings) : convert_shortlist(*settings);
  Log(*settings).info("Wrote " + written.string());
  return 0;
}

}  // namespace tolka::compat::marian
