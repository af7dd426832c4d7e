#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/http.h"
#include "formats/hub_cache.h"

namespace tolka::formats {

// What the hub says about a file at a revision.
struct RemoteFile {
  std::string name;
  bool exists = false;
  std::string commit;  // May be empty if the file does not exist.
  std::string etag;
  std::optional<Index> size;
};

// The requests for one model's files. All that the hub or the network does wrong is a NetworkError.
class HubClient {
 public:
  // Without `patient`, a look-up that fails is not tried again.
  HubClient(std::string model, bool patient);

  RemoteFile look_up(const std::string& revision, const std::string& file);

  // Brings `blob` to the file's full size, starting from the bytes that it has.
  void fetch(const RemoteFile& file, PartialBlob& blob, const std::function<void()>& on_progress);

  // Throws the explanation of an HTTP status.
  [[noreturn]] void fail_with_status(int status) const;

 private:
  std::string path_of(const std::string& revision, const std::string& file) const;
  RemoteFile look_up_once(const std::string& revision, const std::string& file);
  void fetch_once(const RemoteFile& file, PartialBlob& blob, const std::function<void()>& on_progress);

  std::string model_;
  bool patient_;
  HttpClient http_;
};

}  // namespace tolka::formats
