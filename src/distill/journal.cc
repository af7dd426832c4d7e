#include "distill/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <deque>
#include <fstream>
#include <utility>

#include "distill/fingerprints.h"
#include "distill/stage_files.h"
#include "text/line_reader.h"

namespace tolka::distill {
namespace {

// A crash may leave the last line cut short, or zeros in place of lines.
bool next_whole_line(std::istream& stream, std::string& line) {
  return std::getline(stream, line) && !stream.eof() && line.find('\0') == std::string::npos;
}

}  // namespace

Journal::Journal(const Workplace& place, corpus::ParallelFiles files, const std::vector<std::string>& models,
                 const std::string& settings)
    : place_(place), files_(std::move(files)), path_(place.folder / kFile) {
  require_regular_files({files_.source, files_.target});
  std::string heading = Summary(settings).dump(-1, ' ', true, Summary::error_handler_t::replace);
  heading += ' ' + fingerprint_of_file(files_.source);
  if (!files_.target.empty()) heading += ' ' + fingerprint_of_file(files_.target);
  for (const std::string& model : models) heading += ' ' + model;
  for (const std::string& member : place.load.ensemble)
    heading += ' ' + fingerprint_of_model(member, Role::kTeacher);

  size_t kept = 0;
  std::ifstream old(path_);
  if (std::string line; next_whole_line(old, line) && line == heading) {
    for (kept = line.size() + 1; next_whole_line(old, line); ++answered_) kept += line.size() + 1;
    place.note(fmt::format("going on after line {}", answered_));
  }
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file_.get() < 0 || ftruncate(file_.get(), static_cast<off_t>(kept)) != 0)
    fail("cannot write to {}: {}", path_.string(), system_message(errno));
  if (kept == 0) write_all(file_.get(), heading + '\n', path_);
}

void Journal::for_each_pair(
    const std::function<void(const corpus::TextPair&, std::optional<double>)>& visit) const {
  corpus::TextPair pair;
  if (files_.target.empty()) {
    for (text::LineReader reader(files_.source); reader.next(pair.source);) {
      pair.line = reader.line_number();
      visit(pair, reader.fraction_read());
    }
  } else {
    for (corpus::PairReader reader(files_); reader.next(pair);) visit(pair, reader.fraction_read());
  }
}

void Journal::fill(size_t window, const Start& start) const {
  constexpr size_t kUnwrittenBytes = 4096;
  std::deque<std::function<std::string()>> under_way;
  std::string answers;
  const auto take = [&] {
    answers.append(under_way.front()()).push_back('\n');
    under_way.pop_front();
    if (answers.size() >= kUnwrittenBytes || under_way.empty())
      write_all(file_.get(), std::exchange(answers, {}), path_);
  };
  for_each_pair([&](const corpus::TextPair& pair, std::optional<double> fraction) {
    if (pair.line <= answered_) return;
    under_way.push_back(start(pair));
    if (under_way.size() >= window) take();
    place_.progress(pair.line - static_cast<Index>(under_way.size()), fraction);
  });
  while (!under_way.empty()) take();
}

void Journal::read(const std::function<void(const corpus::TextPair&, const std::string&)>& visit) const {
  std::ifstream answers(path_);
  std::string answer;
  next_whole_line(answers, answer);
  for_each_pair([&](const corpus::TextPair& pair, std::optional<double> /*fraction*/) {
    require(next_whole_line(answers, answer), "{} has changed while it was being read", files_.source);
    visit(pair, answer);
  });
}

void Journal::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace tolka::distill
