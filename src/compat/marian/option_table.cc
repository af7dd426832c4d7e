#include "compat/marian/option_table.h"

#include <fmt/format.h>

#include <set>

namespace tolka::compat::marian {

OptionTable& OptionTable::include(const OptionTable& other) {
  const auto groups = {&OptionTable::supported, &OptionTable::ignored, &OptionTable::refused};
  std::set<std::string> names;
  for (const auto group : groups) {
    for (const Option& option : this->*group) names.insert(option.name);
  }
  for (const auto group : groups) {
    for (const Option& option : other.*group) {
      if (names.count(option.name) == 0) (this->*group).push_back(option);
    }
  }
  presets.insert(presets.end(), other.presets.begin(), other.presets.end());
  unlisted.insert(unlisted.end(), other.unlisted.begin(), other.unlisted.end());
  return *this;
}

OptionTable general_options() {
  using K = Kind;
  return {
      {
          {"config", K::kPaths, "", "YAML files of options; later ones overrule earlier ones", 'c'},
          {"relative-paths", K::kSwitch, "", "Paths in a config file start from its folder"},
          {"interpolate-env-vars", K::kSwitch, "", "Replace ${NAME} in paths"},
          {"dump-config", K::kValue, "", "Print the options as YAML and stop: full, minimal or expand", 0,
           "full"},
          {"log", K::kPath, "", "Add the log to this file too"},
          {"log-level", K::kValue, "info", "trace, debug, info, warn, error, critical or off"},
          {"log-time-zone", K::kValue, "", "The zone of the log's times, as in TZ"},
          {"quiet", K::kSwitch, "", "Log nothing on standard error"},
          {"quiet-translation", K::kSwitch, "", "Do not log translations"},
          {"seed", K::kValue, "0", "Of all that is random; 0 takes the clock"},
          {"devices", K::kList, "0",
           "The GPUs' numbers, or all (default: GPU 0 if it is usable, else the CPU)", 'd'},
          {"num-devices", K::kValue, "0", "Take the first GPUs, this many"},
          {"cpu-threads", K::kValue, "0", "Compute on the CPU, with this many threads", 0, "1"},
          {"fp16", K::kSwitch, "", "The same as --precision float16"},
          {"precision", K::kList, "float32", "float32 or float16; a CPU computes in float32 for either"},
          {"build-info", K::kValue, "", "Print the build's settings on standard error and stop: basic or all",
           0, "basic"},
          kEncodingOption,
      },
      {
          {"workspace", K::kValue, "512", "", 'w'},
          {"data-threads", K::kValue, "8"},
          {"check-nan"},
      },
      {{"authors"}, {"cite"}},
      {},
      {"devices", "precision", "encoding"},
  };
}

OptionTable model_options() {
  using K = Kind;
  OptionTable table;
  table.supported = {
      {"ignore-model-config", K::kSwitch, "", "Pass over the options that are stored in the model"},
      {"type", K::kValue, "amun", "Only transformer is supported"},
      {"dim-vocabs", K::kList, "0 0", "The most tokens of each vocabulary; 0 takes all"},
      {"dim-emb", K::kValue, "512", "The model's width"},
      {"enc-depth", K::kValue, "1", "The encoder's layers"},
      {"dec-depth", K::kValue, "1", "The decoder's layers"},
      {"dec-cell", K::kValue, "gru", "ssru, with --transformer-decoder-autoreg rnn"},
      {"layer-normalization", K::kSwitch, "", "Not supported with ssru, and otherwise of no effect"},
      {"tied-embeddings", K::kSwitch, "", "The target's embeddings are the output layer"},
      {"tied-embeddings-src", K::kSwitch, "", "The source and the target share embeddings"},
      {"tied-embeddings-all", K::kSwitch, "", "Both of these"},
      {"output-omit-bias", K::kSwitch, "", "The output layer has no bias"},
      {"transformer-heads", K::kValue, "8", "Attention heads"},
      {"transformer-dim-ffn", K::kValue, "2048", "The feed-forward layers' width"},
      {"transformer-decoder-dim-ffn", K::kValue, "0", "The decoder's own, unless 0"},
      {"transformer-ffn-depth", K::kValue, "2", "Only 2 is supported"},
      {"transformer-decoder-ffn-depth", K::kValue, "0", "Only 0 and 2 are supported"},
      {"transformer-ffn-activation", K::kValue, "swish", "relu, swish or gelu"},
      {"transformer-decoder-autoreg", K::kValue, "self-attention", "self-attention or rnn"},
      {"transformer-tied-layers", K::kList, "", "For each decoder layer, the one whose weights it uses"},
      {"transformer-guided-alignment-layer", K::kValue, "last", "The decoder layer that gives alignments"},
      {"transformer-preprocess", K::kValue, "", "Steps before a sublayer: d dropout, n or r norm"},
      {"transformer-postprocess", K::kValue, "dan", "Steps after a sublayer, with a for the residual"},
      {"transformer-postprocess-emb", K::kValue, "d", "Steps after the embeddings"},
      {"transformer-postprocess-top", K::kValue, "", "Steps after the last layer"},
  };
  // A Transformer never reads these, or only under an option that is refused.
  table.ignored = {
      {"dim-rnn", K::kValue, "1024"},
      {"enc-type", K::kValue, "bidirectional"},
      {"enc-cell", K::kValue, "gru"},
      {"enc-cell-depth", K::kValue, "1"},
      {"dec-cell-base-depth", K::kValue, "2"},
      {"dec-cell-high-depth", K::kValue, "1"},
      {"skip"},
      {"factors-combine", K::kValue, "sum"},
      {"transformer-dim-aan", K::kValue, "2048"},
      {"transformer-aan-depth", K::kValue, "2"},
      {"transformer-aan-activation", K::kValue, "swish"},
      {"transformer-aan-nogate"},
      {"transformer-depth-scaling"},
      {"transformer-train-position-embeddings"},
      {"transformer-alibi-shift"},
      {"transformer-alibi-trainable"},
      {"separator-symbol", K::kValue, "[eos]"},
      {"bert-mask-symbol", K::kValue, "[MASK]"},
      {"bert-sep-symbol", K::kValue, "[SEP]"},
      {"bert-class-symbol", K::kValue, "[CLS]"},
      {"bert-masking-fraction", K::kValue, "0.15"},
      {"bert-train-type-embeddings", K::kSwitch, "true"},
      {"bert-type-vocab-size", K::kValue, "2"},
      {"comet-final-sigmoid"},
      {"comet-stop-grad"},
      {"comet-mix"},
      {"comet-mix-norm"},
      {"comet-pool", K::kValue, "avg"},
      {"comet-mix-transformation", K::kValue, "softmax"},
      {"comet-dropout", K::kValue, "0.1"},
      {"comet-mixup", K::kValue, "0"},
      {"comet-mixup-reg"},
      {"comet-augment-bad", K::kValue, "0"},
      {"comet-pooler-ffn", K::kList, "2048 1024"},
  };
  table.refused = {
      {"factors-dim-emb", K::kValue, "0"},
      {"lemma-dependency", K::kValue},
      {"lemma-dim-emb", K::kValue, "0"},
      {"right-left"},
      {"input-types", K::kList},
      {"input-reorder", K::kList},
      {"input-join-fields"},
      {"best-deep"},
      {"transformer-no-projection"},
      {"transformer-rnn-projection"},
      {"transformer-pool"},
      {"transformer-attention-mask", K::kValue, "default"},
      {"transformer-disable-position-embeddings"},
      {"alibi"},
      {"transformer-no-bias"},
      {"transformer-no-affine"},
      {"comet-prepend-zero"},
      {"comet-use-separator"},
      {"encryption-key-path", K::kValue},
  };
  return table;
}

OptionTable task_options() {
  const std::string shared =
      "type: transformer, enc-depth: 6, dec-depth: 6, tied-embeddings-all: true, "
      "transformer-ffn-activation: relu, transformer-dropout: 0.1, label-smoothing: 0.1, clip-norm: 0, "
      "cost-type: ce-mean-words, sync-sgd: true, exponential-smoothing: 0.0001, max-length: 100, "
      "mini-batch-fit: true, mini-batch: 1000, maxi-batch: 1000, beam-size: 8, normalize: 1";
  const std::pair<const char*, const char*> sizes[] = {
      {"base",
       "dim-emb: 512, transformer-dim-ffn: 2048, transformer-heads: 8, learn-rate: 0.0003, lr-warmup: 16000, "
       "lr-decay-inv-sqrt: 16000, optimizer-params: [0.9, 0.98, 1e-09], workspace: 9500, valid-mini-batch: "
       "16"},
      {"big",
       "dim-emb: 1024, transformer-dim-ffn: 4096, transformer-heads: 16, learn-rate: 0.0002, lr-warmup: "
       "8000, "
       "lr-decay-inv-sqrt: 8000, optimizer-params: [0.9, 0.998, 1e-09], workspace: 13000, valid-mini-batch: "
       "8"}};
  const std::pair<const char*, const char*> orders[] = {
      {"", "transformer-preprocess: '', transformer-postprocess: dan"},
      {"-prenorm", "transformer-preprocess: n, transformer-postprocess: da, transformer-postprocess-top: n"}};
  OptionTable table{
      {{"task", Kind::kList, "", "transformer-base or transformer-big, each also with -prenorm"}}};
  for (const auto& [size, of_size] : sizes) {
    for (const auto& [order, of_order] : orders) {
      table.presets.push_back({"task", fmt::format("transformer-{}{}", size, order),
                               fmt::format("{{{}, {}, {}}}", shared, of_size, of_order)});
    }
  }
  return table;
}

}  // namespace tolka::compat::marian
