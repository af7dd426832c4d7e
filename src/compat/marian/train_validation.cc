#include "compat/marian/train_validation.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "compat/marian/inputs.h"
#include "compat/marian/train_data.h"
#include "compat/marian/train_files.h"
#include "compat/marian/train_words.h"
#include "compat/marian/words.h"
#include "core/destination.h"
#include "core/process.h"
#include "core/temporary_folder.h"
#include "metrics/string_metric.h"
#include "text/unicode.h"
#include "train/task.h"

namespace tolka::compat::marian {
namespace {

enum class Need { kLoss, kTranslations, kScriptOfTranslations, kScriptOfModel };

const std::map<std::string, Need>& metrics() {
  static const std::map<std::string, Need> known{
      {"cross-entropy", Need::kLoss},        {"ce-mean", Need::kLoss},
      {"ce-mean-words", Need::kLoss},        {"ce-sum", Need::kLoss},
      {"perplexity", Need::kLoss},           {"bleu", Need::kTranslations},
      {"bleu-detok", Need::kTranslations},   {"bleu-segmented", Need::kTranslations},
      {"chrf", Need::kTranslations},         {"translation", Need::kScriptOfTranslations},
      {"valid-script", Need::kScriptOfModel}};
  return known;
}

// Recipes often give "bash validate.sh", for Marian's shell to split.
std::vector<std::string> script_of(const Settings& settings) {
  const std::string key = "valid-script-path";
  const std::string path = settings.text(key);
  std::error_code ignored;
  std::vector<std::string> words =
      std::filesystem::exists(path, ignored) ? std::vector{path} : split(path, ' ');
  if (words.empty()) return {};
  if (words[0].find('/') != std::string::npos && access(words[0].c_str(), X_OK) != 0)
    settings.refuse(key, fmt::format("that cannot be run: {}", system_message(errno)));
  for (const std::string& word : settings.list("valid-script-args")) words.push_back(word);
  return words;
}

}  // namespace

Validator::Validator(const Settings& settings, const corpus::ParallelFiles& files,
                     const formats::StoredModel& model, Log& log, train::TrainingPlan& plan)
    : settings_(settings),
      log_(log),
      tokenizer_(model.target_tokenizer),
      search_(model.search),
      script_(script_of(settings)) {
  const Settings::Words& names = settings.list("valid-metrics");
  const size_t margins = settings.list("early-stopping-epsilon").size();
  if (margins != 1 && margins != names.size())
    settings.refuse("early-stopping-epsilon", "must have one value, or one for each metric");
  for (const std::string& name : names) {
    const auto found = metrics().find(name);
    if (found == metrics().end())
      settings.refuse("valid-metrics", fmt::format("{} is not supported; see --help", printable(name)));
    if (found->second == Need::kScriptOfModel && script_.empty())
      settings.refuse("valid-metrics", "valid-script needs --valid-script-path");
    const double margin =
        settings.number("early-stopping-epsilon", 0, 1e30, margins == 1 ? 0 : plan.criteria.size());
    plan.criteria.push_back({name, "", found->second == Need::kLoss, margin});
  }
  if (settings.text("valid-translation-output").find("{B}") != std::string::npos)
    settings.refuse("valid-translation-output", "{B} is not supported; use {U}");
  refuse_if_input(settings, "valid-translation-output");
  plan.evaluations = {{intervals(settings, "valid-freq").front()}};

  corpus::PairEncoder::Options encoding = plain_encoding(model, length_limit(settings, "valid-max-length"));
  encoding.crops = true;
  const corpus::PairEncoder encode(std::move(encoding));
  for (const corpus::TextPair& pair : corpus::read_pairs(files)) {
    const corpus::Example example = encode(pair, 0).value();
    scorings_.push_back(
        {example.source, decode::ScoreTask{{example.target.begin() + 1, example.target.end()}}});
    references_.emplace_back(example.target.begin() + 1, example.target.end() - 1);
    labels_ += static_cast<double>(example.target.size() - 1);
  }
}

train::Scores Validator::operator()(decode::Scheduler& scheduler, const train::Loop& loop,
                                    Index epoch) const {
  train::Scores scores;
  std::optional<double> loss;
  Sentences translations;
  std::string output = settings_.text("valid-translation-output");
  text::replace_all(output, "{U}", std::to_string(loop.state().step));
  text::replace_all(output, "{E}", std::to_string(epoch));
  text::replace_all(output, "{T}", std::to_string(loop.state().labels));
  for (const std::string& name : settings_.list("valid-metrics")) {
    const Need need = metrics().at(name);
    if (need == Need::kLoss) {
      if (!loss) loss = train::mean_loss(scheduler, scorings_) * labels_;
      scores[name] = loss_by(name, *loss);
      continue;
    }
    if (need == Need::kScriptOfModel) {
      write_model(settings_, settings_.text("model") + ".dev.npz", loop.judged_model(), log_);
      scores[name] = score_by_script("");
      continue;
    }
    if (translations.empty()) {
      translations = translate(scheduler);
      if (!output.empty()) write_lines(output, translations);
    }
    if (need == Need::kTranslations) {
      scores[name] = score_by(name, translations);
    } else if (script_.empty() || !output.empty()) {
      scores[name] = script_.empty() ? 0 : score_by_script(output);
    } else {
      const TemporaryFolder folder(Path(settings_.text("tempdir")) / "tolka-validation");
      write_lines(folder.path() / "translations", translations);
      scores[name] = score_by_script(folder.path() / "translations");
    }
  }
  return scores;
}

// An empty source has an empty translation.
Validator::Sentences Validator::translate(decode::Scheduler& scheduler) const {
  std::vector<decode::Request> requests;
  for (const decode::Request& scoring : scorings_) {
    if (scoring.source.size() > 1) requests.push_back({scoring.source, decode::SearchTask{search_}});
  }
  const std::vector<decode::Result> results = scheduler.run_together(std::move(requests));
  auto result = results.begin();
  Sentences translations;
  for (const decode::Request& scoring : scorings_)
    translations.push_back(scoring.source.size() > 1 ? (result++)->tokens : std::vector<int>());
  return translations;
}

std::vector<std::string> Validator::texts_of(const Sentences& sentences, bool as_ids) const {
  std::vector<std::string> texts;
  for (const std::vector<int>& tokens : sentences)
    texts.push_back(as_ids ? fmt::format("{}", fmt::join(tokens, " ")) : tokenizer_->decode(tokens));
  return texts;
}

double Validator::loss_by(const std::string& metric, double sum) const {
  if (metric == "ce-sum") return sum;
  if (metric == "ce-mean-words") return sum / labels_;
  return metric == "perplexity" ? std::exp(sum / labels_) : sum / static_cast<double>(scorings_.size());
}

double Validator::score_by(const std::string& metric, const Sentences& translations) const {
  const bool is_chrf = metric == "chrf";
  const bool as_ids = !is_chrf && (metric == "bleu-segmented" ||
                                   settings_.list("vocabs")[1].find(".spm") == std::string::npos);
  std::vector<std::string> hypotheses = texts_of(translations, as_ids);
  // Marian counts the end token of a hypothesis, though not that of its reference.
  for (std::string& line : hypotheses) line += metric == "bleu-segmented" ? " end" : "";
  const std::vector<std::string> references = texts_of(references_, as_ids);
  const metrics::Tokenization words = metrics::tokenization_named("13a");
  metrics::Statistics sums;
  for (size_t i = 0; i < hypotheses.size(); ++i) {
    metrics::add(is_chrf ? metrics::chrf_statistics(hypotheses[i], {references[i]})
                         : metrics::Bleu::statistics(hypotheses[i], {references[i]}, words),
                 sums);
  }
  if (is_chrf || sums.empty()) return metrics::chrf_score(sums);
  const metrics::Bleu bleu(sums);
  return bleu.is_smoothed ? 0 : bleu.score();
}

// A script that fails, as some do on a young model's empty lines, costs a stall and not the run.
double Validator::score_by_script(const std::string& last_argument) const {
  std::vector<std::string> command = script_;
  if (!last_argument.empty()) command.push_back(last_argument);
  const Finished done = tolka::run_program(command, std::chrono::hours(24), /*shows_errors=*/true);
  char* end = nullptr;
  const double score = std::strtod(done.output.c_str(), &end);
  if (done.succeeded && end != done.output.c_str()) return score;
  log_.warn(fmt::format("[tolka] The validation script {}: \"{}\"",
                        done.succeeded ? "printed no number" : "failed", printable(done.output)));
  return NAN;
}

void Validator::write_lines(const Path& path, const Sentences& translations) const {
  std::string text;
  for (const std::string& line : texts_of(translations, false)) text += line + '\n';
  Destination file(path);
  file.write(text);
  file.commit();
}

}  // namespace tolka::compat::marian
