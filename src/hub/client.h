#pragma once

#include <optional>
#include <string>

#include "hub/http.h"
#include "hub/partial_blob.h"
#include "hub/progress.h"

namespace tolka::hub {

// What the hub says about a file at a revision.
struct RemoteFile {
  std::string name;
  bool exists = false;
  std::string commit;  // May be empty if the file does not exist.
  std::string etag;
  std::optional<Index> size;
};

class NoSuchRevision : public NetworkError {
 public:
  using NetworkError::NetworkError;
};

// The requests for one model's files. All that the hub or the network does wrong is a NetworkError.
class HubClient {
 public:
  HubClient(std::string model, Progress progress);

  // Without `patient`, it is not tried again if it fails.
  RemoteFile look_up(const std::string& revision, const std::string& file, bool patient);
  std::string start_of(const std::string& commit, const std::string& file, size_t size);
  // Those whose names are plain.
  std::vector<std::string> list_files(const std::string& revision);
  // Brings `blob` to the file's full size, starting from the bytes that it has.
  void fetch(const RemoteFile& file, PartialBlob& blob);

  // Throws the explanation of the response's status.
  [[noreturn]] void fail_with(const HttpResponse& response) const;

 private:
  std::string get_start(const std::string& path, size_t size);
  std::string path_of(const std::string& revision, const std::string& file) const;
  // Waits until a request that has failed so many times in a row may be sent again; false if it may not.
  bool wait_after(const NetworkError& error, int failures) const;
  RemoteFile look_up_once(const std::string& revision, const std::string& file);
  void fetch_once(const RemoteFile& file, PartialBlob& blob);

  std::string model_;
  Progress progress_;
  HttpClient http_;
};

}  // namespace tolka::hub
