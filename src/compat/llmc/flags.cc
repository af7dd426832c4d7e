#include "compat/llmc/flags.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/ascii.h"
#include "formats/llmc/checkpoint.h"

namespace tolka::compat::llmc {
namespace {

enum class Use { kSupported, kIgnored };

struct Flag {
  const char* name;
  const char* fallback;
  const char* help;
  Use use = Use::kSupported;
};

constexpr Flag kFlags[] = {
    {"-i", "dev/data/tinyshakespeare/tiny_shakespeare_train.bin", "train data pattern"},
    {"-j", "dev/data/tinyshakespeare/tiny_shakespeare_val.bin", "val data pattern"},
    {"-e", "gpt2_124M_bf16.bin", "checkpoint or descriptor"},
    {"-o", "", "output log dir"},
    {"-y", "0", "resume"},
    {"-n", "0", "checkpoint every"},
    {"-nk", "0", "checkpoints kept"},
    {"-nm", "0", "major checkpoint every"},
    {"-b", "4", "micro batch size B"},
    {"-t", "1024", "sequence length T"},
    {"-d", "-1", "total batch size"},
    {"-x", "-1", "max_steps"},
    {"-l", "3e-4", "learning rate (LR)"},
    {"-k", "cosine", "LR scheduler"},
    {"-u", "0", "warmup iterations"},
    {"-q", "1", "final LR fraction"},
    {"-c", "0", "weight decay"},
    {"-sl", "0", "skip update lossz"},
    {"-sg", "0", "skip update gradz"},
    {"-v", "20", "val_loss_every"},
    {"-m", "20", "val_max_steps"},
    {"-h", "0", "run hellaswag"},
    {"-s", "20", "sample_every"},
    {"-g", "64", "genT"},
    {"-a", "0", "overfit_single_batch"},
    {"-r", "1", "recompute"},
    {"-z", "0", "zero_stage"},
    {"-pi", "mpi", "start-up method"},
    {"-pn", "1", "num_processes"},
    {"-pr", "0", "process rank"},
    {"-ps", "", "server address"},
    {"-pf", "", "shared folder"},
    {"--device", "auto", "auto, cpu, cuda, cuda:N, or several as in cuda:0,1"},
    {"--precision", "auto", "precision"},
    {"--threads", "0", "threads on a CPU"},
    {"-f", "1", "TF32", Use::kIgnored},
    {"-w", "1", "master weights", Use::kIgnored},
    {"-ge", "0", "GELU fusion", Use::kIgnored},
    {"-lg", "-1", "GPU statistics", Use::kIgnored},
    {"-pg", "8", "GPUs on a node", Use::kIgnored},
};

constexpr Index kMaxCount = 99'999'999;  // A checkpoint's name has eight digits.

std::string help_text() {
  std::string text = "Usage: tolka train_gpt2 [FLAG VALUE]...\n\n";
  for (const Flag& flag : kFlags) {
    const char* use = flag.use == Use::kIgnored ? "; of no effect" : "";
    text += fmt::format("  {:<12} {} [{}]{}\n", flag.name, flag.help, flag.fallback, use);
  }
  return text;
}

class Values {
 public:
  explicit Values(const std::vector<std::string>& arguments) {
    for (const Flag& flag : kFlags) words_[flag.name] = flag.fallback;
    for (size_t i = 0; i < arguments.size(); i += 2) {
      require<OptionError>(words_.count(arguments[i]) != 0, "there is no flag {}; see --help",
                           printable(arguments[i]));
      require<OptionError>(i + 1 < arguments.size(), "{} needs a value; see --help", arguments[i]);
      words_[arguments[i]] = arguments[i + 1];
    }
  }

  const std::string& text(const char* name) const { return words_.at(name); }

  double number(const char* name, double most) const {
    const std::string& word = text(name);
    char* end = nullptr;
    const double value = std::strtod(word.c_str(), &end);
    if (word.empty() || *end != '\0' || !(value >= 0 && value <= most))
      refuse(name, fmt::format("must be a number from 0 to {}", most));
    return value;
  }

