#pragma once

#include "core/files.h"
#include "core/read_log.h"

namespace tolka {

// A file that a user has named for a result.
//
// A file with contents keeps them until commit(). Until then the bytes go to NAME.partial, which a failure
// leaves behind. Pipes, devices, empty files and open descriptors such as /dev/stdout are written directly.
class Destination {
 public:
  // Throws if it cannot be written. `name` is for messages.
  Destination(const Path& path, std::string name);
  explicit Destination(const Path& path) : Destination(path, path.string()) {}
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  // Removes the file that it made, unless writing has begun.
  ~Destination();

  // If there is no such file, makes it now and writes it directly, so that others can follow it.
  void create();
  // Throws if it is a regular file, and one of `inputs` under any name.
  void refuse_if_among(const FileSet& inputs) const;

  bool is_terminal() const;
  // Opens the draft, if one is needed, and keeps it from now on. The first write() does so too.
  void begin();
  void write(std::string_view bytes);
  void commit();

  // A clause that tells where the bytes written so far are. Empty if they are committed, or in no file.
  std::string describe_partial() const;

 private:
  void open_draft();
  void replace_with_draft();
  [[noreturn]] void fail_to_write() const;

  std::string name_;
  Path target_;  // With its links followed. Empty for an open descriptor, a pipe or a device.
  Path draft_;
  Descriptor file_;  // The draft, or the target if that is written directly.
  bool created_ = false;
  bool has_begun_ = false;
  bool can_rename_ = false;
};

// Whether `path` is a regular file, and one of `files` under any name.
bool is_among(const Path& path, const FileSet& files);

}  // namespace tolka
