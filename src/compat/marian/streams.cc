#include "compat/marian/streams.h"

#include "compat/marian/inputs.h"
#include "compat/marian/words.h"
#include "core/error.h"

namespace tolka::compat::marian {

Records::Records(const Settings& settings, const std::string& key, size_t fields, bool may_be_one)
    : fields_(fields), has_tabs_(settings.flag("tsv")) {
  Settings::Words paths = settings.list(key);
  if (paths.empty() && has_tabs_) paths = {"-"};
  if (may_be_one && paths.size() == 1 && input_path(paths.front()) == "-") has_tabs_ = true;
  if (paths.size() != (has_tabs_ ? 1 : fields)) {
    settings.refuse(
        key, has_tabs_ || fields == 1 ? "must name one file" : "must name two files, or one with --tsv");
  }
  if (paths.size() == 2 && input_path(paths[0]) == "-" && input_path(paths[1]) == "-")
    settings.refuse(key, "standard input can be only one of the two; or use --tsv");
  if (const size_t stated = settings.integer("tsv-fields", 0, INT32_MAX); stated != 0 && stated != fields)
    settings.refuse("tsv-fields", fmt::format("the input must have {}", fields));
  for (const std::string& path : paths) files_.emplace_back(input_path(path), settings.text("encoding"));
}

bool Records::next(std::vector<std::string>& fields) {
  fields.resize(fields_);
  text::LineReader& first = files_.front();
  if (files_.size() == 2) return cli::next_pair(first, fields[0], files_[1], fields[1]);
  if (!first.next(fields[0])) return false;
  if (!has_tabs_) return true;
  fields = split(std::string(fields[0]), '\t', true);
  require(fields.size() <= fields_, "{}, line {}: it has {} fields between tabs, but may have {}",
          first.name(), first.line_number(), fields.size(), fields_);
  fields.resize(fields_);
  return true;
}

cli::OutputFile open_output(const Settings& settings) {
  const std::string path = settings.text("output");
  return cli::OutputFile(path.empty() || path == "stdout" ? "-" : path, named_inputs(settings, "output"));
}

}  // namespace tolka::compat::marian
