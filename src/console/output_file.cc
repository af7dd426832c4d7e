#include "console/output_file.h"

#include <utility>

#include "console/partial_outputs.h"

namespace tolka::cli {

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& others)
    : destination_(path == "-" ? "/dev/fd/1" : path, path == "-" ? "standard output" : path) {
  destination_.create();
  destination_.refuse_if_among({others.begin(), others.end()});
  refuse_if_read();
}

void OutputFile::write_line(std::string_view line) {
  constexpr size_t kBufferBytes = 64 << 10;
  buffer_.append(line).push_back('\n');
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::send(std::string_view bytes) {
  if (std::exchange(has_begun_, true)) return destination_.write(bytes);
  refuse_if_read();
  destination_.begin();
  note_partial_output(this, destination_.describe_partial());
  destination_.write(bytes);
}

void OutputFile::flush() {
  if (!buffer_.empty()) send(std::exchange(buffer_, {}));
}

void OutputFile::close() {
  flush();
  if (!has_begun_) refuse_if_read();
  destination_.commit();
  note_partial_output(this, "");
}

}  // namespace tolka::cli
