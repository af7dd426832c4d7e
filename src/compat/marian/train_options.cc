#include "compat/marian/commands.h"

namespace tolka::compat::marian {
namespace {

using K = Kind;

OptionTable file_options() {
  return {
      {
          {"model", K::kPath, "model.npz", "Where the model goes. If it is there, training goes on", 'm'},
          {"pretrained-model", K::kPath, "", "The first weights, unless the model is there"},
          {"no-reload", K::kSwitch, "", "Start afresh even if the model is there"},
          {"no-optimizer-reload", K::kSwitch, "", "Go on from the model's file, with a fresh optimizer"},
          {"overwrite", K::kSwitch, "", "Keep no copy of the model at each save"},
          {"save-freq", K::kValue, "10000u", "Between saves"},
          {"sigterm", K::kValue, "save-and-exit", "Or exit-immediately"},
          {"disp-freq", K::kValue, "1000u", "Between lines of the log"},
          {"disp-first", K::kValue, "0", "Also log this many first updates"},
          {"disp-label-counts", K::kSwitch, "true", "Show ce-sum as a mean with its counts"},
          {"cost-type", K::kValue, "ce-sum", "Of the log: ce-sum, ce-mean, ce-mean-words or perplexity"},
          {"lr-report", K::kSwitch, "", "Log the learning rate"},
          {"gradient-norm-average-window", K::kValue, "100", "The updates that the log's gNorm covers"},
      },
      {},
      {
          {"overwrite-checkpoint", K::kSwitch, "true"},
          {"logical-epoch", K::kList, "1e 0"},
      },
  };
}

OptionTable data_options() {
  return {
      {
          {"train-sets", K::kPaths, "", "The source and the target, or one TSV file, or stdin", 't'},
          {"vocabs", K::kPaths, "", "The source's and the target's. Missing ones are made", 'v'},
          {"tsv", K::kSwitch, "", "A corpus is one file, with tabs between its fields"},
          {"tsv-fields", K::kValue, "0", "Their number, if it is to be checked"},
          {"sentencepiece-alphas", K::kList, "", "For each side, sample its subwords with this alpha"},
          {"sentencepiece-options", K::kValue, "", "Flags for making a missing .spm"},
          {"sentencepiece-max-lines", K::kValue, "2000000", "The lines to make it from; 0 takes all"},
          {"max-length", K::kValue, "50", "Leave out a pair with more tokens on a side"},
          {"max-length-crop", K::kSwitch, "", "Cut such a pair short instead"},
          {"shuffle", K::kValue, "data", "data, batches or none"},
          {"no-shuffle", K::kSwitch, "", "The same as --shuffle none"},
          {"no-restore-corpus", K::kSwitch, "", "Resume from the start of the epoch"},
          {"tempdir", K::kPath, "/tmp", "For the copy of a corpus that is shuffled", 'T'},
          {"mini-batch", K::kValue, "64", "The pairs of an update"},
          {"mini-batch-words", K::kValue, "0", "Or its source tokens"},
          {"mini-batch-fit", K::kSwitch, "", "Or about as many as Marian fits into the workspace"},
          {"workspace", K::kValue, "2048",
           "In MB, for --mini-batch-fit alone; if negative, all memory but that", 'w'},
          {"optimizer-delay", K::kValue, "1", "Multiplies what --mini-batch-fit takes"},
          {"maxi-batch", K::kValue, "100", "Sort this many times --mini-batch pairs at once"},
          {"maxi-batch-sort", K::kValue, "trg", "By length: trg, src or none"},
          {"guided-alignment", K::kPath, "none", "A file of links, or their TSV field from 0"},
          {"guided-alignment-weight", K::kValue, "0.1", "Of their loss"},
          {"data-weighting", K::kPath, "", "A file of weights, or their TSV field from 0"},
          {"data-weighting-type", K::kValue, "sentence", "Or word"},
      },
      {
          {"sqlite", K::kValue, "", "", 0, "temporary"},
          {"sqlite-drop"},
          {"shuffle-in-ram"},
          {"mini-batch-fit-step", K::kValue, "10"},
          {"mini-batch-round-up", K::kSwitch, "true"},
      },
      {
          {"no-spm-encode"},
          {"all-caps-every", K::kValue, "0"},
          {"english-title-case-every", K::kValue, "0"},
          {"mini-batch-words-ref", K::kValue, "0"},
          {"mini-batch-warmup", K::kValue, "0"},
          {"mini-batch-track-lr"},
          {"guided-alignment-cost", K::kValue, "ce"},
      },
  };
}

OptionTable update_options() {
  return {
      {
          {"after", K::kValue, "0e", "Stop at the first of these, such as 10ku,5e", 'a'},
          {"after-epochs", K::kValue, "0", "The same in epochs", 'e'},
          {"after-batches", K::kValue, "0", "The same in updates"},
          {"learn-rate", K::kValue, "0.0001", "At its peak", 'l'},
          {"lr-warmup", K::kValue, "0", "Over which the rate rises"},
          {"lr-warmup-start-rate", K::kValue, "0", "The rate that it rises from"},
          {"lr-warmup-cycle", K::kSwitch, "", "Rise again and again"},
          {"lr-decay-inv-sqrt", K::kList, "0", "The scale of the rate's fall, and perhaps its start"},
          {"optimizer-params", K::kList, "", "Adam's two betas, epsilon and weight decay"},
          {"clip-norm", K::kValue, "1", "The greatest norm of the summed gradient; 0 for none"},
          {"normalize-gradient", K::kSwitch, "", "Divide the gradient by the number of labels"},
          {"exponential-smoothing", K::kValue, "0", "Validate and save a moving average, at this rate", 0,
           "1e-4"},
          {"label-smoothing", K::kValue, "0", "The share of each label that is spread over all tokens"},
          {"transformer-dropout", K::kValue, "0", "Of the embeddings and of each sublayer's output"},
          {"transformer-dropout-attention", K::kValue, "0", "Of attention's probabilities"},
          {"transformer-dropout-ffn", K::kValue, "0", "After the feed-forward activation"},
          {"dropout-src", K::kValue, "0", "Of whole source tokens"},
          {"dropout-trg", K::kValue, "0", "Of whole target tokens"},
          {"transformer-depth-scaling", K::kSwitch, "", "Start layer i with matrices divided by sqrt(i)"},
          {"quantize-bits", K::kValue, "0", "Round the matrices to this many bits after each update"},
          {"gradient-checkpointing", K::kSwitch, "", "Save memory by computing norms and activations twice"},
          {"no-nccl", K::kSwitch, "", "Sum the gradients of several GPUs in host memory"},
      },
      {
          {"sync-sgd"},
          {"sharding", K::kValue, "global"},
          {"sync-freq", K::kValue, "200u"},
          {"cost-scaling", K::kList, "", "", 0, "8.f 10000 1.f 8.f"},
          {"check-gradient-nan"},
          // These count only under an option that is refused.
          {"lr-decay-strategy", K::kValue, "epoch+stalled"},
          {"lr-decay-start", K::kList, "10 1"},
          {"lr-decay-freq", K::kValue, "50000"},
          {"lr-decay-reset-optimizer"},
          {"lr-decay-repeat-warmup"},
          {"factor-weight", K::kValue, "1"},
          {"ulr-query-vectors", K::kValue},
          {"ulr-keys-vectors", K::kValue},
          {"ulr-trainable-transformation"},
          {"ulr-dim-emb", K::kValue, "0"},
          {"ulr-dropout", K::kValue, "0"},
          {"ulr-softmax-temperature", K::kValue, "1"},
      },
      {
          {"optimizer", K::kValue, "adam", "", 'o'},
          {"lr-decay", K::kValue, "0", "use --lr-decay-inv-sqrt"},
          {"lr-warmup-at-reload"},
          {"exponential-smoothing-replace-freq", K::kValue, "0"},
          {"multi-loss-type", K::kValue, "sum"},
          {"unlikelihood-loss"},
          {"dropout-rnn", K::kValue, "0"},
          {"embedding-vectors", K::kList},
          {"embedding-normalization"},
          {"embedding-fix-src"},
          {"embedding-fix-trg"},
          {"throw-on-divergence", K::kList, "", "", 0, "1000 10 5.0"},
          {"custom-fallbacks", K::kList},
          {"fp16-fallback-to-fp32"},
          {"dynamic-gradient-scaling", K::kList, "", "", 0, "2"},
          {"normalize-gradient-by-ratio"},
          {"train-embedder-rank", K::kList, "", "", 0, "0.3"},
          {"quantize-optimization-steps", K::kValue, "0"},
          {"quantize-log-based"},
          {"quantize-biases"},
          {"ulr"},
          {"output-omit-bias"},
          {"transformer-tied-layers", K::kList},
      },
  };
}

OptionTable validation_options() {
  return {
      {
          {"valid-sets", K::kPaths, "", "The source and the target, or one TSV file"},
          {"valid-freq", K::kValue, "10000u", "Between validations"},
          {"valid-metrics", K::kList, "cross-entropy",
           "cross-entropy, ce-mean-words, perplexity, bleu, bleu-detok, bleu-segmented, chrf, translation, "
           "valid-script"},
          {"valid-max-length", K::kValue, "1000", "Cut a longer side short"},
          {"valid-mini-batch", K::kValue, "32", "The mini-batch of decoder.yml"},
          {"valid-script-path", K::kPath, "", "A program that prints a score. It runs with no shell"},
          {"valid-script-args", K::kList, "", "Its first arguments"},
          {"valid-translation-output", K::kPath, "", "For the translations; may hold {U}, {E} and {T}"},
          {"valid-log", K::kPath, "", "Add the lines of validation to this file too"},
          {"valid-reset-stalled", K::kSwitch, "", "On resuming, forget the stalls"},
          {"valid-reset-all", K::kSwitch, "", "And the best scores"},
          {"keep-best", K::kSwitch, "", "Keep the best model by each metric"},
          {"early-stopping", K::kValue, "10", "Stop after this many stalls; 0 for never"},
          {"early-stopping-on", K::kValue, "first", "Of the first metric, of any or of all"},
          {"early-stopping-epsilon", K::kList, "0", "By which a metric must gain: one for all, or one each"},
          {"beam-size", K::kValue, "12", "Of the search", 'b'},
          {"normalize", K::kValue, "0", "Divide a score by its length to this power", 'n', "1"},
          {"word-penalty", K::kValue, "0", "Take this off a score for each token"},
          {"max-length-factor", K::kValue, "3", "The longest translation, in lengths of its source"},
          {"allow-unk", K::kSwitch, "", "Let the search choose <unk>"},
      },
      {{"quiet-validation"}},
      {{"n-best"}, {"word-scores"}},
  };
}

}  // namespace

OptionTable training_options() {
  OptionTable table = file_options();
  for (const auto more :
       {data_options, update_options, validation_options, task_options, model_options, general_options})
    table.include(more());
  return table;
}

}  // namespace tolka::compat::marian