  Index count(const char* name, Index least = 0, Index most = kMaxCount) const {
    const Index value = parse_count(text(name)).value_or(-1);
    if (value < least || value > most)
      refuse(name, fmt::format("must be a whole number from {} to {}", least, most));
    return value;
  }

  // -1 is nothing.
  std::optional<Index> optional_count(const char* name, Index least) const {
    return text(name) == "-1" ? std::nullopt : std::optional(count(name, least));
  }

  template <typename T>
  T choice(const char* name, const std::map<std::string, T>& choices, const char* names) const {
    const auto found = choices.find(text(name));
    if (found == choices.end()) refuse(name, fmt::format("must be {}", names));
    return found->second;
  }

  [[noreturn]] void refuse(const char* name, const std::string& reason) const {
    fail<OptionError>("{} is \"{}\", but {}", name, printable(text(name)), reason);
  }

 private:
  std::map<std::string, std::string> words_;
};

train::OptimizerSettings optimizer_of(const Values& values) {
  using train::Schedule;
  train::OptimizerSettings optimizer;
  optimizer.learning_rate = static_cast<float>(values.number("-l", 1));
  optimizer.schedule = values.choice<Schedule>("-k",
                                               {{"cosine", Schedule::kCosine},
                                                {"linear", Schedule::kLinear},
                                                {"wsd", Schedule::kConstantThenDecay},
                                                {"constant", Schedule::kConstant}},
                                               "cosine, linear, wsd or constant");
  optimizer.warmup = values.count("-u");
  if (optimizer.schedule == Schedule::kConstant) optimizer.warmup = 0;
  optimizer.final_fraction = static_cast<float>(values.number("-q", 1));
  optimizer.beta2 = 0.95F;
  optimizer.weight_decay = static_cast<float>(values.number("-c", 100));
  optimizer.loss_limit = static_cast<float>(values.number("-sl", 1e9));
  optimizer.norm_limit = static_cast<float>(values.number("-sg", 1e9));
  optimizer.counts_skipped = true;
  return optimizer;
}

LoadOptions load_options_of(const Values& values) {
  LoadOptions load;
  load.device = values.text("--device");
  load.precision = values.choice<Precision>("--precision",
                                            {{"auto", Precision::kAuto},
                                             {"float32", Precision::kFloat32},
                                             {"bfloat16", Precision::kBFloat16},
                                             {"float16", Precision::kFloat16}},
                                            "auto, float32, bfloat16 or float16");
  load.threads = static_cast<int>(values.count("--threads", 0, 1024));
  return load;
}

// As in llm.c, -pn and -pr count only without MPI.
cli::Spreading spreading_of(const Values& values) {
  enum class Start { kMpi, kTcp, kFolder };
  const auto start = values.choice<Start>(
      "-pi", {{"mpi", Start::kMpi}, {"tcp", Start::kTcp}, {"fs", Start::kFolder}}, "mpi, tcp or fs");
  const std::string& folder = values.text(start == Start::kFolder ? "-pf" : "-o");
  cli::Spreading spreading{{folder.empty() ? "." : folder}};
  if (values.count("-z", 0, 3) > 1) values.refuse("-z", "only the stages 0 and 1 are supported");
  spreading.shards = values.count("-z") == 1;
  const int size = static_cast<int>(values.count("-pn", 1, parallel::kMaxRanks));
  if (start == Start::kMpi) {
    if (size != 1 && size != spreading.launch.size)
      values.refuse("-pn", "no launcher has started that many; use mpirun or srun, or -pi tcp or fs");
    return spreading;
  }
  spreading.launch = {static_cast<int>(values.count("-pr", 0, size - 1)), size};
  if (start == Start::kTcp) spreading.rendezvous.address = values.text("-ps");
  const char* place = start == Start::kTcp ? "-ps" : "-pf";
  if (size > 1 && values.text(place).empty()) values.refuse(place, "-pi " + values.text("-pi") + " needs it");
  return spreading;
}

}  // namespace

std::optional<Flags> parse_flags(const std::vector<std::string>& arguments) {
  if (std::count(arguments.begin(), arguments.end(), "--help") != 0) {
    write_all(STDOUT_FILENO, help_text(), "standard output");
    return std::nullopt;
  }
  const Values values(arguments);
  Flags flags;
  for (const Flag& flag : kFlags) {
    const std::string& word = values.text(flag.name);
    if (flag.use == Use::kSupported) {
      if (flag.name[1] != '-' && flag.name[1] != 'p')
        flags.table += fmt::format("| {:<24} | {:<51} |\n", flag.help, word);
    } else if (word != flag.fallback) {
      flags.notice +=
          (flags.notice.empty() ? "these flags have no effect here: " : ", ") + std::string(flag.name);
    }
  }
  flags.train_pattern = values.text("-i");
  flags.valid_pattern = values.text("-j");
  flags.model = values.text("-e");
  flags.folder = values.text("-o");
  flags.resumes = values.count("-y", 0, 1) == 1;
  flags.save_every = values.count("-n");
  if (flags.folder.empty() && flags.save_every > 0) values.refuse("-n", "checkpoints need a folder; give -o");
  flags.kept_checkpoints = values.count("-nk");
  flags.major_every = values.count("-nm");

  flags.sequences = values.count("-b", 1, 1 << 16);
  flags.length = static_cast<int>(values.count("-t", 1, formats::kMaxPositions));
  flags.load = load_options_of(values);
  flags.spreading = spreading_of(values);
  const Index launched = flags.spreading.launch.size;
  const Index ranks =
      launched > 1 ? launched : static_cast<Index>(api::split_devices(flags.load.device).size());
  flags.step_tokens = values.optional_count("-d", 1).value_or(ranks * flags.sequences * flags.length);
  if (flags.step_tokens % (flags.sequences * flags.length) != 0)
    values.refuse("-d", fmt::format("must be a multiple of -b times -t, {}", flags.sequences * flags.length));
  flags.steps = values.optional_count("-x", 0);
  flags.optimizer = optimizer_of(values);
  flags.recompute = values.count("-r", 0, 2) > 0;
  flags.overfits = values.count("-a", 0, 1) == 1;

  flags.valid_every = values.count("-v");
  flags.valid_batches = values.optional_count("-m", 1);
  if (flags.valid_batches) *flags.valid_batches *= ranks;
  flags.hellaswag = values.count("-h", 0, 1) == 1;
  flags.sample_every = values.count("-s");
  flags.sample_length = static_cast<int>(values.count("-g", 1, formats::kMaxPositions));
  return flags;
}

model::Config config_of_descriptor(const std::string& descriptor) {
  struct Size {
    int layers;
    int width;
    int heads;
  };
  constexpr int kVocabulary = 50257;
  for (const Size size : {Size{6, 384, 6},
                          {12, 768, 12},
                          {24, 1024, 16},
                          {36, 1280, 20},
                          {48, 1600, 25},
                          {60, 1920, 30},
                          {72, 2880, 30},
                          {84, 3456, 36}}) {
    const std::string name = fmt::format("d{}", size.layers);
    if (descriptor == name || descriptor == "gpt2:" + name)
      return formats::llmc::config_of(1024, kVocabulary, size.layers, size.heads, size.width);
  }
  for (const Size size : {Size{6, 384, 6},
                          {12, 768, 12},
                          {24, 1024, 16},
                          {24, 1536, 16},
                          {24, 2048, 16},
                          {32, 2560, 32},
                          {32, 4096, 32},
                          {96, 12288, 96}}) {
    if (descriptor == fmt::format("gpt3:c{}", size.width))
      return formats::llmc::config_of(2048, kVocabulary, size.layers, size.heads, size.width);
  }
  fail<OptionError>(
      "-e is \"{}\", but must be a .bin checkpoint, or d6, d12, d24, d36, d48, d60, d72 or d84, or gpt3:c "
      "and 384, "
      "768, 1024, 1536, 2048, 2560, 4096 or 12288",
      printable(descriptor));
}

}  // namespace tolka::compat::llmc
